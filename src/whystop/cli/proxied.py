"""`whystop run --proxy`: starts the proxy, and points the program's base URLs at it."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from whystop.model.errors import UserError
from whystop.process import settings

if TYPE_CHECKING:
    from whystop.proxy.upstream import Upstream

# The first variable is the one that the vendor's own clients read. LiteLLM, LangChain and Aider read others.
_VENDORS = {
    "https://api.openai.com/v1": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "https://api.anthropic.com": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"),
    "https://generativelanguage.googleapis.com": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
    "http://127.0.0.1:11434": ("OLLAMA_HOST", "OLLAMA_API_BASE"),
}
_EXTRA = ("h11", "httptools") if sys.platform == "win32" else ("h11", "httptools", "uvloop")
_OLLAMA_PORT = 11434
_LOOPBACK = "127.0.0.1"


def upstream_at(url: str, named_by: str) -> "Upstream":
    """The first step of either proxy, and so the one that says what to install."""
    if not all(map(find_spec, _EXTRA)):
        raise UserError('the proxy needs the extra `proxy`; in a clone of whystop: pip install ".[proxy]"')
    from whystop.proxy.upstream import Upstream

    try:
        return Upstream(url)
    except ValueError as error:
        raise UserError(f"cannot forward to {named_by}: {error}") from None


def base_urls(environment: Mapping[str, str]) -> dict[str, SplitResult]:
    """Find where each base-URL variable points, and refuse one that cannot be forwarded to."""
    urls = {}
    for default, variables in _VENDORS.items():
        given = {name: value for name in variables if (value := environment.get(name, "").strip())}
        # Beside another variable, a default could outrank it, and send the program's key to the vendor.
        for name, value in (given or {variables[0]: default}).items():
            try:
                urls[name] = urlsplit(_ollama_url(value) if name == "OLLAMA_HOST" else value)
            except ValueError as error:
                raise UserError(f"cannot forward to {name}: it is no URL ({type(error).__name__})") from None
            upstream_at(_origin(urls[name]), name)
    return urls


@contextmanager
def behind_proxy(urls: Mapping[str, SplitResult], environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yields the program's environment, which with no `urls` is unchanged.

    By the end of the block, every ending that the proxy saw is in the run's file.
    """
    # This run counts its own calls, even if it is itself behind another run's proxy.
    ports_variable = settings.variable("run_proxy_ports")
    environment = {name: value for name, value in environment.items() if name != ports_variable}
    if not urls:
        yield environment
        return
    origins = list(dict.fromkeys(map(_origin, urls.values())))
    command = [sys.executable, "-m", "whystop.proxy", *origins]
    pipe, own = subprocess.PIPE, {**environment, "PYTHONSAFEPATH": "1"}  # it imports none of the user's files
    # In a session of its own, so that Ctrl-C leaves it running while the program winds down.
    with subprocess.Popen(command, env=own, stdin=pipe, stdout=pipe, start_new_session=True) as proxy:
        assert proxy.stdout
        ports = proxy.stdout.readline().decode().split()
        if len(ports) != len(origins):
            raise UserError("the proxy did not start")
        changed = {ports_variable: ",".join(ports)}
        for name, url in urls.items():
            user, at, _ = url.netloc.rpartition("@")
            address = f"{user}{at}{_LOOPBACK}:{ports[origins.index(_origin(url))]}"
            changed[name] = url._replace(scheme="http", netloc=address).geturl()
        yield {**environment, **_loopback_exempted(environment), **changed}


def _origin(url: SplitResult) -> str:
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"


def _ollama_url(host: str) -> str:
    """Make a URL of `OLLAMA_HOST`, which may be a bare host or port."""
    if "://" in host:
        return host
    url = urlsplit(f"http://{_LOOPBACK if host.startswith(':') else ''}{host}")
    return (url if url.port else url._replace(netloc=f"{url.netloc}:{_OLLAMA_PORT}")).geturl()


def _loopback_exempted(environment: Mapping[str, str]) -> dict[str, str]:
    """Give the variables that exempt loopback from an outbound proxy."""
    # A company's proxy could not reach ours, and would see the program's key in the clear.
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in environment):
        return {}
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    if exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},{_LOOPBACK}" if exempt else _LOOPBACK)
