"""Turns the arguments of a client's `create` or `parse` into the body that the client would send."""

from collections.abc import Collection, Iterator, Mapping

from whystop.formats.requests import STRICT_JSON
from whystop.model.fields import Members, fields
from whystop.offline.documents import as_json, as_text

_LEFT_OUT = ("NotGiven", "Omit")
# The arguments of `parse` that take a class, and the member that each becomes.
_FORMATS: dict[str, Members] = {
    "response_format": {"response_format": STRICT_JSON},
    "text_format": {"text": {"format": STRICT_JSON}},
    "output_format": {"output_format": STRICT_JSON},
}


def as_sent(arguments: Members) -> dict[str, object]:
    """Turn a client's arguments into the body that it sends. One that is JSON already is unchanged."""
    extra = arguments.get("extra_body")
    given = {**arguments, **extra} if isinstance(extra, Mapping) else arguments
    if "modelId" in given and isinstance(sent := given.get("body"), (str, bytes)):  # boto3's `invoke_model`
        given = {"model": given["modelId"], **fields(as_json("request", as_text("request", sent)))}
    body = {name: _plain(value) for name, value in given.items() if type(value).__name__ not in _LEFT_OUT}
    for name, members in _FORMATS.items():
        if not isinstance(body.get(name), (dict, list, str, int, float, type(None))):
            del body[name]
            body |= members
    return body


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterator):
        return [{}]  # the caller has yet to send it, so it is not read; that it is there still counts
    if isinstance(value, Collection) and not isinstance(value, (str, bytes, type)):
        return list(value)
    return value
