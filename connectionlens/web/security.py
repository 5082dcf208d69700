"""ASGI middleware: token authentication, Host and Origin checks, and security headers.

The token is sent in a header. A cookie would also be sent to every other port of this host, and with
cross-site requests.
"""

import ipaddress
import secrets
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class SecurityMiddleware:
    """Reject requests whose Host is not in `hosts` or a loopback address. With `remote`, accept any IP address."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str], remote: bool) -> None:
        self._app, self._hosts, self._remote = app, hosts, remote
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        is_static_file = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A cached response would retain a document's text after its removal.
                cache_control = (b"cache-control", b"no-cache" if is_static_file else b"no-store")
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS, cache_control]
            await send(message)

        rejection = self._get_rejection(scope)
        app = JSONResponse({"detail": rejection[1]}, rejection[0]) if rejection else self._app
        await app(scope, receive, send_with_headers)

    def _get_rejection(self, scope: Scope) -> tuple[int, str] | None:
        """Return the status code and error message for a request that must be rejected, else None."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_allowed_host(host):
            return 403, f"Host {host!r} is not allowed. Open the link that `connectionlens serve` printed."
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return 403, "Cross-origin requests are not allowed."
        authorization = headers.get("authorization", "").encode()
        if scope["path"].startswith("/api") and not secrets.compare_digest(
            authorization, self._authorization
        ):
            return 401, "Invalid token. Open the link that `connectionlens serve` printed at its last start."
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return 400, "The request URL contains a NUL character."
        return None

    def _is_allowed_host(self, host: str) -> bool:
        """Check the Host header against DNS rebinding, which needs a host name. An IP literal is therefore safe."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return ipaddress.ip_address(name).is_loopback or self._remote
        except ValueError:
            return name in self._hosts
