"""The instrumentations that are compared: what to install, and how to turn each on with its call-outs off."""

import importlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

OPENAI = "openai==3.76.1"


@dataclass(frozen=True)
class Rival:
    packages: tuple[str, ...]
    turn_on: Callable
    """Takes the SDK's tracer provider and the span processor inside it."""


def _instrumentor(module):
    return lambda provider, processor: importlib.import_module(module).OpenAIInstrumentor().instrument()


def _logfire(provider, processor):
    import logfire

    # It insists on providers of its own.
    local = logfire.configure(
        local=True, send_to_logfire=False, fleet=False, console=False, additional_span_processors=[processor]
    )
    local.instrument_openai()


def _openlit(provider, processor):
    import openlit
    from openlit._instrumentors import MODULE_NAME_MAP

    # Without a file of prices, it downloads one.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as prices:
        prices.write("{}")
        prices.flush()
        others = [name for name in MODULE_NAME_MAP if name != "openai"]
        openlit.init(pricing_json=prices.name, disabled_instrumentors=others)


def turn_on_whystop(provider, processor):
    import whystop

    whystop.instrument()


RIVALS = {
    "official": Rival(
        ("opentelemetry-instrumentation-genai-openai==1.3b0", OPENAI),
        _instrumentor("opentelemetry.instrumentation.genai.openai"),
    ),
    "openai-v2": Rival(
        (
            "opentelemetry-instrumentation-openai-v2==2.4b0",
            "opentelemetry-util-genai==0.4b0",
            "httpx",
            OPENAI,
        ),
        _instrumentor("opentelemetry.instrumentation.openai_v2"),
    ),
    "openinference": Rival(
        ("openinference-instrumentation-openai==0.1.81", "opentelemetry-instrumentation==0.67b1", OPENAI),
        _instrumentor("openinference.instrumentation.openai"),
    ),
    "logfire": Rival(("logfire==6.2.0", OPENAI), _logfire),
    "traceloop": Rival(
        ("opentelemetry-instrumentation-openai==0.62.4", OPENAI),
        _instrumentor("opentelemetry.instrumentation.openai"),
    ),
    "openlit": Rival(("openlit==1.45.0", "openai==2.54.0"), _openlit),
}


@dataclass(frozen=True)
class VendorRival:
    vendor: str
    packages: str
    instrumentor: str


_OTEL, _INFERENCE = "opentelemetry.instrumentation", "openinference.instrumentation"
# The official instrumentation refuses google-genai 3.
VENDOR_CLIENTS = {"Gemini": "google-genai==2.34.0", "Bedrock": "boto3==1.45.8"}
OF_VENDORS = {
    "official-gemini": VendorRival(
        "Gemini",
        "opentelemetry-instrumentation-google-genai==1.3b0",
        f"{_OTEL}.google_genai.GoogleGenAiSdkInstrumentor",
    ),
    "openinference-gemini": VendorRival(
        "Gemini",
        "openinference-instrumentation-google-genai==1.4.14 opentelemetry-instrumentation==0.67b1",
        f"{_INFERENCE}.google_genai.GoogleGenAIInstrumentor",
    ),
    "traceloop-gemini": VendorRival(
        "Gemini",
        "opentelemetry-instrumentation-google-generativeai==0.62.4",
        f"{_OTEL}.google_generativeai.GoogleGenerativeAiInstrumentor",
    ),
    "official-bedrock": VendorRival(
        "Bedrock", "opentelemetry-instrumentation-botocore==0.66b2", f"{_OTEL}.botocore.BotocoreInstrumentor"
    ),
    "openinference-bedrock": VendorRival(
        "Bedrock",
        "openinference-instrumentation-bedrock==0.1.61 opentelemetry-instrumentation==0.67b1",
        f"{_INFERENCE}.bedrock.BedrockInstrumentor",
    ),
    "traceloop-bedrock": VendorRival(
        "Bedrock", "opentelemetry-instrumentation-bedrock==0.62.4", f"{_OTEL}.bedrock.BedrockInstrumentor"
    ),
}
TURN_ON = {"whystop": turn_on_whystop, **{name: rival.turn_on for name, rival in RIVALS.items()}}
