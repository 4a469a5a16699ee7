"""What must hold for any bytes at all. The fuzzers and the tests share it."""

import json
from contextlib import suppress

import whystop
from tests.support.verdicts import diagnose
from whystop import formats
from whystop.formats import Server
from whystop.integrations import body_reader
from whystop.offline.documents import InputError


def values_of(data, size, batch=16):
    values = []
    usual, body_reader._BATCH = body_reader._BATCH, batch
    try:
        reader = body_reader.BodyReader(values.append, streamed=True)
        for at in range(0, len(data), size):
            reader.take(data[at : at + size])
        reader.end()
    finally:
        body_reader._BATCH = usual
    return json.dumps([value for value in values if isinstance(value, dict)])


def check_stream(data):
    """Nothing raises, and server-sent events give the same values however the bytes arrive."""
    whole, in_pieces = values_of(data, len(data) + 1, len(data) + 1), values_of(data, 1 + len(data) % 7)
    assert whole == in_pieces or not data.startswith((b"data:", b"event:"))


def check_exchange(data):
    """`data` is JSON: a path, a request, and a reply or a list of chunks."""
    try:
        path, body, reply = json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return
    sent_in = formats.at_path(str(path))
    if sent_in is None or not isinstance(body, dict):
        return
    sent_in.is_request(body)
    request = sent_in.read_request(body, Server(sent_in.provider), str(path))
    reader = sent_in.reader(request)
    for chunk in reply if isinstance(reply, list) else [reply]:
        reader.feed(chunk)
    endings = diagnose(request, reader.finish())
    assert endings
    assert all(ending.summary for ending in endings if ending.suspect)
    with suppress(InputError):
        whystop.explain(body, reply)
