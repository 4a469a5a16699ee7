"""The verdict on a reply, with no client and no server."""

from tests.support.apis import Api, read_request, reader_for
from whystop.diagnosis import endings_of, judge
from whystop.model.exchange import Exchange


def diagnose(request, reply, interruption=None):
    return endings_of(judge(Exchange(request, reply, interruption)))


def read(api, reply, **body):
    """`reply` is a whole reply, or a list of chunks."""
    streamed = isinstance(reply, list)
    request = read_request(Api(api), {"model": "asked-model", "stream": streamed, **body}, "openai")
    reader = reader_for(request)
    for chunk in reply if streamed else [reply]:
        reader.feed(chunk)
    return request, reader.finish()


def endings(api, reply, **body):
    return diagnose(*read(api, reply, **body))


def ending(api, reply, **body):
    (only,) = endings(api, reply, **body)
    return only
