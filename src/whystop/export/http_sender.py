"""OTLP over HTTP, in a way that no library for mocking HTTP can intercept.

vcrpy, responses and their kin patch requests, urllib3 and `http.client` for every thread. An export during a
test would land in its cassette, with the OTLP token, or fail its count of calls. So it is sent through an
instance of the `http.client` module that nothing else can import, and so nothing patches.
"""

import encodings.idna  # noqa: F401  (or connecting would import it, which a fork may interrupt)
import gzip
import ipaddress
import os
import ssl
import zlib
from base64 import b64encode
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

from whystop import __version__
from whystop.export.endpoints import Endpoint
from whystop.export.senders import CHECK_ADDRESS, CHECK_HEADERS, REFUSES_CONNECTIONS, TIMES_OUT, NotTaken

_spec: Any = find_spec("http.client")
_http: Any = module_from_spec(_spec)
_spec.loader.exec_module(_http)

_RETRIED = (408, 429, 502, 503, 504)
_ADVICE = {401: CHECK_HEADERS, 403: CHECK_HEADERS, 404: CHECK_ADDRESS, 405: CHECK_ADDRESS, 415: CHECK_ADDRESS}


class HttpSender:
    """Sends exports to one endpoint, over one connection that it keeps."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._url = endpoint, urlsplit(endpoint.url)
        self._proxy = _proxy_for(endpoint, self._url.scheme)
        self._compression = endpoint.compression()
        self._connection: Any = None
        self._headers = {
            "content-type": "application/x-protobuf",
            "user-agent": f"whystop/{__version__}",
            **({} if self._compression == "none" else {"content-encoding": self._compression}),
            **_basic("authorization", self._url),
            **endpoint.headers(),
        }

    def send(self, body: bytes, seconds: float) -> NotTaken | None:
        if self._compression != "none":
            body = gzip.compress(body) if self._compression == "gzip" else zlib.compress(body)
        try:
            status = self._post(body, seconds)
        except (OSError, _http.HTTPException) as error:
            self.close()
            return NotTaken(_cause_of(error), may_pass=True)
        if status < 300:
            return None
        advice = f"; {_ADVICE[status]}" if status in _ADVICE else ""
        return NotTaken(f"it answers HTTP {status}{advice}", status in _RETRIED)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _post(self, body: bytes, seconds: float) -> int:
        if self._connection is not None:
            with suppress(ConnectionError, ssl.SSLEOFError):  # the server closed it while it was idle
                return self._exchange(body, seconds)
            self.close()
        self._connection = self._connect()
        return self._exchange(body, seconds)

    def _exchange(self, body: bytes, seconds: float) -> int:
        url, headers, connection = self._url, self._headers, self._connection
        target = url._replace(scheme="", netloc="").geturl() or "/"
        if self._proxy is not None and url.scheme == "http":
            target = f"http://{url.netloc.rpartition('@')[2]}{target}"
            headers = headers | _basic("proxy-authorization", self._proxy)
        connection.timeout = seconds
        if connection.sock is not None:
            connection.sock.settimeout(seconds)
        connection.request("POST", target, body, headers)
        answer = connection.getresponse()
        answer.read()
        return int(answer.status)

    def _connect(self) -> Any:
        peer = self._proxy or self._url
        port = peer.port or (443 if peer.scheme == "https" else 80)
        if self._url.scheme == "http":
            return _http.HTTPConnection(peer.hostname, port)
        connection = _http.HTTPSConnection(peer.hostname, port, context=_tls_context(self._endpoint))
        if self._proxy is not None:
            endpoint = self._endpoint
            connection.set_tunnel(endpoint.host, endpoint.port, _basic("proxy-authorization", self._proxy))
        return connection


class SessionSender(HttpSender):
    """Sends exports through the session that the user's credential provider gave."""

    def __init__(self, endpoint: Endpoint, session: Any) -> None:
        super().__init__(endpoint)
        self._session = session

    def _post(self, body: bytes, seconds: float) -> int:
        setting = self._endpoint.setting
        client = setting("CLIENT_CERTIFICATE") and (setting("CLIENT_CERTIFICATE"), setting("CLIENT_KEY"))
        options = {"verify": setting("CERTIFICATE") or True, "cert": client or None, "timeout": seconds}
        return int(self._session.post(self._endpoint.url, body, headers=self._headers, **options).status_code)


def _cause_of(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        return REFUSES_CONNECTIONS
    if isinstance(error, TimeoutError):
        return TIMES_OUT
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({getattr(error, 'verify_message', None) or error.reason})"
    if isinstance(error, OSError):
        return f"it cannot be reached ({error.strerror or type(error).__name__})"
    return f"its answer is not HTTP; {CHECK_ADDRESS}"


def _proxy_for(endpoint: Endpoint, scheme: str) -> SplitResult | None:
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{endpoint.host}:{endpoint.port}"):
        return None
    # Clusters exempt whole networks, which urllib does not understand.
    for network in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(endpoint.host) in ipaddress.ip_network(network.strip(), strict=False):
                return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not (endpoint.setting("CERTIFICATE") or bundle):
        context.load_default_certs()
        bundle = certifi.where()
    for path in filter(None, (endpoint.setting("CERTIFICATE"), bundle)):
        context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
    if client := endpoint.setting("CLIENT_CERTIFICATE"):
        context.load_cert_chain(client, endpoint.setting("CLIENT_KEY") or None)
    return context


def _basic(header: str, url: SplitResult) -> dict[str, str]:
    """The header for the user and password that a URL holds, if it holds any."""
    credentials = unquote(f"{url.username}:{url.password or ''}").encode()
    return {header: f"Basic {b64encode(credentials).decode()}"} if url.username else {}
