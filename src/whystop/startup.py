"""Imported by `whystop.pth` as the interpreter starts, when `WHYSTOP_ENABLED` is set.

Every process that inherits the variable runs this, and most never generate. So it imports almost nothing,
and turns whystop on only when the program first imports a library that whystop patches.
"""

import os
import sys

from whystop.process import at_exit  # noqa: F401

TYPE_CHECKING = False  # importing `typing` would cost more than all of this module
if TYPE_CHECKING:
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# The packages that `integrations/` waits for, without the standard library's. A test keeps the two equal.
LIBRARIES = {
    "agents",
    "aiohttp",
    "anthropic",
    "anyio",
    "cohere",
    "django",
    "dspy",
    "flask",
    "google.genai",
    "google.generativeai",
    "gpt4all",
    "groq",
    "grpc",
    "httpx",
    "httpx2",
    "inspect_ai",
    "litellm",
    "llama_cpp",
    "lm15",
    "lm_eval",
    "mistralai",
    "mlx_lm",
    "ollama",
    "onnxruntime_genai",
    "openai",
    "pydantic_ai",
    "sglang",
    "starlette",
    "tensorrt_llm",
    "transformers",
    "urllib3",
    "uvicorn",
    "vertexai",
    "vllm",
    "websockets",
    "xai_sdk",
}


class _LibraryFinder:
    """Waits for a patched library. It is never removed, which could make another thread skip a finder."""

    waiting = True

    def find_spec(self, name: str, *args: object) -> "ModuleSpec | None":
        if not self.waiting or name not in LIBRARIES:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: ModuleSpec | None = getattr(finder, "find_spec", lambda *args: None)(name, *args)
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _ActivatingLoader(spec.loader, self)  # type: ignore[assignment, arg-type]
                return spec
        return None


class _ActivatingLoader:
    """Turns whystop on as a library is loaded.

    Finders run under the global import lock, where more imports can deadlock. Loaders do not.
    """

    _is_on = False

    def __init__(self, loader: "Loader", finder: _LibraryFinder) -> None:
        self._loader, self._finder = loader, finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: "ModuleSpec") -> "ModuleType | None":
        """The library is not in `sys.modules` yet, so nothing tries to patch it while it is half loaded."""
        self._finder.waiting = False
        self._is_on = _activate()
        return self._loader.create_module(spec)

    def exec_module(self, module: "ModuleType") -> None:
        if module.__spec__ is not None and module.__spec__.loader is self:  # type: ignore[comparison-overlap]
            module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if self._is_on:  # this import began before wrapt's hooks were there to see it
            from wrapt import notify_module_loaded

            notify_module_loaded(module)


def _activate() -> bool:
    from whystop.activation import activate_if_enabled

    return activate_if_enabled()


if os.environ.get("WHYSTOP_ENABLED", "").strip().lower() not in ("", "0", "false", "no", "off"):
    try:
        # Tells `whystop run` that whystop is installed where the program runs, even if no call follows.
        os.utime(os.environ["WHYSTOP_RUN_FILE"])
    except (KeyError, OSError):
        pass
    if LIBRARIES.isdisjoint(sys.modules):
        sys.meta_path.insert(0, _LibraryFinder())
    else:  # an earlier `.pth` file has imported one
        _activate()
