"""`whystop init`: writes what a site deploys."""

import argparse
import sys
from functools import reduce
from pathlib import Path

from whystop.cli import site_output as output
from whystop.cli.terminal import visible
from whystop.deploy import files, site_settings
from whystop.deploy.site import Site
from whystop.model.errors import UserError

_FLAGS = {
    "target": (
        "compose|kubernetes|own",
        "where it runs; own is your Collector and Prometheus (default: compose)",
    ),
    "grafana_url": ("URL", "Grafana, as an on-call engineer's browser sees it"),
    "prometheus_datasource": ("UID", "Prometheus's data source in Grafana (default: prometheus)"),
    "traces": ("jaeger|tempo", "where links to traces lead (default: jaeger)"),
    "jaeger_url": ("URL", "Jaeger's web page"),
    "tempo_datasource": ("UID", "Tempo's data source in Grafana (default: tempo)"),
    "runbooks_url": ("URL", "where you publish docs/runbooks/"),
    "labels": ("A,B", "labels to keep and route by (default: cluster,namespace,environment,team)"),
    "page_severity": ("NAME", "the severity of pages (default: page; kube-prometheus routes critical)"),
    "ticket_severity": ("NAME", "the severity of tickets (default: ticket; kube-prometheus routes warning)"),
    "ticket_environments": ("A,B", "environments that never page (default: dev, test, staging and the like)"),
}
_NEXT = {
    "compose": "docker compose --file collector-config/compose.yaml up",
    "kubernetes": "kubectl apply --server-side --kustomize collector-config",
    "own": "load collector-config/fragments/, collector-config/rules/ and dashboards/",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR")
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="the settings below, as YAML; flags win (default: those that DIR was last written with)",
    )
    for name, (shown, meaning) in _FLAGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=shown, help=meaning)
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="[SERVICE:]NAME=NUMBER",
        help="one of the alerts' thresholds, for all services or for one; may be repeated",
    )
    parser.add_argument("--shadow", action=argparse.BooleanOptionalAction, help="make every page a ticket")
    parser.add_argument("--force", action="store_true", help="also replace files that were edited")


def execute(arguments: argparse.Namespace) -> int:

    folder = arguments.directory
    try:
        record = site_settings.read(folder / output.RECORD) if (folder / output.RECORD).is_file() else {}
        saved = site_settings.read(arguments.settings) if arguments.settings else record
        asked = _site_of(saved, *_given(arguments))
        merged = _site_of(record, saved, *_given(arguments))
        site, remarks = site_settings.checked(asked)
        targets = files.by_target(site)
        texts = targets[site.target]
        written = output.write(folder, site, texts, record.get(output.WRITTEN), arguments.force)
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}") from error
    others = {name for its in targets.values() for name in its if name not in texts}
    if stale := sorted(name for name in others if (folder / name).exists()):
        remarks.append(f"the target {site.target} does not use, and did not update, {output.listed(stale)}")
    if reset := [name for name, value in vars(merged).items() if value != getattr(asked, name)]:
        remarks.append(f"{arguments.settings} leaves out, and so resets: {', '.join(reset)}")
    for remark in remarks:
        print(f"whystop: {remark}", file=sys.stderr)
    wrote = f"{written} file{'s' * (written != 1)}"
    print(f"Wrote {wrote} in {visible(str(folder))}, and left {len(texts) - written} as they were.")
    print(f"From there: {_NEXT[site.target]}")
    return 0


def _site_of(*layers: dict[str, object]) -> Site:
    settings = ({name: layer[name] for name in layer if name != output.WRITTEN} for layer in layers)
    return reduce(site_settings.applied, settings, Site())


def _given(arguments: argparse.Namespace) -> list[dict[str, object]]:
    flags = {name: value for name in _FLAGS if (value := getattr(arguments, name)) is not None}
    if arguments.shadow is not None:
        flags["shadow"] = str(arguments.shadow)
    given = [flags]
    for threshold in arguments.threshold:
        left, equals, number = threshold.rpartition("=")
        if not equals:
            raise UserError(f"--threshold takes NAME=NUMBER or SERVICE:NAME=NUMBER, not {threshold!r}")
        job, _, name = left.rpartition(":")
        given.append({"service_thresholds": {job: {name: number}}} if job else {"thresholds": {name: number}})
    return given
