"""How often an output finding is false on real replies, and how many of a real model's loops are found."""

import sys
from collections import Counter

import whystop
from benchmarks import loop_corpus
from tests.support.apis import read_request, reader_for
from tests.support.recordings import FOLDER, recordings
from whystop.model.vocabulary import SUSPECT_FINDINGS, Finding
from whystop.scan import ChoiceScanner, scan_tokens
from whystop.scan.loops import find_loop

MOST_FALSE = 0.005
LEAST_FOUND = 0.95

# Model-labelled: each flagged reply was read. Any other output finding counts as false.
TRUE = {
    # Its reply runs past the request's stop ".", and is a stream that the request did not ask for.
    "dd-trace-py:51": "stop_missed",
    # The stop "The" fires on the first word.
    **{f"llama-server:{line}": "stop_premature" for line in (11, 12, 27, 28, 43, 44)},
    # The stop "Paris" fires in mid-sentence.
    "pydantic-ai:14": "unfinished",
    # Cut at 5 tokens, and called completed.
    **{f"llama-server:{line}": "mislabelled" for line in (55, 56)},
    # A base model under a chat template writes <|im_end|>.
    **{f"openllmetry:{line}": "control_token_leak" for line in (50, 53)},
    # One question and answer, eight times.
    "openllmetry:66": "repetition_loop",
    # Nothing but reasoning, up to the limit.
    **{f"pydantic-ai:{line}": "reasoning_exhausted" for line in (102, 107)},
}


def judge_recordings():
    """The number of ordinary choices, and each (recording, finding) as true or false."""
    ordinary, true, false = 0, set(), set()
    for recording in recordings():
        try:
            endings = whystop.explain(recording.request, f"HTTP/1.1 {recording.status}\n\n{recording.body}")
        except ValueError:  # what came back is no reply at all
            continue
        for ending in endings:
            ordinary += recording.name not in TRUE and ending.outcome in ("complete", "truncated")
            for finding in (SUSPECT_FINDINGS | {Finding.LOW_HEADROOM}).intersection(ending.findings):
                (true if TRUE.get(recording.name) == finding else false).add((recording.name, finding))
    return ordinary, true, false


def ordinary_texts():
    """The text, reasoning and tool arguments of each recording that holds no fault."""
    written = {}

    class Keeper(ChoiceScanner):
        def text(self, piece, channel="text"):
            written[self, channel] = written.get((self, channel), "") + piece

        def reasoning(self, piece):
            self.text(piece, "reasoning")

        def arguments(self, call, piece):
            self.text(piece, "arguments")

    for recording in recordings():
        if recording.status == 200 and recording.name not in TRUE:
            reader = reader_for(read_request(recording.api, recording.request, ""), scanner=Keeper)
            for value in recording.values():
                reader.feed(value)
            reader.finish()
    return written.values()


def precision():
    ordinary, true, false = judge_recordings()
    print(f"False output findings: {len(false)} on {ordinary} ordinary choices {sorted(false) or ''}")
    print(f"True ones: {len(true)}, {dict(Counter(finding.value for _, finding in true))}")
    cuts = [find_loop(text[:end]) for text in ordinary_texts() for end in range(1, len(text) + 1)]
    print(f"Taken for a loop, if cut after each character: {sum(map(bool, cuts))} of {len(cuts)}")
    return len(false) <= MOST_FALSE * ordinary


def recall():
    outputs = loop_corpus.outputs("held_out")
    loops = [(tokens, text) for tokens, text in outputs if loop_corpus.is_loop(text)]
    found = [loop for _, text in loops if (loop := find_loop(text))]
    on_ids = sum(scan_tokens(tokens).loop is not None for tokens, _ in loops)
    others = sum(find_loop(text) is not None for _, text in outputs) - len(found)
    print(f"Loops: {len(loops)} of {len(outputs)} outputs; {others} of the others are flagged")
    print(f"Found in the text: {len(found)} ({len(found) / len(loops):.1%}), ", end="")
    print(dict(Counter(loop.kind for loop in found)))
    print(f"Found on token ids alone: {on_ids} ({on_ids / len(loops):.1%})")
    return len(found) >= LEAST_FOUND * len(loops)


if __name__ == "__main__":
    if not FOLDER.is_dir():
        print(f"Precision is not measured: there are no recordings in {FOLDER}")
    sys.exit(not all([not FOLDER.is_dir() or precision(), recall()]))
