"""Readers of the wire formats. Plain and streamed replies share one; none imports a client library."""

from whystop.vocabulary import Api
from whystop.wire.chat import ChatReader
from whystop.wire.errors import read_error
from whystop.wire.messages import MessagesReader
from whystop.wire.reader import Reader
from whystop.wire.requests import read_request
from whystop.wire.responses import ResponsesReader

READERS: dict[Api, type[Reader]] = {
    Api.CHAT: ChatReader,
    Api.COMPLETIONS: ChatReader,
    Api.RESPONSES: ResponsesReader,
    Api.MESSAGES: MessagesReader,
}

__all__ = ["READERS", "Reader", "read_error", "read_request"]
