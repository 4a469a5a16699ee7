"""tiktoken's encodings, used only where they are already on disk.

tiktoken itself downloads, with no timeout, whatever it misses or finds damaged. So it is asked for an
encoding only after its files have been checked here. It has no way to ask what its cache holds, which is why
the names and hashes of those files are repeated below.
"""

import hashlib
import os
import sys
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from whystop.process import background

if TYPE_CHECKING:
    from tiktoken import Encoding

COMMON = ("o200k_base", "cl100k_base")
"""The encodings of OpenAI's current models."""

# Where tiktoken gets each encoding, and the hash that it expects. A test holds this against the library.
_HOST = "https://openaipublic.blob.core.windows.net"
_GPT2 = "gpt-2/encodings/main"
_FILES = {
    "gpt2": {
        f"{_GPT2}/vocab.bpe": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
        f"{_GPT2}/encoder.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
    },
    "r50k_base": {
        "encodings/r50k_base.tiktoken": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930"
    },
    "p50k_base": {
        "encodings/p50k_base.tiktoken": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
    },
    "cl100k_base": {
        "encodings/cl100k_base.tiktoken": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
    },
    "o200k_base": {
        "encodings/o200k_base.tiktoken": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
    },
}
# These add special tokens to a base, and have no files of their own.
_SAME_FILES = {"o200k_harmony": "o200k_base", "p50k_edit": "p50k_base"}
# tiktoken takes quadratic time on a long run of one character, and overflows its stack on a very long one.
_SLICE_CHARS = 2048


class _File(NamedTuple):
    url: str
    sha256: str


def name_for(model: str) -> str | None:
    """The name of a model's encoding, if tiktoken knows the model."""
    from tiktoken.model import encoding_name_for_model

    try:
        return encoding_name_for_model(model.removeprefix("openai/"))
    except KeyError:
        return None


def on_disk() -> list[str]:
    return [name for name in _constructors() if _is_on_disk(name)]


def load(name: str) -> "Encoding | None":
    """Load an encoding if it is on disk or in memory already. This blocks for up to a second."""
    from tiktoken import Encoding, registry

    if name not in registry.ENCODINGS and _is_on_disk(name):
        # Not `get_encoding`: a fork while this thread held its lock would hang the child's own use of it.
        registry.ENCODINGS.setdefault(name, Encoding(**_constructors()[name]()))
    return registry.ENCODINGS.get(name)


class ModelTokens:
    """Counts tokens for one model. It gives None until the encoding is loaded, and where there is none."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._asked = False
        self._encoding: Encoding | None = None

    def __call__(self, text: str) -> int | None:
        encoding = self._encoding
        if encoding is None:
            return None
        starts = range(0, len(text), _SLICE_CHARS)
        return sum([len(encoding.encode_ordinary(text[at : at + _SLICE_CHARS])) for at in starts])

    def load_soon(self) -> None:
        """Load on whystop's own thread, so that no call waits for it."""
        if not self._asked:
            self._asked = True
            background.start()
            background.submit(self.load_now)

    def load_now(self) -> None:
        folder = _folder()
        worth_importing = "tiktoken" in sys.modules or (folder is not None and os.path.isdir(folder))
        if worth_importing and (name := name_for(self._model)):
            self._encoding = load(name)


@lru_cache(maxsize=256)
def counter(model: str, wait: bool = False) -> ModelTokens:
    made = ModelTokens(model)
    if wait:
        made.load_now()
    return made


def _constructors() -> dict[str, Any]:
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS  # type: ignore[import-untyped]

    return dict(ENCODING_CONSTRUCTORS)


def _files(name: str) -> list[_File]:
    files = _FILES.get(_SAME_FILES.get(name, name), {}) if name in _constructors() else {}
    return [_File(f"{_HOST}/{path}", sha256) for path, sha256 in files.items()]


def _folder() -> Path | None:
    default = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR", default))
    return Path(chosen) if chosen else None


def _path(folder: Path, file: _File) -> Path:
    return folder / hashlib.sha1(file.url.encode(), usedforsecurity=False).hexdigest()


def _is_on_disk(name: str) -> bool:
    files = _files(name)
    return bool(files) and all(map(_is_cached, files))


def _is_cached(file: _File) -> bool:
    try:
        folder = _folder()
        content = b"" if folder is None else _path(folder, file).read_bytes()
        return hashlib.sha256(content).hexdigest() == file.sha256
    except OSError:
        return False
