from whystop.scan.loops import WINDOW
from whystop.scan.tail import Tail


def test_it_holds_the_last_characters_and_counts_them_all():
    tail, pieces = Tail(), [f"{number} 🙂 \ud83d " for number in range(WINDOW)]
    for piece in pieces:
        tail.feed(piece)
    text = "".join(pieces)
    assert (tail.read(), tail.chars) == (text[-WINDOW:], len(text))
    tail.shorten(10)
    assert tail.read() == text[-10:]
