"""Keep a server on loopback private from the web pages that its user visits."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 500 * 2**20
_MAX_OTHER_BYTES = 2**16
_HOSTS = ("127.0.0.1", "localhost")
_PAGES = ("/", "/docs")
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'"
)


class Guard:
    """Refuses a request by its headers, before any of its body is read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if refusal := _refusal(scope["method"], scope["path"], Headers(scope=scope)):
            status, detail = refusal
            return await JSONResponse({"detail": detail}, status)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                inline = "; script-src 'self' 'unsafe-inline'" * (scope["path"] == "/docs")
                headers["Content-Security-Policy"] = _POLICY + inline
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        return await self._app(scope, receive, send_with_policy)


def _refusal(method: str, path: str, headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "")
    if host.partition(":")[0].lower() not in _HOSTS:  # a name that resolves here is DNS rebinding
        return 403, f"Use {' or '.join(_HOSTS)} as the host."
    foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
    foreign |= headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if foreign and not (method == "GET" and path in _PAGES):
        return 403, "Requests from other sites are refused."
    if "transfer-encoding" in headers:
        return 411, "Send a Content-Length."
    limit = MAX_UPLOAD_BYTES if path.rstrip("/") == "/detect" else _MAX_OTHER_BYTES
    if int(headers.get("content-length", 0)) > limit:
        return (
            413,
            f"Over the limit of {limit:,} bytes. Use `planespotter detect` for large scenes.",
        )
    return None
