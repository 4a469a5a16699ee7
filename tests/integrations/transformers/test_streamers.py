import asyncio
import copy
import threading
from time import time_ns

import pytest
from transformers import AsyncTextIteratorStreamer, TextIteratorStreamer, TextStreamer

import whystop
from tests.support.models import FRANCE, smollm
from tests.support.tiny_model import tiny


def in_a_thread(function, **kwargs):
    thread = threading.Thread(target=function, kwargs=kwargs)
    thread.start()
    return thread


def write(streamer):
    tiny().model.generate(**tiny().encode("abc"), max_new_tokens=3, streamer=streamer)


def test_generate_in_another_thread_keeps_its_parent_and_workload(captured):
    loaded = smollm()
    with captured.tracer.start_as_current_span("request") as parent, whystop.workload("answers"):
        streamer = TextIteratorStreamer(loaded.tokenizer, skip_prompt=True, timeout=300)
        thread = in_a_thread(
            loaded.model.generate, **loaded.chat(FRANCE), streamer=streamer, max_new_tokens=6
        )
        assert "".join(streamer) == "The capital of France is Paris"
        thread.join()
    span, seen = captured.span(), captured.attributes()
    assert span.parent == parent.get_span_context()
    assert (seen["whystop.workload"], seen["whystop.cause"]) == ("answers", "max_tokens")
    assert (seen["gen_ai.request.stream"], seen["code.file.path"]) == (True, __file__)
    assert 0 < seen["gen_ai.response.time_to_first_chunk"] < (span.end_time - span.start_time) / 1e9


def test_the_first_token_is_timed_between_the_prompt_and_the_second_token(captured):
    class Timed:
        def __init__(self):
            self.times = []

        def put(self, value):
            self.times.append(time_ns())

        def end(self):
            self.times.append("end")

    write(streamer := Timed())
    prompt, first, *_, last = streamer.times
    waited = round(captured.attributes()["gen_ai.response.time_to_first_chunk"] * 1e9)
    assert prompt < captured.span().start_time + waited <= first + 1
    assert (len(streamer.times), last) == (5, "end")


@pytest.mark.skipif(not hasattr(asyncio, "timeout"), reason="this streamer needs Python 3.11")
def test_an_async_streamer_and_an_executor(captured):
    async def handle():
        with captured.tracer.start_as_current_span("request") as parent:
            streamer = AsyncTextIteratorStreamer(tiny().tokenizer, timeout=300)
            writing = asyncio.get_running_loop().run_in_executor(None, write, streamer)
            assert [piece async for piece in streamer]
            await writing
            return parent

    parent = asyncio.run(handle())
    assert captured.span().parent == parent.get_span_context()


def test_the_threads_own_span_and_workload_win(captured):
    def work(streamer):
        with captured.tracer.start_as_current_span("own"), whystop.workload("own"):
            write(streamer)

    with captured.tracer.start_as_current_span("maker"), whystop.workload("maker"):
        in_a_thread(work, streamer=TextIteratorStreamer(tiny().tokenizer)).join()
    (own,) = [span for span in captured.exporter.get_finished_spans() if span.name == "own"]
    assert (captured.span().parent, captured.attributes()["whystop.workload"]) == (own.context, "own")


def test_a_reused_streamer_lends_its_origin_once(captured):
    def twice(streamer):
        write(streamer)
        write(streamer)

    with captured.tracer.start_as_current_span("maker"), whystop.workload("maker"):
        streamer = TextIteratorStreamer(tiny().tokenizer)
    in_a_thread(twice, streamer=streamer).join()
    seen = [(span.parent is not None, span.attributes["whystop.workload"]) for span in captured.spans()]
    assert seen == [(True, "maker"), (False, "default")]


def test_a_streamer_that_raises_cancels(captured):
    class Leaves(TextStreamer):
        def put(self, value):
            if value.ndim == 1:
                raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        write(Leaves(tiny().tokenizer))
    seen = captured.attributes()
    assert (seen["whystop.cause"], seen["whystop.cancellation.source"]) == ("cancelled", "consumer_error")


def test_a_streamer_carries_nothing_of_ours(captured):
    with captured.tracer.start_as_current_span("maker"):
        observed = TextStreamer(None)
    whystop.uninstrument()
    assert vars(copy.deepcopy(observed)) == vars(TextStreamer(None))
