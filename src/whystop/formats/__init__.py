"""Readers of the wire formats. Plain and streamed replies share one; none imports a client library."""

from whystop.formats.chat import ChatReader
from whystop.formats.errors import read_error
from whystop.formats.messages import MessagesReader
from whystop.formats.reader import Reader
from whystop.formats.requests import read_request
from whystop.formats.responses import ResponsesReader
from whystop.model.vocabulary import Api

READERS: dict[Api, type[Reader]] = {
    Api.CHAT: ChatReader,
    Api.COMPLETIONS: ChatReader,
    Api.RESPONSES: ResponsesReader,
    Api.MESSAGES: MessagesReader,
}

__all__ = ["READERS", "Reader", "read_error", "read_request"]
