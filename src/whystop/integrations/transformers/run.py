"""One call to `generate`: the settings in force as they become known, and then its rows."""

from typing import TYPE_CHECKING, Any

from whystop.integrations.errors import interruption_of
from whystop.integrations.integration import Args, Kwargs
from whystop.integrations.transformers import criteria, describe, pipelines, text
from whystop.integrations.transformers.foreign import GenerationConfig, Model, Tensor
from whystop.integrations.transformers.rows import Rules
from whystop.integrations.transformers.streamers import Relay
from whystop.integrations.transformers.watch import Decoding, Watch, is_plain_list
from whystop.model import Generation, Interruption, Reply
from whystop.model.vocabulary import Cause, Source
from whystop.process import faults

if TYPE_CHECKING:
    from whystop.runtime.calls import Call

_STREAMER_POSITION = 7
# What looking up a position past the last one raises, on a CPU and on a GPU.
_OUT_OF_RANGE = ("IndexError", "RuntimeError", "AcceleratorError")


class GenerateCall:
    """One call of `generate`. Its lengths count the prompt's ids, as `max_length` does."""

    call: "Call"

    def __init__(self, model: Model, args: Args, kwargs: Kwargs) -> None:
        self.model = model
        self.streamer = args[_STREAMER_POSITION] if len(args) > _STREAMER_POSITION else kwargs.get("streamer")
        self.request = describe.request_for(model, stream=self.streamer is not None)
        self.decoding: Decoding | None = None
        self._pipeline = pipelines.running(model)
        self._tokenizer = text.tokenizer_among(kwargs.get("tokenizer"), self.streamer, self._pipeline)
        self._from_repository = isinstance(kwargs.get("custom_generate"), str)
        self._two_stacks = bool(getattr(getattr(model, "config", None), "is_encoder_decoder", False))
        self._config: Any = None
        self._prompt_length = 0
        self._forced_ends: tuple[int, ...] = ()
        self._end_tokens: frozenset[int] = frozenset()
        self._criteria: Any = ()
        self._trimmed_at: tuple[str, ...] = ()
        self._overrun = 0
        self._watch: Watch | None = None
        self._relay: Relay | None = None
        self._reply: Reply | None = None
        self._note_inputs(args[0] if args else kwargs.get("inputs"), kwargs)

    def _note_inputs(self, inputs: Tensor, kwargs: Kwargs) -> None:
        embeddings = kwargs.get("inputs_embeds")
        main = kwargs.get(str(getattr(self.model, "main_input_name", None)))
        given = (embeddings, inputs, main, kwargs.get("input_ids"))
        first = next((each for each in given if getattr(each, "ndim", 0) > 1), None)
        self._prompts = 1 if first is None else len(first)
        self._input_tokens = None
        if first is not None and (first is embeddings or (first.ndim == 2 and "int" in str(first.dtype))):
            self._input_tokens = describe.input_tokens(first, kwargs.get("attention_mask"))
        # Embeddings fill the context, though they are no part of the rows.
        self._embedded = 0 if embeddings is None or self._two_stacks else embeddings.shape[1]

    def hands_over(self, kwargs: Kwargs) -> bool:
        """Whether a nested `generate` is this same call, passed on by way of `custom_generate`."""
        return self._watch is None and (self._from_repository or kwargs.get("custom_generate") is not None)

    def configure(self, config: GenerationConfig, prompt_length: int, defaulted: bool = False) -> None:
        """Take the settings in force. `defaulted` says that `max_length` is the library's default."""
        self._config, self._prompt_length = config, prompt_length
        if config.max_new_tokens is None:
            # The `max_length` of an encoder-decoder model does not count the prompt.
            implicit = defaulted or not self._two_stacks
        else:
            implicit = self._pipeline is not None and self._pipeline.default_limit == config.max_new_tokens
        if describe.token_ids(config.forced_eos_token_id):
            self._forced_ends = (config.max_length,)
        self._describe(
            choices=config.num_return_sequences or 1,
            limit=self._room_under(config.max_length),
            limit_implicit=implicit,
            stops=describe.stops_of(config.stop_strings),
            sampling=describe.sampling_of(config),
        )

    def watch(self, given: Any) -> Any:
        """The list of criteria to decode with. A list of a kind that we do not know is left as it is."""
        self._watch = None
        if self._config is None or not is_plain_list(given):
            return given
        self._note_criteria(given)
        self._watch = Watch()
        self._criteria = self._watch.over(given)
        return self._criteria

    def decode(self, decoding: Decoding, input_ids: Tensor, kwargs: Kwargs) -> Kwargs:
        """One of the library's loops is about to run. Gives the arguments to replace."""
        self.decoding = decoding
        if decoding is not Decoding.ASSISTED:
            # Until now a nested `generate` was a draft, or token healing. Now it is a criterion's own.
            self.call.subject = id(self)
        config = kwargs.get("generation_config")
        if config is None or "stopping_criteria" not in kwargs:
            return {}
        if self._config is None:
            self.configure(config, input_ids.shape[1])
        self._prompt_length = input_ids.shape[1]
        self._prompts = max(len(input_ids) // max(config.num_beams or 1, self.request.choices), 1)
        self._forced_ends = tuple(
            processor.max_length
            for processor in kwargs.get("logits_processor") or ()
            if type(processor).__name__ == "ForcedEOSTokenLogitsProcessor"
        )
        replaced = {"stopping_criteria": self.watch(kwargs["stopping_criteria"])}
        if self._watch is not None:
            self._watch.decoding = decoding
        if kwargs.get("streamer") is not None:
            self._relay = replaced["streamer"] = Relay(kwargs["streamer"], self.call)
        return replaced

    def _note_criteria(self, given: Any) -> None:
        """The criteria overrule the configuration: the application's own replace those of the same class."""
        lengths = [each.max_length for each in criteria.with_cause(given, Cause.MAX_TOKENS)]
        longest = min([*lengths, *self._forced_ends], default=None)
        by_string = criteria.with_cause(given, Cause.STOP_SEQUENCE)
        self._tokenizer = text.tokenizer_among(self._tokenizer, *map(criteria.tokenizer_of, by_string))
        by_token = criteria.with_cause(given, Cause.END_OF_TURN)
        self._end_tokens = describe.token_ids([each.eos_token_id for each in by_token])
        stops = describe.stops_of([stop for each in by_string for stop in each.stop_strings])
        if of_harness := criteria.of_lm_eval(given):
            tokenizer = self._tokenizer = text.tokenizer_among(self._tokenizer, *of_harness)
            # The harness lists the end token among its stops.
            ends = {text.decode(tokenizer, [token]) for token in self._end_tokens} if tokenizer else set()
            self._trimmed_at = tuple(each.sequence for each in of_harness if each.sequence not in ends)
            stops += self._trimmed_at
            # The harness works out `max_length` from its own setting, for each batch.
            self._describe(limit_name="max_gen_toks", limit_implicit=False)
        as_tokens = self._pipeline and self._pipeline.stop_as_tokens
        self._describe(
            limit=self._room_under(longest),
            limit_implicit=self.request.limit_implicit
            if longest == self._config.max_length
            else not self._two_stacks,
            stops=(*stops, as_tokens) if as_tokens else stops,
            stop_token_ids=tuple(sorted(self._end_tokens)) if as_tokens else (),
            eos_missing=not self._end_tokens,
        )

    def _room_under(self, max_length: int | None) -> int | None:
        return None if max_length is None else max(int(max_length) - self._prompt_length, 0)

    def _describe(self, **known: Any) -> None:
        self.request = self.call.request = self.request._replace(**known)

    def _context_full(self) -> int | None:
        """How many generated tokens fill the model's context."""
        context = describe.context_of(self.model)
        return None if context is None else context - max(self._prompt_length, self._embedded)

    def read(self, result: object) -> None:
        """Read the result, and never raise. The innermost one counts, since a model may reshape it later."""
        if self._reply is not None:
            return
        try:
            generations = self._rows(getattr(result, "sequences", result))
        except Exception:
            faults.report("transformers")
            generations = ()
        counts = [generation.tokens or 0 for generation in generations]
        self._reply = Reply(
            generations or (Generation(),) * self._row_count(),
            input_tokens=self._input_tokens,
            output_tokens=sum(counts) + self._overrun if counts else None,
            overrun_tokens=self._overrun or None,
        )

    def _rows(self, sequences: Tensor) -> tuple[Generation, ...]:
        watch = self._watch
        if watch is None or getattr(sequences, "ndim", None) != 2:
            return ()
        if not watch.lengths and not criteria.show_in_tokens(self._criteria):
            return ()  # the loop may have asked them in a way that we did not see
        ends = watch.ends(sequences, self._prompts)
        if ends is None:
            return ()
        start = self._prompt_length
        rules = Rules(
            self.request,
            self._tokenizer,
            self._end_tokens,
            tuple(length - start for length in self._forced_ends),
            self._context_full(),
            pads=self.decoding is not Decoding.ROWS
            or any(hasattr(criterion, "eos_token_id") for criterion in self._criteria),
        )
        back = min(text.reach(self.request.stops), start)
        generations = []
        for row, end in zip(sequences[:, start - back :].tolist(), ends, strict=True):
            prompt, tokens = row[:back], row[back:]
            if end is None or not 0 < end.length - start <= len(tokens):
                generations.append(rules.unwatched(tokens))
            elif kept := text.tokens_to_stop(self._tokenizer, tokens[: end.length - start], self._trimmed_at):
                self._overrun += end.length - start - kept
                generations.append(
                    rules.ended([], tokens[:kept], kept, [criteria.Meaning(Cause.STOP_SEQUENCE)])
                )
            else:
                fired = [criteria.meaning_of(self._criteria[place]) for place in end.fired]
                generations.append(rules.ended(prompt, tokens, end.length - start, fired))
        return tuple(generations)

    def interruption(self, error: BaseException) -> Interruption:
        """Classify an error, and never raise. It does not read the device, which may now be unusable."""
        interruption = interruption_of(error)
        if not isinstance(error, Exception):
            return interruption
        try:
            if type(error).__name__ == "_GenerationCancelled" and criteria.from_serve(error):
                return Interruption(Cause.CANCELLED, Source.CALLER_DISCONNECT.value)
            if self._relay is not None and self._relay.raised:
                return Interruption(Cause.CANCELLED, Source.CONSUMER_ERROR.value)
            if self._had_no_room(error):
                return interruption._replace(cause=Cause.PROMPT_TOO_LONG)
        except Exception:
            faults.report("transformers")
        return interruption

    def _had_no_room(self, error: Exception) -> bool:
        if self._config is None:
            return False
        if self.request.limit == 0:  # refused outright; `max_new_tokens=0` is no fault of the prompt's
            return isinstance(error, ValueError) and self._config.max_new_tokens is None
        room = self._context_full()
        # The first token past the context can be written, but not fed back.
        at_edge = room is not None and self._watch is not None and self._generated() == max(room + 1, 0)
        return at_edge and type(error).__name__ in _OUT_OF_RANGE

    def _generated(self) -> int:
        lengths = self._watch.lengths if self._watch is not None else ()
        return lengths[-1] - self._prompt_length if lengths else 0

    def _row_count(self) -> int:
        return max(self._prompts * self.request.choices, 1)

    def finish(self) -> Reply:
        if self._reply is not None:
            return self._reply
        # Interrupted. In a batch, only the device knows which rows were still being written.
        rows = self._row_count()
        tokens = self._generated() if rows == 1 and self.decoding is Decoding.ROWS else None
        return Reply(
            (Generation(tokens=tokens),) * rows, input_tokens=self._input_tokens, output_tokens=tokens
        )
