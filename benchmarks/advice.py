"""Makes a real model show each fault, does what the summary says, and looks at the next ending."""

import re
from collections import Counter

import openai
import torch

import whystop
from tests.support import models
from tests.support.llama_server import llama_server

CONTEXT = 1024
QUESTIONS = [
    f"Why is {thing}? Answer in two sentences." for thing in ("the sky blue", "ice cold", "grass green")
]
LISTS = [f"List three {things}, with a short introduction." for things in ("fruits", "rivers", "colours")]
OPENINGS = ["The parcel left the depot", "She opened the door and", "The city council said"]
PERSON = {"type": "object", "properties": {"name": {"type": "string"}, "age": {"type": "integer"}}}
STRICT = {
    "type": "json_schema",
    "json_schema": {
        "strict": True,
        "schema": PERSON | {"required": ["name", "age"], "additionalProperties": False},
    },
}

ON_THE_SERVER = {
    "A low limit": (QUESTIONS, {"max_tokens": 16}),
    "JSON cut under a strict schema": (
        [f"Describe a {who} as JSON." for who in ("cook", "pilot", "poet")],
        {"max_tokens": 8, "response_format": STRICT},
    ),
    "A stop that fires early": (LISTS, {"max_tokens": 400, "stop": ["\n\n"]}),
    "A prompt over the window": (
        ["A parcel was scanned. " * 300 + each for each in QUESTIONS],
        {"max_tokens": 200},
    ),
    "A full window": (["A parcel was scanned. " * 194 + each for each in QUESTIONS], {"max_tokens": 200}),
    "A loop at temperature 0": (
        [f"Write a song about {thing}." for thing in ("rain", "a van", "a cat")],
        {"max_tokens": 400},
    ),
}
IN_TRANSFORMERS = {
    "The default limit": (models.smollm, QUESTIONS, {}),
    "A greedy loop": (models.gpt2, OPENINGS, {"max_new_tokens": 160}),
}


def followed(summary, prompt, settings):
    """Reads only the summary's words. To raise is to multiply by 8, and to shorten is to keep a tenth."""
    fix = summary.partition("; ")[2]
    if named := re.match(r"(?:raise|set) (max_\w+)", fix):
        return prompt, settings | {named[1]: 8 * settings.get(named[1], 20)}
    if fix.startswith("shorten"):
        return prompt[-len(prompt) // 10 :], settings
    if fix.startswith("use a stop that cannot"):
        return prompt, settings | {"stop": ["\nUser:"]}
    if fix.startswith("turn sampling on"):
        return prompt, settings | ({"do_sample": True} if "do_sample" in fix else {"temperature": 0.7})
    return prompt, settings


def ending_of(generate, prompt, settings):
    with whystop.capture() as endings:
        generate(prompt, settings)
    return endings[-1]


def measure(fault, generate, prompts, settings, counts):
    for prompt in prompts:
        before = ending_of(generate, prompt, settings)
        if before.suspect:
            after = ending_of(generate, *followed(before.summary, prompt, settings))
            counts.update(shown=1, healthy=not after.suspect)
            print(
                f"{fault}: {before.summary}\n    then: {after.summary if after.suspect else 'healthy'}",
                flush=True,
            )


def main():
    whystop.instrument()
    counts = Counter()
    with llama_server(CONTEXT) as url, openai.OpenAI(api_key="unused", base_url=url, max_retries=0) as client:

        def ask(prompt, settings):
            asked = {
                "temperature": 0,
                "seed": 0,
                "messages": [{"role": "user", "content": prompt}],
            } | settings
            try:
                client.chat.completions.create(model="smollm", **asked)
            except openai.BadRequestError:
                return

        for fault, (prompts, settings) in ON_THE_SERVER.items():
            measure(fault, ask, prompts, settings, counts)
    for fault, (load, prompts, settings) in IN_TRANSFORMERS.items():

        def generate(prompt, settings, load=load):
            torch.manual_seed(0)
            loaded = load()
            loaded.model.generate(
                **(loaded.chat if load is models.smollm else loaded.encode)(prompt), **settings
            )

        measure(fault, generate, prompts, settings, counts)
    print(f"{counts['healthy']} of {counts['shown']} faults ended healthy after one step.")


if __name__ == "__main__":
    main()
