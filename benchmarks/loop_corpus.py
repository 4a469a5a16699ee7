"""What distilgpt2 writes under greedy decoding, and a rule for "loop" that shares nothing with the detector.

Thresholds are tuned on the `tuning` prompts. Published figures come from the `held_out` ones alone.
"""

import hashlib
import json
import os
import re
from itertools import product
from pathlib import Path

from tests.support.models import GPT2, gpt2

NEW_TOKENS = 256
BATCH = 40

_FRAMES = {
    "tuning": (
        "The main problem with {} is that",
        "When I first heard about {}, I",
        "Q: What do you know about {}?\nA: It is",
        "Five facts about {}:\n1. The",
        "Officials said on Tuesday that {} would",
        '"Tell me about {}," she said. "I want',
        "In this tutorial on {}, we will",
        "A new study of {} has found that the",
    ),
    "held_out": (
        "Nobody expected {} to become",
        "My grandfather used to say that {} was",
        "User: Can you explain {}?\nAssistant: Sure, the",
        "Steps for getting started with {}:\nStep 1: Open the",
        "According to a report on {} published last week, the",
        '"Forget {}," he whispered. "We have',
        "The history of {} begins in",
        "Review: after a month with {}, I can say that",
    ),
}
_SUBJECTS = {
    "tuning": "solar power, the stock market, chess, the Roman army, sourdough bread, Linux, "
    "the flu vaccine, jazz, the housing crisis, Mars, football, the new railway",
    "held_out": "electric cars, the French Revolution, gardening, machine learning, the city council, "
    "coffee, deep-sea fishing, the Olympic Games, JavaScript, modern art, the postal service, yoga, "
    "volcanoes, the minimum wage, video games, the piano, public libraries, the Moon landing, "
    "online banking, bees",
}


def prompts(name):
    return [frame.format(subject) for frame, subject in product(_FRAMES[name], _SUBJECTS[name].split(", "))]


def is_loop(text):
    """The last 64 runs of four words hold at most 6 that are new, with all numbers taken for one."""
    words = re.findall(r" ?\w+|.", re.sub(r"\d+", "0", text), re.DOTALL)
    runs = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(runs) >= 64 and len(set(runs[-64:]) - set(runs[:-64])) <= 6


def generate(texts, new_tokens=NEW_TOKENS, **options):
    """The new tokens of each row, without the end token and padding."""
    model, tokenizer = gpt2()
    end = tokenizer.eos_token_id
    rows = []
    for at in range(0, len(texts), BATCH):
        inputs = tokenizer(texts[at : at + BATCH], return_tensors="pt", padding=True)
        output = model.generate(
            **inputs, max_new_tokens=new_tokens, do_sample=False, pad_token_id=end, **options
        )
        rows += output[:, inputs["input_ids"].shape[1] :].tolist()
    return [row[: row.index(end)] if end in row else row for row in rows]


def outputs(name):
    """Pairs of tokens and text, generated once and then read from the cache."""
    texts = prompts(name)
    key = hashlib.sha256(json.dumps([GPT2, NEW_TOKENS, texts]).encode()).hexdigest()[:12]
    folder = Path(os.environ.get("WHYSTOP_CACHE") or Path.home() / ".cache" / "whystop")
    path = folder / f"loops-{name}-{key}.json"
    if not path.exists():
        rows = [(row, gpt2().tokenizer.decode(row)) for row in generate(texts)]
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
    return json.loads(path.read_text())
