"""The one server that a listener forwards to, and how to reach it."""

import asyncio
import socket
import ssl
from base64 import b64encode
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import certifi
from requests.utils import get_environ_proxies, select_proxy

_CONNECT_SECONDS = 30
_DEFAULT_PORTS = {"http": 80, "https": 443}


class UpstreamLink(NamedTuple):
    transport: asyncio.Transport
    tcp: asyncio.Transport
    """Pause this one. Paused TLS reads on, and uvloop drops what it holds when the server closes."""


class Upstream:
    def __init__(self, url: str) -> None:
        """Check the URL. A `ValueError` never repeats it, since it may hold a key."""
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
            raise ValueError("an upstream is a URL that starts with http:// or https://")
        if parts.username is not None or parts.query or parts.fragment:
            raise ValueError("an upstream's URL takes no user, password or query, as the proxy holds no key")
        if not (url.isascii() and url.isprintable()) or " " in url:
            raise ValueError("an upstream's URL must be plain ASCII, with no space")
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.authority = parts.netloc
        self.prefix = parts.path.rstrip("/")
        """What is put before the path of each request."""
        self._host, self._port = parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
        self._tls = _verifying_context() if parts.scheme == "https" else None
        self._via = _outbound_proxy(self.origin) if self._tls else None

    async def connect(self, protocol: asyncio.Protocol) -> UpstreamLink:
        """Connect, or raise `OSError` if the server cannot be reached or its certificate does not verify."""
        try:
            return await asyncio.wait_for(self._connect(protocol), _CONNECT_SECONDS)
        except asyncio.TimeoutError:  # before Python 3.11, this is no `OSError`
            raise TimeoutError(f"no connection within {_CONNECT_SECONDS} s") from None

    async def _connect(self, protocol: asyncio.Protocol) -> UpstreamLink:
        loop = asyncio.get_running_loop()
        if self._via is None:
            tcp, _ = await loop.create_connection(lambda: protocol, self._host, self._port)
        else:
            tunnel = await asyncio.to_thread(self._tunnel, self._via)
            tcp, _ = await loop.create_connection(lambda: protocol, sock=tunnel)
        if self._tls is None:
            return UpstreamLink(tcp, tcp)
        if not tcp.is_closing() and (
            secure := await loop.start_tls(tcp, protocol, self._tls, server_hostname=self._host)
        ):
            return UpstreamLink(secure, tcp)
        raise ConnectionResetError

    def _tunnel(self, via: SplitResult) -> socket.socket:
        headers = {}
        if via.username is not None:
            credentials = f"{unquote(via.username)}:{unquote(via.password or '')}"
            headers["Proxy-Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
        connection = HTTPConnection(via.hostname or "", via.port or 80, timeout=_CONNECT_SECONDS)
        connection.set_tunnel(self._host, self._port, headers)
        try:
            connection.connect()
        except HTTPException as error:
            connection.close()
            raise ConnectionError("the server that HTTPS_PROXY names does not speak HTTP") from error
        tunnel: socket.socket = connection.sock
        return tunnel


def _outbound_proxy(origin: str) -> SplitResult | None:
    """What `HTTPS_PROXY` names, unless `NO_PROXY` exempts this server."""
    url = select_proxy(origin, get_environ_proxies(origin))
    if not url:
        return None
    via = urlsplit(url if "://" in url else f"http://{url}")
    if via.scheme != "http" or not via.hostname or via.port == 0:
        raise ValueError("HTTPS_PROXY must be a URL that starts with http://")
    return via


@cache
def _verifying_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    trusted = ssl.get_default_verify_paths()
    # Python's own installer for macOS sets up no authorities at all.
    if not (trusted.cafile or trusted.capath or context.get_ca_certs()):
        context.load_verify_locations(certifi.where())
    return context
