"""Readers of the wire formats. Plain and streamed replies share one; none imports a client library."""

from whystop.vocabulary import Api
from whystop.wire.chat import ChatReader
from whystop.wire.requests import read_request

READERS = {Api.CHAT: ChatReader}
"""`READERS[request.api](request)` has `feed(reply_or_chunk)` and `finish() -> Reply`."""

__all__ = ["READERS", "read_request"]
