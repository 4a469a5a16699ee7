"""Installs each rival beside whystop in an environment of its own, measures, and judges the targets."""

import json
import math
import os
import resource
import subprocess
import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.cost.rivals import OF_VENDORS, RIVALS, VENDOR_CLIENTS
from tests.support.programs import run

MODES = ("sync", "async")
CHEAPEST = "openai-v2"
console = Console(width=170, highlight=False)
missed = []


def python_for(name, packages):
    home = Path(os.environ["WHYSTOP_CACHE"], "peers", name)
    python, uv = home / "bin" / "python", os.environ["UV"]
    run(uv, "venv", "--allow-existing", "--python", sys.executable, home)
    run(uv, "pip", "install", "--compile-bytecode", "--python", python, "-e", ".", *packages)
    return python


def measure(python, module, *arguments):
    return json.loads(run(python, "-m", f"benchmarks.cost.{module}", *arguments).stdout.splitlines()[-1])


def judged(target, ratio, most):
    if ratio > most:
        missed.append(f"{target}: {ratio:.2f}, over {most:g}")
    return f"{ratio:.2f}" + (" MISSED" if ratio > most else "")


def most_against(rival, case=None):
    return 0.9 if rival != CHEAPEST else 1.1 if case in ("short", "2 KB") else 1


def show(title, headings, rows):
    console.print(title)
    table = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    console.print(table)


def show_cpu(results):
    columns = [(case, mode) for case in ("short", "2 KB", "chunk") for mode in MODES]
    rows = []
    for name, other in [*((name, name) for name in results), ("official", "bare SDK")]:
        cells = []
        for case, mode in columns:
            ours, theirs = (results[name][who][mode][case] for who in ("whystop", other))
            most = math.inf if other == "bare SDK" else most_against(other, case)
            if (other, case) == ("bare SDK", "chunk"):
                cells.append(f"{ours:.3g} / -")
            else:
                ratio = judged(f"CPU, {case}, {mode}, against {other}", ours / theirs, most)
                cells.append(f"{ours:.3g} / {theirs:.3g} = {ratio}")
        rows.append((other, *cells))
    show("Added CPU in µs: whystop / the other", ("Against", *map(", ".join, columns)), rows)


def show_apart(micros):
    compared = {"A raw chunk": "A parsed chunk", "An unsampled call": "A sampled call"}
    rows = []
    for name, added in micros.items():
        against = compared.get(name)
        ratio = f"{added / micros[against]:.2f} of {against.lower()}" if against else ""
        rows.append((name, f"{added:.3g}", ratio))
    show("Added CPU in µs, against whystop itself", ("Measure", "µs", "Ratio"), rows)


def show_unrelated(micros):
    rows = [(name, judged(f"an unrelated POST, {name}", added, 5)) for name, added in micros.items()]
    show("Added CPU for a request that is no generation", ("Library", "µs"), rows)


def show_vendors(pythons):
    rows = []
    for name, python in pythons.items():
        added = measure(python, "vendors", name)
        ours, theirs = added["whystop"], added["rival"]
        rows.append((name, f"{ours:.0f} / {theirs:.0f}", f"{ours / theirs:.2f}"))
    show("Added CPU for a short reply, in µs: whystop / the other", ("Against", "µs", "Ratio"), rows)


def show_growth(result):
    micros = result["micros"]
    steps = [
        ("20 KB", "2 KB", 10),
        ("200 KB", "20 KB", 10),
        ("5,000 chunks", "500 chunks", 10),
        ("1 MB prompt", "2 KB", 1.1),  # equal, within this method's noise
    ]
    rows = [
        (
            f"{big} / {small}",
            f"{micros[big]:.0f} / {micros[small]:.0f}",
            judged(big, micros[big] / micros[small], most),
        )
        for big, small, most in steps
    ]
    show("Growth of added CPU", ("Step", "µs", "Ratio"), rows)
    rows = [
        (text, f"{early:.0f}", f"{late:.0f}", judged(f"memory, {text}", late / 128, 1))
        for text, (early, late) in result["kilobytes"].items()
    ]
    show("KB held by an open stream", ("Text", "To 10,000 chunks", "To 100,000", "Of 128 KB"), rows)
    share = result["pth"] / 1e6 / min(bare_start_seconds() for _ in range(10))
    verdict = judged("start-up when off, in percent", share * 100, 2)
    console.print(f"Installed and off: {result['pth']:.0f} µs, {verdict}% of an empty interpreter's start\n")


def bare_start_seconds():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def show_startup(pythons):
    rows = []
    for name, python in pythons.items():
        rounds = [[measure(python, "startup", who) for who in ("whystop", name)] for _ in range(3)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        rows.append(
            (
                name,
                f"{ours:.0f} / {theirs:.0f}",
                judged(f"start-up against {name}", ours / theirs, most_against(name)),
            )
        )
    show("CPU to import and turn on, in ms: whystop / the other", ("Against", "ms", "Ratio"), rows)


def show_idle(found):
    targets = {
        "millis": ("CPU added to `python -c pass`, in ms", 10),
        "modules": ("Modules added to it", 24),
        "stall": ("Longest stall of the event loop at aiohttp's first generation, in ms", 20),
    }
    rows = [(words, judged(words, found[name], most), most) for name, (words, most) in targets.items()]
    show("With WHYSTOP_ENABLED=1", ("Measure", "Value", "At most"), rows)


def show_hooks():
    if subprocess.run([sys.executable, "-m", "benchmarks.cancellation_hooks"]).returncode:
        missed.append("the hooks, on a request that makes no generation")


def show_endings(pythons):
    scores = {name: measure(pythons["official"], "endings", name) for name in ("whystop", "mutant")}
    scores.update({name: measure(python, "endings", name) for name, python in pythons.items()})
    for group, ours in scores["whystop"].items():
        rows = [(name, *("yes" if each[group][name] else "" for each in scores.values())) for name in ours]
        rows.append((f"Total, of {len(ours)}", *(sum(each[group].values()) for each in scores.values())))
        show("The true cause and source", (group, *scores), rows)
        missed.extend(f"whystop is wrong on: {name}" for name, right in ours.items() if not right)
        if ours and sum(scores["mutant"][group].values()) >= sum(ours.values()):
            missed.append(f"{group}: broken verdicts score as well as sound ones")


def main(parts):
    with console.status("Installing the other instrumentations"):
        pythons = {name: python_for(name, rival.packages) for name, rival in RIVALS.items()}
        of_vendors = {
            name: python_for(name, (*rival.packages.split(), VENDOR_CLIENTS[rival.vendor]))
            for name, rival in OF_VENDORS.items()
        }
    if os.environ.get("ONLY_SET_UP"):  # the measuring runs apart, with no network
        return 0
    steps = {
        "cpu": lambda: show_cpu({name: measure(python, "cpu", name) for name, python in pythons.items()}),
        "apart": lambda: show_apart(measure(sys.executable, "apart")),
        "unrelated": lambda: show_unrelated(measure(sys.executable, "unrelated")),
        "vendors": lambda: show_vendors(of_vendors),
        "growth": lambda: show_growth(measure(pythons["official"], "growth")),
        "startup": lambda: show_startup(pythons),
        "idle": lambda: show_idle(measure(sys.executable, "idle")),
        "hooks": show_hooks,
        "endings": lambda: show_endings(pythons),
    }
    for part in parts or steps:
        with console.status(f"Measuring: {part}"):
            steps[part]()
    console.print(*(f"MISSED {target}" for target in missed or ()), sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
