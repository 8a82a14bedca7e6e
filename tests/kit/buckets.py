"""Cloud Storage on loopback: the emulator, behind a proxy that counts and can misbehave."""

import http.client
import json
import re
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from gcp_storage_emulator.server import create_server

BUCKET = "bucket"
STALL_S = 3


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Proxy(BaseHTTPRequestHandler):
    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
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

    do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815

    def answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        for name, value in {
            **{name.title(): value for name, value in headers},
            "Content-Length": len(content),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)


@contextmanager
def serving():
    """Yield the proxy. Its `fault` may return a status, "stall", "cut" or "lost", given a path and range."""
    emulator = create_server(
        "127.0.0.1", port := free_port(), in_memory=True, default_bucket=BUCKET
    )
    emulator.start()
    proxy = ThreadingHTTPServer(("127.0.0.1", 0), _Proxy)
    proxy.upstream, proxy.log, proxy.fault = port, [], lambda *_: None
    proxy.handle_error = lambda *_: None  # gcsfs hangs up without reading the body of a 404
    proxy.url = f"http://127.0.0.1:{proxy.server_port}"
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.shutdown()
        proxy.server_close()
        emulator.stop()
