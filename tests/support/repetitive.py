"""Healthy outputs that repeat themselves, as people ask for them: made up, each in three lengths."""

import json
from datetime import date, timedelta

from tests.support.scripted import chunk
from tests.support.texts import characters, in_chinese, prose
from whystop.guards import guard_stream

LENGTHS = (12, 30, 100)


def _rows(row, head=""):
    return lambda count: head + "".join(row(n) + "\n" for n in range(1, count + 1))


def _day(n):
    return date(2024, 1, 1) + timedelta(n - 1)


def _record(n):
    return {"id": n, "name": f"Test User {n}", "role": "viewer", "active": True}


def _song(verse, chorus, closing):
    """Verses with a chorus between them, and the last line sung several times over."""
    return lambda count: "".join(f"{verse(n)}\n\n{chorus}\n\n" for n in range(count // 6)) + closing


_CHORUS = "Row on, row on, the tide is low,\nThe lamps are lit, and home we go,\nRow on."
_BOTTLES = "{0} jars of jam on the shelf, {0} jars of jam.\nTake one down, {1} jars of jam on the shelf.\n"

KINDS = {
    "tables": {
        "Markdown": _rows(
            lambda n: f"| {n} | Product {n} | In stock | $9.99 |", "| # | a | b | c |\n|-|-|-|-|\n"
        ),
        "aligned": _rows(lambda n: f"node-{n:03}    Ready    worker    v1.30.2"),
        "tabs": _rows(lambda n: f"{n}\tWidget {n}\tpending"),
        "HTML": _rows(lambda n: f"<tr><td>{n}</td><td>Not started</td></tr>"),
        "LaTeX": _rows(lambda n: f"Run {n} & passed & 0.50 \\\\"),
        "Chinese": _rows(lambda n: f"｜{n}｜用户{n}｜正常｜北京市朝阳区｜"),
        "a blank form": lambda count: "| Name | Date | Signed |\n|---|---|---|\n" + "|   |   |   |\n" * count,
        "times": _rows(lambda n: f"{n} x 7 = {n * 7}"),
        "times in words": _rows(lambda n: f"{n} times 7 is {n * 7}."),
    },
    "CSV": {
        "users": _rows(lambda n: f"{n},member{n},member{n}@example.org,enabled", "id,name,mail,state\n"),
        "spaces": _rows(lambda n: f"{n}, Sample Product {n}, Home and Garden, in stock"),
        "quoted": _rows(lambda n: f'{n},"Customer {n}","A note about the order."'),
        "sentences": _rows(lambda n: f"{n},This is a sample review of the product.,positive"),
        "two columns": _rows(lambda n: f"{n},This line is here to test the importer."),
        "semicolons": _rows(lambda n: f"{n};Kunde {n};München;aktiv"),
        "dates": _rows(lambda n: f"{_day(n)},open,0,0"),
        "Japanese": _rows(lambda n: f"{n}，テストユーザー{n}，東京都，有効"),
        "Russian": _rows(lambda n: f"{n},Пользователь {n},активен"),
    },
    "logs": {
        "stamped": _rows(lambda n: f"2024-05-01 10:{n // 60:02}:{n % 60:02} INFO The health check passed."),
        "levels": _rows(lambda n: f"INFO Processed batch {n} of 100 without errors"),
        "brackets": _rows(lambda n: f"[{n}] Waiting for the database to accept connections."),
        "ping": _rows(lambda n: f"64 bytes from 10.0.0.1: icmp_seq={n} ttl=64 time=1 ms"),
        "training": _rows(lambda n: f"Epoch {n}/100 - loss: 0.{900 - 5 * n} - done."),
        "retries": _rows(lambda n: f"Attempt {n} failed, trying again in {2 * n} seconds."),
        "a traceback": lambda count: '  File "a.py", line 2, in f\n    return f(n)\n' * min(count, 30),
    },
    "lists": {
        "items": _rows(lambda n: f"{n}. Item {n}"),
        "tasks": _rows(lambda n: f"- [ ] Review chapter {n} and take notes"),
        "a plan": _rows(lambda n: f"Day {n}: Do {10 + n} push-ups and rest for one minute."),
        "a calendar": _rows(lambda n: f"Week {n}: no meetings"),
        "headings": _rows(lambda n: f"## Chapter {n}\n\nTo be written.\n"),
        "files": _rows(lambda n: f"holiday_photo_{n:03}.jpg"),
        "links": _rows(lambda n: f"https://example.org/archive/page/{n}"),
        "answers": _rows(lambda n: f"Question {n}: not answered"),
        "Chinese": lambda count: "".join(f"第{in_chinese(n)}章：待定\n" for n in range(1, min(count, 99))),
        "counting": lambda count: ", ".join(map(str, range(10 * count))),
    },
    "code": {
        "assertions": _rows(lambda n: f"    assert double({n}) == {2 * n}"),
        "SQL": _rows(lambda n: f"INSERT INTO seats VALUES ({n}, 'free');"),
        "shell": _rows(lambda n: f"mkdir week{n}"),
        "cases": _rows(lambda n: f"case {n}: return handle{n}();"),
        "CSS": _rows(lambda n: f".gap-{n} {{ gap: {4 * n}px; }}"),
        "hosts": _rows(lambda n: f"10.0.0.{n} worker{n}.internal"),
        "assembly": lambda count: "start:\n" + "    nop\n" * count,
        "placeholders": lambda count: '<div class="card"></div>\n' * count,
        "turtle": lambda count: "pen.forward(100)\npen.right(30)\n" * min(count, 36),
    },
    "test data": {
        "JSON": lambda count: json.dumps([_record(n) for n in range(count)], indent=2),
        "JSON lines": _rows(lambda n: json.dumps(_record(n))),
        "YAML": _rows(lambda n: f"- name: service-{n}\n  port: {8000 + n}"),
        "messages": _rows(lambda n: f"This is test message number {n}."),
        "tickets": _rows(lambda n: f"Ticket {n}: Customer {n} cannot log in to the portal."),
        "addresses": _rows(lambda n: f"tester{n}@example.org"),
        "subtitles": _rows(lambda n: f"{n}\n00:00:{n % 60:02},000 --> 00:00:{n % 60:02},900\n(music)\n"),
        "zeros": lambda count: json.dumps([[0] * 12] * count),
        "nulls": lambda count: json.dumps([None] * count),
        "a board": lambda count: ". . . . . . . . . . . . . . . . . . .\n" * min(count, 19),
        "labels": lambda count: "negative\n" * min(count, 30),
    },
    "verse": {
        "a chorus": _song(lambda n: prose(120, n), _CHORUS, _CHORUS),
        "a chorus three times": _song(lambda n: prose(120, n), _CHORUS, f"{_CHORUS}\n\n" * 2),
        "a fading line": _song(lambda n: prose(120, n), _CHORUS, "And home we go, and home we go\n" * 8),
        "a long fading line": _song(
            lambda n: prose(120, n), _CHORUS, "Oh, carry me over the water, carry me home tonight\n" * 8
        ),
        "syllables": _song(lambda n: prose(120, n), _CHORUS, "La la la, la la la la\n" * 16),
        "Chinese": _song(lambda n: characters(30, seed=n), "回家吧，回家吧", "月亮照着回家的路\n" * 8),
        "a litany": _rows(lambda n: f"For {prose(30, n)},\nwe give thanks."),
        "counting down": lambda count: "\n".join(_BOTTLES.format(n, n - 1) for n in range(count, 1, -1)),
    },
    "decoration": {
        "joined emoji": lambda count: "Welcome!\n" + "👩‍👩‍👦" * count,
        "flags": lambda count: "Go! " + "🇳🇴" * count,
        "stars": lambda count: "Rated " + "⭐" * count,
        "a box": lambda count: "┌" + "─" * 40 + "┐\n" + ("│" + " " * 40 + "│\n") * min(count, 30),
    },
}

HEALTHY = {
    f"{kind}: {name}, {length}": make(length)
    for kind, makers in KINDS.items()
    for name, make in makers.items()
    for length in LENGTHS
}


def trips_stream_guard(text):
    guarded = guard_stream(chunk(text[at : at + 4]) for at in range(0, len(text), 4))
    list(guarded)
    return guarded.tripped is not None
