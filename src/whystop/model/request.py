from typing import NamedTuple


class Request(NamedTuple):
    """What was asked for. Hashable, so that what follows from it alone is worked out once."""

    api: str
    """The name of its wire format, or of the engine that runs in this process."""
    provider: str
    model: str
    server_address: str | None = None
    server_port: int | None = None
    stream: bool = False
    choices: int = 1
    limit: int | None = None
    """The most tokens that one choice may have."""
    limit_implicit: bool = False
    """The limit is a default, or one that counts the prompt."""
    stops: tuple[str, ...] = ()
    stop_token_ids: tuple[int, ...] = ()
    ignore_eos: bool = False
    eos_missing: bool = False
    wants_json: bool = False
    tool_names: tuple[str, ...] = ()
    """The names of the tools that are sent. A tool without a name has an empty one."""
    tools_needing_arguments: tuple[str, ...] = ()
    logprobs: bool = False
    sampling: tuple[tuple[str, float], ...] = ()
    """Pairs such as ("temperature", 0.7), named as under `gen_ai.request.`."""
    echo: bool = False
    """The reply's text begins with the prompt, so it is neither inspected nor estimated."""
    hidden_choices: bool = False
    """The server makes more choices than it returns (`best_of`), and counts them all."""
    background: bool = False
    warm_up: bool = False
    """It prepares a cache or a connection, and asks for no output."""
    operation: str = "chat"
    """The value of `gen_ai.operation.name`."""
    takes_stops: bool = True
    """False where the API's maker takes none. Others who serve it may."""
    limit_name: str = "max_tokens"
    """What the application calls the limit."""
    in_process: bool = False
    must_call_tool: bool = False
    calls_barred: bool = False
    """Tools are sent, and `tool_choice` lets none be called."""
    strict_schema: bool = False
    """The server is asked to hold the text to a schema."""
    reasons_little: bool = False
    """The request switches reasoning off, or asks for a low effort."""
    stop_patterns: tuple[str, ...] = ()
    """Stops that are regular expressions."""
    infill: bool = False
    """The reply fills a gap in the prompt, or is a later part of one, so it may begin and end anywhere."""
    context_size: int | None = None
    default_limit: int | None = None
    """No limit is sent, and some servers of this API then apply this one."""
    fallback_limits: tuple[tuple[str, int], ...] = ()
    """Models that the server may hand the request to, and their own limits."""

    @property
    def has_tools(self) -> bool:
        return bool(self.tool_names)

    @property
    def continues_prompt(self) -> bool:
        """True if the model continues the raw prompt. Ollama's `generate` puts it into the chat template."""
        return self.operation == "text_completion" and self.api != "ollama"

    def as_later_part(self) -> "Request":
        """The reply continues an earlier one, in which its JSON or its required call may lie."""
        return self._replace(infill=True, wants_json=False, must_call_tool=False)

    @property
    def can_stop(self) -> bool:
        return bool(self.stops or self.stop_token_ids or self.stop_patterns)


def of_transformers(model: str) -> Request:
    """What every call to Transformers has in common, be it live or a saved configuration."""
    return Request(
        "transformers",
        "transformers",
        model,
        operation="text_completion",
        limit_name="max_new_tokens",
        in_process=True,
    )
