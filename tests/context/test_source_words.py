from whystop.context.source_words import of_file


def words(tmp_path, source):
    (tmp_path / "app.py").write_text(source, encoding="utf-8")
    return of_file(str(tmp_path / "app.py"), "app")


def test_comments_are_left_out_but_not_a_string_that_looks_like_one(tmp_path):
    found = words(tmp_path, 'STOP = "### Instruction"  # ask Alice\n')
    assert "Instruction" in found
    assert "Alice" not in found


def test_a_word_after_an_escape_or_with_vowel_signs_is_whole(tmp_path):
    assert {"Guest", "उपयोगकर्ता"} <= words(tmp_path, r'STOPS = ["\nGuest:", "\nउपयोगकर्ता:"]')
