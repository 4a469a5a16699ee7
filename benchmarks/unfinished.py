"""How many cut replies the finding `unfinished` sees, and how many whole ones it flags, in six languages."""

import gzip
import json
import random
import sys
from collections import Counter

from tests.support.recordings import FOLDER
from whystop.model import Request
from whystop.scan import ChoiceScanner
from whystop.scan.last_words import SENTENCE_ENDS

FILE = FOLDER.parent / "replies" / "mt-bench.jsonl.gz"
LEAST_SEEN, MOST_FLAGGED = 0.9, 0.003


def replies(part):
    """Every fourth question is held out, in all languages and with all its answers."""
    rows = [json.loads(line) for line in gzip.decompress(FILE.read_bytes()).split(b"\n") if line]
    held_out = sorted({row["question"] for row in rows})[3::4]
    return [
        row for row in rows if (row["question"] in held_out) != (part == "tuning") and row["text"].strip()
    ]


def is_flagged(text):
    scanner = ChoiceScanner(Request("chat", "openai", "model"))
    scanner.text(text)
    return scanner.finish().breaks_off is not None


def cut(text, chance):
    """At a random place that follows a letter or a digit. A cut first sentence looks like a title."""
    first_end = next((at for at, char in enumerate(text) if char in SENTENCE_ENDS), len(text))
    places = [at for at in range(first_end + 1, len(text.rstrip())) if text[at - 1].isalnum()]
    return text[: chance.choice(places)] if places else None


def measure(part):
    chance, counts = random.Random(0), Counter()
    for row in replies(part):
        for group in (row["language"], "all"):
            if row["whole"]:
                counts[group, "whole"] += 1
                counts[group, "flagged"] += is_flagged(row["text"])
        if shortened := cut(row["text"], chance):
            seen = is_flagged(shortened)
            for group in (row["language"], "all"):
                counts[group, "cut"] += 1
                counts[group, "seen"] += seen
    return counts


if __name__ == "__main__":
    found = measure(sys.argv[1] if len(sys.argv) > 1 else "held out")
    print("| Language | Cuts seen | Whole replies flagged |\n|---|---|---|")
    for name in sorted({group for group, _ in found}):
        cuts, seen, whole, flagged = (found[name, count] for count in ("cut", "seen", "whole", "flagged"))
        print(f"| {name} | {seen} of {cuts} ({seen / cuts:.1%}) | {flagged} of {whole} |")
    enough = found["all", "seen"] >= LEAST_SEEN * found["all", "cut"]
    sys.exit(not (enough and found["all", "flagged"] <= MOST_FLAGGED * found["all", "whole"]))
