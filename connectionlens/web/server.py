"""HTTP server for the app, with a bearer token generated at each start."""

import ipaddress
import secrets
import socket
import warnings
from collections.abc import Mapping

import uvicorn

from connectionlens.lens import Lens
from connectionlens.model.errors import IncompleteGraphWarning, LensError
from connectionlens.web.app import create_app
from connectionlens.web.security import SecurityMiddleware


class Server:
    """Binds its socket on construction and serves requests in `run`. Port 0 selects a free port."""

    def __init__(self, lens: Lens, host: str, port: int, models: Mapping[str, str]) -> None:
        lens.create()
        self._socket = _create_listening_socket(host, port)
        bound_address, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound_address)
        #: True if the socket is bound to a non-loopback address.
        self.remote = not address.is_loopback
        host_name = socket.gethostname().lower() if address.is_unspecified else host.lower()
        self.origin = f"http://[{host_name}]:{port}" if ":" in host_name else f"http://{host_name}:{port}"
        self.token = secrets.token_urlsafe(32)
        app = SecurityMiddleware(create_app(lens, models), self.token, {"localhost", host_name}, self.remote)
        # An access log would record the token and the user's queries.
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="warning",
            ws="none",
            # Browsers reuse connections, and do not retry a POST that races with a keep-alive timeout.
            timeout_keep_alive=600,
            proxy_headers=False,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)

    @property
    def link(self) -> str:
        return f"{self.origin}/?token={self.token}"

    def run(self) -> None:
        """Serve requests until `stop` is called or the process is interrupted."""
        # Every page displays the same information, from `/api/gaps`.
        warnings.simplefilter("ignore", IncompleteGraphWarning)
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _create_listening_socket(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise LensError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try --port 0.") from error
    # Accepted sockets inherit TCP_NODELAY. Without it, a small response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
