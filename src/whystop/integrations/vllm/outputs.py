"""Reads the `RequestOutput`s of one prompt: a single one, or a stream of deltas or of running totals."""

from typing import Any

from whystop import formats
from whystop.formats import Reader, Server
from whystop.formats.choice import TEXT
from whystop.formats.reasons import read_reason
from whystop.integrations.transformers.describe import model_name
from whystop.model import Generation, Output, Reply
from whystop.model.fields import fields
from whystop.model.vocabulary import Cause, Source

_DEFAULT_LIMIT = 16
"""`SamplingParams` keeps no trace of whether it was given one, so a limit of 16 is taken as its default."""
_SETTINGS = ("n", "max_tokens", "stop", "stop_token_ids", "ignore_eos", "temperature", "top_p", "seed")


def generates(params: Any) -> bool:
    """Tell whether a request generates. Pooling does not, nor do the single tokens of scoring or beams."""
    return hasattr(params, "max_tokens") and (params.max_tokens != 1 or params.detokenize)


class OutputReader(Reader):
    _prompt_tokens: int | None = None
    _cached_tokens: int | None = None

    aborted_by = Source.SERVER

    def __init__(self, engine: Any, params: Any) -> None:
        config, kind = engine.model_config, params.output_kind.name
        body = {name: getattr(params, name) for name in _SETTINGS}
        body |= {"model": model_name(config.served_model_name), "stream": kind != "FINAL_ONLY"}
        body["structured_outputs"] = fields(params.structured_outputs)
        request = formats.known()["completions"].read_request(body, Server("vllm"), "")
        implicit = request.limit == _DEFAULT_LIMIT
        super().__init__(
            request._replace(
                api="vllm", in_process=True, limit_implicit=implicit, context_size=config.max_model_len
            )
        )
        self._in_deltas, self._has_text = kind == "DELTA", params.detokenize
        self._written: dict[int, int] = {}

    def feed(self, chunk: Any) -> None:
        self._prompt_tokens = len(chunk.prompt_token_ids or ()) or self._prompt_tokens
        self._cached_tokens = chunk.num_cached_tokens or self._cached_tokens
        for output in chunk.outputs:
            choice, text = self._choice(output.index), output.text
            if self._in_deltas:
                choice.tokens = (choice.tokens or 0) + len(output.token_ids)
            else:
                choice.tokens, text = len(output.token_ids), text[self._written.get(output.index, 0) :]
                self._written[output.index] = len(output.text)
            choice.write(TEXT, text)
            if output.finish_reason:
                choice.end(read_reason(output.finish_reason))
                choice.matched(output.stop_reason)
        if chunk.finished:
            self.said_done()

    def aborted(self) -> None:
        """End the unfinished outputs of an aborted request, as the synchronous engine does not."""
        for index in range(self.request.choices):
            if (choice := self._choice(index)).reason is None:
                choice.end(read_reason("abort"))

    def finish(self) -> Reply:
        reply = super().finish()
        counts = [each.tokens for each in reply.generations if each.tokens is not None]
        return reply._replace(
            generations=tuple(map(self._exact, reply.generations)),
            input_tokens=self._prompt_tokens,
            output_tokens=sum(counts) if counts else None,
            cached_tokens=self._cached_tokens,
        )

    def _exact(self, said: Generation) -> Generation:
        claim, context = said.claim, self.request.context_size
        if claim is Cause.END_OF_TURN and said.matched_stop is not None:
            claim = Cause.STOP_SEQUENCE
        # Where the limit and the context ran out together, a higher limit would not have helped.
        elif (
            claim is Cause.MAX_TOKENS
            and context
            and (self._prompt_tokens or 0) + (said.tokens or 0) >= context
        ):
            claim = Cause.CONTEXT_WINDOW
        output = said.output if self._has_text else Output()
        source = self.aborted_by.value if claim is Cause.CANCELLED else None
        return said._replace(claim=claim, source=source, exact=claim is not None, output=output)
