"""An application that knows nothing of whystop. After a few calls it takes on the change in its argument.

With `retries` there, nothing changes: it is a quiet service, whose one user asks for an essay that often.
"""

import itertools
import json
import sys
import time

import openai

settings, change = map(json.loads, sys.argv[1:])
retries = change.pop("retries", 0)
client = openai.OpenAI(api_key="none", max_retries=0)
for number in itertools.count():
    long = 8 <= number < 8 + retries if retries else number % 50 == 49
    question = "hang" if number == 5 else "essay" if long else "summary"
    try:
        reply = client.chat.completions.create(
            messages=[{"role": "user", "content": question}],
            timeout=0.5 if question == "hang" else 60,
            **(settings if number < 8 else settings | change),
        )
        if settings.get("stream"):
            list(reply)
    except openai.APIError:
        pass
    time.sleep(4 if retries else 0.5)
