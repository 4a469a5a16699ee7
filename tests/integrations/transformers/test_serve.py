"""whystop inside `transformers serve`, turned on by the environment alone."""

from queue import SimpleQueue

import openai
from transformers.cli.serving.utils import GenerateRunner

from examples.local_server import MODEL, local_server
from tests.support.captured import eventually
from tests.support.models import FRANCE, STORY
from tests.support.tiny_model import tiny


def test_the_server_reports_each_ending(receiver):
    def latest(count):
        eventually(lambda: len(receiver.spans()) == count, 300)
        seen = receiver.spans()[-1].attributes
        assert seen["gen_ai.request.model"] == MODEL
        return (
            seen["whystop.cause"],
            seen.get("whystop.stop.sequence"),
            seen.get("whystop.cancellation.source"),
        )

    with local_server(WHYSTOP_ENABLED="1", OTEL_BSP_SCHEDULE_DELAY="50", **receiver.variables()) as url:
        client = openai.OpenAI(base_url=url, api_key="none", max_retries=0)

        def ask(question, **options):
            messages = [{"role": "user", "content": question}]
            return client.chat.completions.create(model=MODEL, messages=messages, temperature=0, **options)

        reply = ask(FRANCE, max_tokens=20)
        assert latest(1) == ("end_of_turn", None, None)
        assert receiver.spans()[0].attributes["gen_ai.usage.output_tokens"] == reply.usage.completion_tokens
        list(ask(FRANCE, max_tokens=3, stream=True))
        assert latest(2) == ("max_tokens", None, None)
        ask(FRANCE, max_tokens=20, stop=["never", "Par"])
        assert latest(3) == ("stop_sequence", "*", None)  # a caller's stop is the server's data
        assert receiver.spans()[-1].attributes["whystop.stop.index"] == 1
        with ask(STORY, max_tokens=2000, stream=True) as stream:
            next(chunk for chunk in stream if chunk.choices[0].delta.content)
        assert latest(4) == ("cancelled", None, "caller_disconnect")


def test_the_server_cancels_a_request_that_does_not_stream_with_a_criterion(captured):
    results = SimpleQueue()
    runner = GenerateRunner(*tiny(), send_results=lambda ids, tokens, finished: results.put(finished))

    def client_leaves(input_ids, scores):
        runner.cancel(1)
        return scores

    options = {"max_new_tokens": 9, "logits_processor": [client_leaves]}
    runner.generate(1, dict(tiny().encode("abc")), options, stream=False)
    ((_, tokens),) = results.get(timeout=300)
    assert len(tokens) == 1
    assert captured.counts("whystop.cancellation.source") == {"caller_disconnect": 1}
