import json
from pathlib import Path

import pytest

from whystop.model.errors import UserError
from whystop.offline.kept import last_words, note_suggested_limit, read_kept

VERSION_1 = Path(__file__).parent / "data" / "kept-1.json"


def test_version_1_opens_and_a_later_one_is_refused_by_name(tmp_path):
    (call,) = read_kept(VERSION_1)
    assert (call.feature.name, call.ending.cause, call.request["max_tokens"]) == (
        "__main__.story",
        "max_tokens",
        5,
    )
    later = tmp_path / "later.json"
    later.write_text(json.dumps({**json.loads(VERSION_1.read_text()), "version": 3}))
    with pytest.raises(UserError, match="newer whystop"):
        read_kept(later)


def test_last_words_begin_at_a_word():
    assert last_words("lighthouse " * 30).startswith("…lighthouse ")
    assert last_words("灯" * 300) == "…" + "灯" * 100


def test_a_file_of_another_kind_gets_a_note_or_is_refused(tmp_path):
    (tmp_path / "00000000-1-00000000.json").write_text("[]")
    assert read_kept(tmp_path, notes := []) == []
    assert [note.count("not a call that whystop has kept") for note in notes] == [1]
    with pytest.raises(UserError, match="not a call that whystop has kept"):
        read_kept(tmp_path)


def test_a_suggested_limit_is_saved_with_the_call(tmp_path):
    (file := tmp_path / "call.json").write_bytes(VERSION_1.read_bytes())
    note_suggested_limit(call := read_kept(file)[0], 120)
    assert read_kept(file) == [call]
    assert call.suggested_limit == 120
