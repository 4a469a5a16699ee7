import hashlib
import os
from unittest import mock

import pytest

from tests.support.scripted import HANG, Script
from whystop.cli.commands import doctor as doctor_command
from whystop.model.errors import UserError

PLUGIN = """
from tiktoken.load import load_tiktoken_bpe

def small():
    ranks = load_tiktoken_bpe({url!r}, {sha256!r})
    return dict(name="small", pat_str=".", mergeable_ranks=ranks, special_tokens={{}})

ENCODING_CONSTRUCTORS = dict(small=small)
"""
RANKS = b"YQ== 0\n"


@pytest.fixture
def download(server, tmp_path):
    """Fetches, with the real tiktoken, an encoding that a plugin of it has on a loopback server."""
    (tmp_path / "tiktoken_ext").mkdir()
    plugin = PLUGIN.format(url=f"{server.url}/small", sha256=hashlib.sha256(RANKS).hexdigest())
    (tmp_path / "tiktoken_ext" / "small.py").write_text(plugin)
    variables = {"PYTHONPATH": str(tmp_path), "TIKTOKEN_CACHE_DIR": str(tmp_path / "cache")}
    with mock.patch.dict(os.environ, variables):
        yield doctor_command._download


def test_an_encoding_is_downloaded_once(download, server, tmp_path):
    server.will_send(Script([RANKS]))
    download("small", 60), download("small", 60)
    assert ([each.read_bytes() for each in tmp_path.glob("cache/*")], len(server.received)) == ([RANKS], 1)


@pytest.mark.parametrize(
    ("name", "script", "seconds", "cause"),
    [
        ("small", Script([HANG]), 1, "timed out"),
        ("small", Script([b"x", 0.02] * 5000), 1, "timed out"),
        ("small", Script([b"<html>"]), 60, "Hash mismatch"),
        ("small", Script([], 403), 60, "403"),
        ("nonesuch", Script([]), 60, "Unknown encoding nonesuch.$"),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(
    download, server, tmp_path, name, script, seconds, cause
):
    server.default = lambda request: script
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        download(name, seconds)
    assert list(tmp_path.glob("cache/*")) == []
