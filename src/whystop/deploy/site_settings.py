"""Makes a `Site` from a settings file and flags. `Site`'s own types say what each setting may be."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec
import yaml

from whystop.deploy.rules import shifts, signals
from whystop.deploy.rules.tunables import REMOVED, TUNABLES
from whystop.deploy.site import Site
from whystop.model.errors import UserError

_LARGEST_FILE = 1_000_000
_TYPES = get_type_hints(Site, include_extras=True)
# Labels of the rules' own, and variables of the dashboards'.
_TAKEN = re.compile(
    r"(whystop|gen_ai)_.*|job|instance|le|alertname|alertstate|severity|server(_address)?|service(_version)?"
    r"|span_kind|error_type|derived|signal|per|of|window|setting|value|name|to|url|datasource|model|workload|origin"
)
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _TextLoader(yaml.BaseLoader):
    """Loads every scalar as text, so that `no` and `1e3` mean here what they mean in a flag."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            (name, _), *_ = Counter(key.value for key, _ in node.value).most_common(1)
            raise UserError(f"{name} is set twice in the settings file")
        return mapping


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise UserError(f"{path} is too large for a settings file: the limit is 1 MB")
        return msgspec.convert(yaml.load(data, _TextLoader) or {}, dict[str, Any])
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except msgspec.ValidationError as error:
        raise UserError(f"{path} must hold lines of the form `name: value`") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def applied(site: Site, settings: Mapping[str, object]) -> Site:
    """Give the site with these settings in place of its own. Thresholds are added to those that it has."""
    for written, given in settings.items():
        name = _known("setting", written.replace("-", "_"), _TYPES)
        try:
            value = msgspec.convert(_as_meant(given, getattr(Site(), name)), _TYPES[name])
        except msgspec.ValidationError as error:
            parts = get_args(_TYPES[name])
            wanted = getattr(parts[-1], "description", None) or f"one of {', '.join(parts)}"
            raise UserError(f"{name} must be {wanted}, not {given!r:.200}") from error
        site = replace(site, **{name: _merged(getattr(site, name), value)})
    return site


def checked(site: Site) -> tuple[Site, list[str]]:
    """Give the site without the thresholds that an earlier release had, and the remarks to print."""
    if site.page_severity == site.ticket_severity:
        raise UserError("page_severity and ticket_severity must differ: for tickets alone, set shadow")
    for label in filter(_TAKEN.fullmatch, site.labels):
        raise UserError(f"labels cannot have {label}: the rules or the dashboards use that name")
    for label, value in (pair for alerts in (*site.pages, *site.tickets) for pair in alerts.items()):
        if value.endswith("*"):
            raise UserError(f"pages and tickets take whole values, and no pattern such as {value!r}")
        if _known("label to choose pages by", label, site.paging_labels) == "signal":
            _known("signal", value, [*signals.WAITS, *shifts.WAITS])
    if not all(alerts and all(alerts.values()) for alerts in (*site.pages, *site.tickets)):
        raise UserError("an empty item or value in pages or tickets would choose every page")
    links = ("grafana_url", "runbooks_url", *(["jaeger_url"] if site.traces == "jaeger" else []))
    unset = [f"--{name.replace('_', '-')}" for name in links if getattr(site, name) == getattr(Site(), name)]
    if unset and site.target != "compose":
        raise UserError(
            f"pages would link to localhost: give {', '.join(unset)}. For a forwarded port, write 127.0.0.1"
        )
    named = {name for its in (site.thresholds, *site.service_thresholds.values()) for name in its}
    remarks = [
        f"the threshold {name} is gone and was ignored; the nearest is {nearest} "
        f"(default {TUNABLES[nearest].default:g})"
        for name, nearest in REMOVED.items()
        if name in named
    ]
    if site.ticket_environments and "environment" not in site.labels:
        remarks.append("labels lacks environment, so staging and the like will page too")
    by_service = {job: _in_range(its, job) for job, its in site.service_thresholds.items()}
    return replace(site, thresholds=_in_range(site.thresholds), service_thresholds=by_service), remarks


def _in_range(thresholds: Mapping[str, float], job: str = "") -> dict[str, float]:
    kept = {name: value for name, value in thresholds.items() if name not in REMOVED}
    for name, value in kept.items():
        tunable = TUNABLES[_known("threshold", name, TUNABLES)]
        if job and not tunable.per_service:
            raise UserError(f"the threshold {name} is about several services, so {job!r} cannot have its own")
        least, most = tunable.range
        if not least <= value <= most:
            as_percent = most <= 1 and least <= value / 100 <= most
            likely = f"did you mean {value / 100:g}?" if as_percent else f"its default is {tunable.default:g}"
            raise UserError(f"{name} must be from {least:g} to {most:.0f}, not {value:g}: {likely}")
    return kept


def _as_meant(given: object, like: object) -> object:
    """Reads text as people type a value that is `like` the default. What cannot be read is left as it is."""
    if isinstance(given, dict) and isinstance(like, dict | float):
        return {name: _as_meant(one, 0.0) for name, one in given.items()}
    if isinstance(given, list) and isinstance(like, tuple):
        return [item for place, item in enumerate(given) if item not in given[:place]]
    if not isinstance(given, str):
        return given
    text = given.strip()
    if isinstance(like, bool):
        return _SWITCHES.get(text.lower(), text)
    if isinstance(like, tuple):
        return _as_meant(text.replace(",", " ").split(), like)
    if isinstance(like, str):
        return text.lower() if like in (Site.target, Site.traces) else text.rstrip("/")
    with suppress(ValueError):
        return float(text)
    return text or {}


def _merged(old: object, new: Any) -> Any:
    if isinstance(old, dict):
        return old | {name: _merged(old.get(name), value) for name, value in new.items()}
    return new


def _known(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        hint = " or ".join(get_close_matches(name, known, 1)) or f"one of {', '.join(known)}"
        raise UserError(f"there is no {kind} {name!r}: did you mean {hint}?")
    return name
