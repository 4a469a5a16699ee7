"""The wire formats that the openai and anthropic clients speak."""

from enum import Enum

from whystop import formats
from whystop.formats import Server


class Api(str, Enum):
    __str__ = str.__str__

    CHAT = "chat"
    COMPLETIONS = "completions"
    RESPONSES = "responses"
    MESSAGES = "messages"


def read_request(api, body, provider="openai", address=None):
    return formats.known()[api].read_request(body, Server(provider, address), "")


def reader_for(request, *arguments, **options):
    return formats.known()[request.api].reader(request, *arguments, **options)
