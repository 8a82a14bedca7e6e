"""Cloud Storage and S3 on loopback, each behind a proxy that counts and can misbehave."""

import http.client
import json
import logging
import re
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import httpx
from gcp_storage_emulator.server import create_server

BUCKET = "bucket"
STALL_S = 3


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Proxy(BaseHTTPRequestHandler):
    def forward(self):
        if "Expect" in self.headers:
            del self.headers["Expect"]
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.headers.append(dict(self.headers))
        fault = proxy.fault(self.path, self.headers.get("Range"))
        if isinstance(fault, int):
            return self.answer(fault, [], b"{}")
        if fault == "stall":
            return time.sleep(STALL_S)
        upstream = http.client.HTTPConnection("127.0.0.1", proxy.upstream)
        if wanted := re.search(r"ifGenerationMatch=(\d+)", self.path):  # the emulator ignores it
            named = re.search(rb'"name": ?"([^"]+)"', body)
            name = (
                quote(named[1].decode(), safe="")
                if named
                else self.path.partition("?")[0].rpartition("/")[2]
            )
            upstream.request("GET", f"/storage/v1/b/{BUCKET}/o/{name}")
            found = upstream.getresponse()
            if int(wanted[1]) != (
                int(json.load(found)["generation"]) if found.status == 200 else 0
            ):
                return self.answer(412, [], b'{"error": {"code": 412, "message": "changed"}}')
            upstream.close()
        upstream.request(self.command, self.path, body, dict(self.headers))
        response = upstream.getresponse()
        content = response.read()
        proxy.log.append((self.command, self.path, len(content)))
        if fault == "lost":
            return self.answer(503, [], b"{}")
        return self.answer(response.status, response.getheaders(), content, cut=fault == "cut")

    do_HEAD = do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815

    def answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        for name, value in {
            **{name.title(): value for name, value in headers},
            **({} if self.command == "HEAD" else {"Content-Length": len(content)}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """gcsfs hangs up without reading the body of a 404."""


@contextmanager
def proxying(port):
    """Yield the proxy. `fault(path, range)` may return a status, "stall", "cut" or "lost"."""
    proxy = _Server(("127.0.0.1", 0), _Proxy)
    proxy.upstream, proxy.log, proxy.headers, proxy.fault = port, [], [], lambda *_: None
    proxy.url = f"http://127.0.0.1:{proxy.server_port}"
    threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.shutdown()
        proxy.server_close()


@contextmanager
def serving():
    emulator = create_server(
        "127.0.0.1", port := free_port(), in_memory=True, default_bucket=BUCKET
    )
    emulator.start()
    try:
        with proxying(port) as proxy:
            yield proxy
    finally:
        emulator.stop()


@contextmanager
def serving_s3():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # or it logs every request
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    try:
        httpx.post(f"http://127.0.0.1:{port}/moto-api/reset")
        with proxying(port) as proxy:
            yield proxy
    finally:
        server.stop()


def upload(store, folder, prefix):
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        store.files.pipe_file(f"{BUCKET}/{prefix}/{file.relative_to(folder)}", file.read_bytes())
