"""Reads one response of OpenAI's Realtime API, whose events are close to those of the Responses API."""

from whystop.formats.choice import Choice
from whystop.formats.reasons import Reason
from whystop.formats.responses import RESPONSES, ResponsesReader
from whystop.model.fields import Members, fields
from whystop.model.vocabulary import Cause

_TEXT_DELTAS = (
    "response.output_audio_transcript.delta",
    "response.audio_transcript.delta",
    "response.text.delta",
)


class RealtimeReader(ResponsesReader):
    _user_spoke = False

    def feed(self, chunk: object) -> None:
        event = fields(chunk)
        name = event.get("type")
        self._user_spoke |= name == "input_audio_buffer.speech_started"
        self._choice(0).other_output |= str(name).endswith("audio.delta")
        if name in _TEXT_DELTAS:
            event = {"type": "response.output_text.delta", "delta": event.get("delta")}
        super().feed(event)

    def _read_response(self, choice: Choice, response: Members) -> None:
        details = fields(response.get("status_details"))
        super()._read_response(
            choice, {**response, "incomplete_details": details, "error": details.get("error")}
        )
        reason = details.get("reason")
        # A user who interrupts is no fault, whether the server or the application then cancels the reply.
        if reason == "turn_detected" or (reason == "client_cancelled" and self._user_spoke):
            choice.reason = Reason("turn_detected", Cause.PAUSED)


REALTIME = RESPONSES._replace(reader=RealtimeReader)
