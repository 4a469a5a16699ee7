"""A background response is counted once, when its final state is first fetched."""

import pytest

import whystop
from tests.support.apis import Api
from tests.support.paths import create, done, entered, make_client, paths, read
from tests.support.replies import events, response
from tests.support.scripted import HANG, sse, whole
from whystop.integrations.clients import background_responses

PATHS = paths(create, api=Api.RESPONSES)
QUEUED = whole(response("", "queued", background=True, usage=None))
FINAL = response(reason="max_output_tokens", background=True, max_output_tokens=3, completed_at=61)


async def retrieve(responses):
    await done(responses.retrieve("resp_1"))


async def retrieve_raw(responses):
    await done(responses.with_raw_response.retrieve("resp_1"))


async def retrieve_unread(responses):
    async with entered(responses.with_streaming_response.retrieve("resp_1")) as unread:
        await done(unread.json())


async def resume(responses):
    await read(await done(responses.retrieve("resp_1", stream=True)), [])


@pytest.mark.parametrize("path", PATHS, ids=str)
@pytest.mark.parametrize("poll", [retrieve, retrieve_raw, retrieve_unread, resume])
def test_it_is_counted_once_however_often_it_is_polled(captured, server, path, poll):
    states = [response("", "in_progress", background=True), FINAL, FINAL]
    send = (
        (lambda state: sse({"type": "response.incomplete", "response": state})) if poll is resume else whole
    )
    server.will_send(QUEUED, *map(send, states))

    async def use(responses):
        with whystop.workload("reports"):
            await done(responses.create(**path.ask(3), background=True))
        await poll(responses)
        assert captured.counts() == {}
        await poll(responses)
        await poll(responses)

    path.run(use, server.url)
    assert [span.attributes["whystop.cause"] for span in captured.spans()] == ["queued", "max_tokens"]
    assert captured.counts("whystop.workload") == {"reports": 1}
    assert captured.points("gen_ai.client.operation.duration")[0].sum >= 60


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_cancel(captured, server, path):
    server.will_send(QUEUED)
    server.default = whole(response("", "cancelled", 0))

    async def use(responses):
        await done(responses.create(**path.ask(), background=True))
        await done(responses.cancel("resp_1"))
        await retrieve(responses)

    path.run(use, server.url)
    assert captured.counts() == {"cancelled": 1}
    assert captured.counts("whystop.cancellation.source") == {"consumer_closed": 1}


@pytest.fixture
def responses(server):
    return make_client("OpenAI", server.url).responses


def test_one_that_another_process_created_is_judged_by_the_settings_it_repeats(captured, server, responses):
    server.will_send(whole(FINAL))
    responses.retrieve("resp_1")
    assert (captured.attributes()["whystop.cause"], captured.attributes()["whystop.token.limit"]) == (
        "max_tokens",
        3,
    )


def test_fetching_an_ordinary_response_or_failing_to_fetch_is_no_generation(captured, server, responses):
    server.will_send(whole(response()), whole({}, 404))
    responses.retrieve("resp_1")
    with pytest.raises(Exception, match="404"):
        responses.retrieve("resp_2")
    assert captured.spans() == []


def test_leaving_its_stream_does_not_cancel_it(captured, server, responses):
    server.will_send(sse(events(Api.RESPONSES)[0], HANG), whole(FINAL))
    with responses.create(model="m", input="Hi", max_output_tokens=3, background=True, stream=True) as stream:
        next(stream)
    responses.retrieve("resp_1")
    assert [span.attributes["whystop.cause"] for span in captured.spans()] == ["queued", "max_tokens"]


@pytest.mark.parametrize("poll_first", [False, True])
def test_its_stream_and_a_poll_count_once_between_them(captured, server, responses, poll_first):
    server.will_send(sse(*events(Api.RESPONSES)))
    server.default = whole(response(background=True))
    stream = responses.create(model="m", input="Hi", background=True, stream=True)
    if poll_first:
        responses.retrieve("resp_1")
    list(stream)
    responses.retrieve("resp_1")
    assert captured.counts() == {"end_of_turn": 1}


def test_only_so_many_are_remembered(captured, server, responses, monkeypatch):
    monkeypatch.setattr(background_responses, "_REMEMBERED", 2)
    for name in "abacad":
        server.will_send(whole({**FINAL, "id": name}))
        responses.retrieve(name)
    assert (captured.counts(), list(background_responses._known)) == ({"max_tokens": 4}, ["a", "d"])
