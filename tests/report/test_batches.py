"""Batch files, as the vendors' documents lay them out."""

import gzip
import json

import pytest

from tests.support.native import gemini
from tests.support.programs import run_whystop
from tests.support.replies import message
from tests.support.scripted import completion
from whystop.cli.main import main

TOO_LONG = {"error": {"code": "context_length_exceeded", "message": "Too long."}}


def of_openai(custom_id, body=None, status=200, error=None):
    response = body and {"status_code": status, "request_id": "r", "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": error}


@pytest.fixture
def report(tmp_path, capsys):
    def report(*files, status=0):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(files))]
        for path, entries in zip(paths, files, strict=True):
            text = entries if isinstance(entries, str) else "\r\n".join(map(json.dumps, entries))
            path.write_text(text, encoding="utf-8-sig")
        assert main(["report", *map(str, paths), "--json"]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return report


def causes(report):
    return {entry["cause"]: entry["count"] for entry in report["causes"]}


def test_openais_results_errors_and_requests(report):
    body = {"model": "m", "messages": [], "max_tokens": 50, "stop": ["END"]}
    requests = [{"custom_id": each, "url": "/v1/chat/completions", "body": body} for each in "abcde"]
    results = [of_openai("b", completion("It was", "length", 50)), of_openai("a", completion())]
    errors = [of_openai("c", TOO_LONG, 400), of_openai("d", error={"code": "batch_expired"})]
    joined = report(results, errors, requests)
    assert causes(joined) == {"max_tokens": 1, "end_or_stop": 1, "prompt_too_long": 1, "error": 1}
    assert joined["resend"] == ["b", "c", "d", "e"]
    alone = report(results)
    assert (causes(alone), alone["resend"]) == ({"max_tokens": 1, "end_of_turn": 1}, ["b"])
    assert "give the file of its results" in report(requests, status=2)


def test_anthropics(report):
    outcomes = {
        "whole": {"type": "succeeded", "message": message()},
        "cut": {
            "type": "succeeded",
            "message": message(reason="max_tokens") | {"usage": {"output_tokens": 50}},
        },
        "failed": {"type": "errored", "error": {"type": "error", "error": {"type": "overloaded_error"}}},
        "late": {"type": "expired"},
        "dropped": {"type": "canceled"},
    }
    params = {"model": "claude", "max_tokens": 50, "messages": []}
    requests = json.dumps(
        {"requests": [{"custom_id": name, "params": params} for name in outcomes]}, indent=2
    )
    made = report([{"custom_id": name, "result": result} for name, result in outcomes.items()], requests)
    assert causes(made) == {"end_of_turn": 1, "max_tokens": 1, "error": 2, "cancelled": 1}
    assert (made["resend"], made["groups"][0]["model"]) == (["cut", "failed", "late", "dropped"], "claude")


def test_geminis_and_vertex_ais(report):
    asked = {"contents": [{"parts": [{"text": "Hi"}]}], "generationConfig": {"maxOutputTokens": 3}}
    cut, whole = (
        gemini([{"text": "It was."}], reason, tokens) for reason, tokens in (("MAX_TOKENS", 3), ("STOP", 2))
    )
    results = [
        {"key": "a", "response": cut},
        {"key": "b", "response": whole},
        {"key": "c", "error": {"code": 500}},
    ]
    made = report(results, [{"key": each, "request": asked} for each in "abc"])
    assert (causes(made), made["resend"]) == ({"max_tokens": 1, "end_of_turn": 1, "error": 1}, ["a", "c"])
    made = report([{"status": "", "request": asked, "response": whole}, {"status": "Bad", "request": asked}])
    assert (causes(made), made["resend"]) == ({"end_of_turn": 1, "error": 1}, ["number 2"])


def test_bedrocks_and_mistrals(report):
    asked = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 50, "messages": [{"role": "user"}]}
    cut = message(reason="max_tokens") | {"usage": {"output_tokens": 50}}
    failed = {"errorCode": 400, "errorMessage": "Input is too long for requested model."}
    made = report(
        [
            {"recordId": "a", "modelInput": asked, "modelOutput": cut},
            {"recordId": "b", "modelInput": asked, "error": failed},
        ]
    )
    assert (causes(made), made["wasted_tokens"]) == ({"max_tokens": 1, "prompt_too_long": 1}, 50)
    body = {"max_tokens": 50, "messages": [{"role": "user"}]}
    made = report([of_openai("0", completion("It was", "length", 50))], [{"custom_id": "0", "body": body}])
    assert (made["groups"][0]["model"], made["groups"][0]["limits"]) == (
        "served-model",
        [{"limit": 50, "count": 1}],
    )


def test_gzipped_piped_or_as_an_array(tmp_path, report):
    results = [of_openai("a", completion()), of_openai("b", completion("It was", "length", 50))]
    (zipped := tmp_path / "results.gz").write_bytes(
        gzip.compress("\n".join(map(json.dumps, results)).encode())
    )
    assert report(json.dumps(results, indent=2))["resend"] == ["b"]
    for path, piped in ((zipped, None), ("-", json.dumps(results))):
        assert json.loads(run_whystop("report", path, "--json", stdin=piped).stdout)["resend"] == ["b"]


def test_what_cannot_be_read_gets_a_note(report):
    miscounted = completion() | {"usage": {"completion_tokens": "many"}}
    good = json.dumps(of_openai("b", miscounted))
    body = {"model": "m", "messages": [], "max_tokens": "50"}
    made = report(
        f'{{"custom_id": "a", "resp\n{good}\n',
        [{"custom_id": "b", "url": "/v1/chat/completions", "body": body}],
    )
    assert made["generations"] == 1
    assert [
        any(words in note for note in made["notes"])
        for words in ("line 1;", "count of tokens", "limit is no")
    ] == [True] * 3


def test_results_that_are_no_generations_are_left_out(report):
    others = [
        {"id": "modr-1", "results": [{"flagged": False}]},
        {"created": 1, "data": [{}]},
        {"object": "list", "data": []},
    ]
    made = report([*(of_openai(str(n), body) for n, body in enumerate(others)), of_openai("a", completion())])
    assert (causes(made), made["resend"]) == ({"end_of_turn": 1}, [])
    assert "no generations, such as embeddings, moderations or images, left out: 3." in made["notes"][-1]


def test_two_batches_may_share_an_id_and_a_second_try_mends_the_first(report):
    def asked(limit):
        return [
            {"custom_id": "a", "url": "/v1/chat/completions", "body": {"model": "m", "max_tokens": limit}}
        ]

    cut, whole = [of_openai("a", completion("It was", "length", 50))], [of_openai("a", completion())]
    made = report(cut, whole, asked(50), asked(900))
    assert (causes(made), made["resend"]) == ({"max_tokens": 1, "end_of_turn": 1}, ["a"])
    assert report(cut, whole)["resend"] == ["a"]
    assert report(cut, whole, asked(50))["resend"] == []


def asking(limit, ids):
    body = {"model": "m", "messages": [], "max_tokens": limit}
    return [{"custom_id": each, "url": "/v1/chat/completions", "body": body} for each in ids]


@pytest.mark.parametrize("limits", [(20, 500), (500, 20)])
def test_batches_with_the_same_ids_are_joined_by_their_counts(report, limits):
    cut = [of_openai(each, completion("It was", "length", 20)) for each in "ab"]
    whole = [of_openai(each, completion(tokens=100)) for each in "ab"]
    joined = report(cut, whole, *(asking(limit, "ab") for limit in limits))
    assert (causes(joined), joined["suspect"]) == ({"max_tokens": 2, "end_of_turn": 2}, 2)


def test_no_rule_passes_a_batch_that_lacks_results(tmp_path, capsys):
    lines = [*asking(500, "ab"), of_openai("a", completion())]
    (path := tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert main(["report", str(path), "--fail-on", "suspect"]) == 2
    assert "1 of the batch's requests have no result" in capsys.readouterr().err
