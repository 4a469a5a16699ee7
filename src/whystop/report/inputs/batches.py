"""The lines of batch files, as OpenAI, Mistral, Anthropic, Gemini, Vertex AI and Bedrock lay them out."""

from typing import NamedTuple

from whystop.model.fields import Members, count, fields

_IDS = ("custom_id", "recordId", "key")
_REQUESTS = ("body", "params", "request", "modelInput")
_RESULTS = ("response", "result", "modelOutput", "error", "status")


class BatchEntry(NamedTuple):
    """A request, a result, or both."""

    id: str | None
    request: Members | None
    path: str
    """The request's, where the entry names one."""
    is_result: bool
    reply: Members
    status: int | None
    failure: object
    """An error's body, or the word for a request that was never run."""
    file: str = ""


def entry_of(line: Members) -> BatchEntry | None:
    """Read one line of a batch, or give None for an object of another kind."""
    named = next((line[name] for name in _IDS if name in line), fields(line.get("metadata")).get("key"))
    request = next((line[name] for name in _REQUESTS if isinstance(line.get(name), dict)), None)
    is_result = any(name in line for name in _RESULTS)
    if not (request or is_result) or (named is None and "contents" not in fields(request)):
        return None
    result, response = fields(line.get("result")), fields(line.get("response"))
    wraps_body = "body" in response or "status_code" in response
    reply = (
        result.get("message") or line.get("modelOutput") or (response.get("body") if wraps_body else response)
    )
    failure = result.get("error") or line.get("error") or line.get("status")
    if result.get("type") not in (None, "succeeded", "errored"):
        failure = {"code": result["type"]}
    code = count(fields(failure).get("errorCode") or fields(failure).get("code"))
    if "errorMessage" in fields(failure):  # Bedrock's
        failure = {"message": fields(failure)["errorMessage"]}
    return BatchEntry(
        None if named is None else str(named),
        request,
        "/v1/messages" if "params" in line or result else str(line.get("url") or ""),
        is_result,
        fields(reply),
        count(response.get("status_code")) or (code if code and code >= 400 else None),
        failure or (reply if isinstance(reply, str) else None),
    )
