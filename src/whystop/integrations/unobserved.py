"""Ways to generate that whystop does not observe. A program that uses one is told so."""

from functools import partial
from typing import NamedTuple

from whystop.integrations.integration import Integration, Patch, before
from whystop.process import faults

_IN_PROCESS = "what it generates in this process is not observed"
_SERVED = f"{_IN_PROCESS}; calls to its server are"


class UnobservedLibrary(NamedTuple):
    name: str
    """That of its distribution."""
    module: str
    consequence: str


LIBRARIES = (
    UnobservedLibrary("sglang", "sglang", _SERVED),
    UnobservedLibrary("mlx-lm", "mlx_lm", _SERVED),
    UnobservedLibrary("tensorrt-llm", "tensorrt_llm", _SERVED),
    UnobservedLibrary("gpt4all", "gpt4all", _IN_PROCESS),
    UnobservedLibrary("onnxruntime-genai", "onnxruntime_genai", _IN_PROCESS),
    UnobservedLibrary(
        "xai-sdk", "xai_sdk", "its gRPC calls are not observed; xAI's API through the openai client is"
    ),
    *(
        UnobservedLibrary(name, module, "its gRPC calls are not observed; those of google-genai are")
        for name, module in (
            ("google-generativeai", "google.generativeai"),
            ("google-cloud-aiplatform", "vertexai.generative_models"),
        )
    ),
)

# These modules load with the rest of their library, so only connecting shows that one is in use.
_WEBSOCKETS = (
    ("OpenAI's Live API", "openai.resources.live.live", ("Live", "AsyncLive")),
    ("Gemini's Live API", "google.genai.live", ("AsyncLive",)),
)


def _connects(api: str, *args: object, **kwargs: object) -> None:
    faults.report_unobserved(f"the program uses {api} over a websocket, which is not observed")


WEBSOCKETS = Integration(
    "websockets",
    "websockets",
    tuple(
        Patch(module, f"{owner}.connect", before(partial(_connects, api), "request"), optional=True)
        for api, module, owners in _WEBSOCKETS
        for owner in owners
    ),
)
INTEGRATIONS = (
    WEBSOCKETS,
    *(
        Integration(
            name,
            module,
            (),
            on_import=partial(faults.report_unobserved, f"the program imports {module}, and {consequence}"),
        )
        for name, module, consequence in LIBRARIES
    ),
)
