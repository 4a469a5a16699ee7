"""Where a request is sent again, and with which key.

A key goes only where the user's own set-up sends it: a vendor's key to that vendor's host, or to the address
in that vendor's base-URL variable. Anyone may have written a kept file, so its address alone is enough only
for those, and for this machine.
"""

import ipaddress
import os
import re
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urlsplit

from whystop.formats.resending import Resending
from whystop.offline.kept import KeptCall
from whystop.replay import LeftOutError
from whystop.sinks.credentials import HIDDEN


class Vendor(NamedTuple):
    base_url: str
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...] = ()
    speaks: str = "openai"
    """The maker of the format that the clients which read those variables send."""


_AZURE = Vendor("", ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"), ("AZURE_OPENAI_ENDPOINT",))
_VENDORS = {
    "openai": Vendor(
        "https://api.openai.com/v1", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    ),
    "anthropic": Vendor(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL",),
        "anthropic",
    ),
    "gcp.gemini": Vendor(
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL",),
        "gcp.gemini",
    ),
    "ollama": Vendor("https://ollama.com", ("OLLAMA_API_KEY",), ("OLLAMA_HOST",), "ollama"),
    "azure": _AZURE,
    "deepseek": Vendor("https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "groq": Vendor("https://api.groq.com/openai/v1", ("GROQ_API_KEY",), ("GROQ_BASE_URL",)),
    "mistral": Vendor("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "xai": Vendor("https://api.x.ai/v1", ("XAI_API_KEY",)),
    "together": Vendor("https://api.together.xyz/v1", ("TOGETHER_API_KEY",), ("TOGETHER_BASE_URL",)),
    "openrouter": Vendor("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
}
_BEARER_TOKENS = ("ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN")
_WHO_PAYS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_LOCAL_OLLAMA = "http://127.0.0.1:11434"
_DEPLOYMENTS = "/openai/deployments/"


class Routing(NamedTuple):
    """What the user has typed about where calls go."""

    base_url: str | None = None
    key_variable: str | None = None
    hosts: tuple[str, ...] = ()


class Target(NamedTuple):
    url: str
    key_variable: str | None
    key_header: dict[str, str]

    @property
    def server(self) -> str:
        return urlsplit(self.url).netloc


def parsed(url: str) -> SplitResult | None:
    """Parse the address of an HTTP server, unless it is none or two parsers could read it differently."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    is_plain = url.isprintable() and not {"\\", " "} & set(url) and "@" not in parts.netloc
    has_no_detour = ".." not in parts.path.lower().replace("%2e", ".").split("/")
    return parts if is_usable and is_plain and has_no_detour else None


def server_of(call: KeptCall) -> str:
    """The host that a call first went to, with its port where the file has one."""
    parts = parsed(call.url or "")
    return parts.netloc if parts else call.host or "an unknown server"


def is_picked(call: KeptCall, hosts: tuple[str, ...]) -> bool:
    return server_of(call) in hosts or (call.host in hosts and server_of(call).startswith(f"{call.host}:"))


def target_of(call: KeptCall, provider: str, how: Resending, routing: Routing) -> Target:
    """Choose the address and the key for a call. `provider` is the maker of the call's format."""
    url = _url(call, provider, how, routing.base_url)
    if (parts := parsed(url)) is None or HIDDEN in parts.path.split("/"):
        raise LeftOutError(f"give the address of {server_of(call)} with --base-url")
    vendor, is_vendors_host = _vendor_at(parts, provider)
    is_named = routing.base_url is not None or is_picked(call, routing.hosts)
    is_known = _is_loopback(parts.hostname) or (vendor is not None and routing.key_variable is None)
    if not (is_named or is_known):
        raise LeftOutError(
            f"to send to {parts.netloc}, add --host {parts.netloc}, and --key-env NAME for its key"
        )
    names = (routing.key_variable,) if routing.key_variable else vendor.key_variables if vendor else ()
    variable = next((name for name in names if os.environ.get(name, "").strip()), None)
    if variable is None:
        if is_vendors_host or routing.key_variable:
            raise LeftOutError(f"{names[0]} is not set")
        return Target(url, None, {})
    key = os.environ[variable].strip()
    if not (key.isascii() and key.isprintable()):
        raise LeftOutError(
            f"{variable} holds a character that no key has, such as a line break or a curly quote"
        )
    is_azure = vendor is _AZURE or _DEPLOYMENTS in parts.path
    header = "Authorization" if variable in _BEARER_TOKENS else "api-key" if is_azure else how.key_header
    headers = {header: f"Bearer {key}" if header == "Authorization" else key}
    for name, payer in _WHO_PAYS.items() if variable == "OPENAI_API_KEY" else ():
        if re.fullmatch(r"[\w-]+", value := os.environ.get(payer, "").strip(), re.ASCII):
            headers[name] = value
    return Target(url, variable, headers)


def _url(call: KeptCall, provider: str, how: Resending, base_url: str | None) -> str:
    kept = parsed(call.url or "")
    if base_url is None and kept is not None:
        return kept.geturl()
    base = parsed(base_url or _base_of_version_1(call, provider))
    if base is None:
        return ""
    if kept is not None and kept.netloc == base.netloc and kept.path.startswith(base.path):
        return kept._replace(scheme=base.scheme).geturl()
    path = kept.path if kept else call.path
    of_version_1 = "chat" if "messages" in (call.request or ()) else "generate"
    if call.api == "gemini":
        of_version_1 = f"{quote(call.ending.model or '', safe='')}:generateContent"
    last = path.rpartition("/")[2]
    tail = how.path.format(last if kept or "streamGenerateContent" in last else of_version_1)
    if _DEPLOYMENTS in path and (base.path in ("", "/") or "/openai" in base.path):
        tail = path[path.index(_DEPLOYMENTS) :]
    query = base.query or (kept.query if kept else "")
    return base._replace(path=_joined(base.path, tail), query=query).geturl()


def _base_of_version_1(call: KeptCall, provider: str) -> str:
    """Find the base URL of a call that was kept in version 1."""
    # Version 1 kept a host, but no scheme, port or prefix. A vendor, or a variable, may give those.
    bases = [
        base
        for vendor in _preferring(provider)
        for base in (*_from_variables(vendor, provider), vendor.base_url)
    ]
    known = (base for base in bases if (parts := parsed(base)) and parts.hostname == call.host)
    return next(known, _LOCAL_OLLAMA if call.api == "ollama" and _is_loopback(call.host) else "")


def _joined(base: str, tail: str) -> str:
    """Join a base URL and a path. The base may already hold the path's start, such as `/v1`."""
    head, rest = base.rstrip("/").split("/"), tail.split("/")[1:]
    shared = next((size for size in range(len(rest), 0, -1) if head[-size:] == rest[:size]), 0)
    return "/".join(head + rest[shared:])


def _vendor_at(url: SplitResult, provider: str) -> tuple[Vendor | None, bool]:
    """Whose key belongs at this address, and whether that is the vendor's own host."""
    vendors = _preferring("azure" if _DEPLOYMENTS in url.path else provider)
    candidates = [
        (vendor, base == vendor.base_url)
        for vendor in vendors
        for base in (vendor.base_url, *_from_variables(vendor, provider))
        if (parts := parsed(base)) and _origin(parts) == _origin(url)
        if base == vendor.base_url or f"{url.path}/".startswith(f"{parts.path.rstrip('/')}/")
    ]
    # OpenAI's variables may be set to another vendor's address and key.
    with_key = (each for each in candidates if any(map(os.environ.get, each[0].key_variables)))
    return next(with_key, None) or next(iter(candidates), (None, False))


def _preferring(provider: str) -> list[Vendor]:
    return sorted(_VENDORS.values(), key=lambda vendor: vendor is not _VENDORS.get(provider))


def _from_variables(vendor: Vendor, provider: str) -> list[str]:
    """Give the base URLs that a vendor's variables name."""
    # A gateway may route by the path, so a variable vouches only for calls in its own vendor's format.
    if vendor.speaks != provider:
        return []
    return [url.strip() for name in vendor.url_variables if (url := os.environ.get(name))]


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
