"""Makes files of spans: one by one for exact cases, or as seeded, simulated traffic."""

import json
import random
from functools import cache

import whystop
from tests.support.verdicts import diagnose
from whystop.model import Generation, Interruption, Reply, Request
from whystop.model.vocabulary import OUTCOME_OF, Cause
from whystop.report import document
from whystop.report.loading import load
from whystop.sinks.run_file import key_values

START_NS = 1_790_000_000 * 10**9
_ids = random.Random(0)


def span(attributes, second=0.0, **fields):
    end_ns = START_NS + int(second * 1e9)
    return {
        "traceId": f"{_ids.getrandbits(128):032x}",
        "spanId": f"{_ids.getrandbits(64):016x}",
        "name": "chat",
        "startTimeUnixNano": str(end_ns - 10**8),
        "endTimeUnixNano": str(end_ns),
        "attributes": key_values({name: value for name, value in attributes.items() if value is not None}),
        **fields,
    }


def ending(cause="end_of_turn", tokens=10, limit=100, *, findings=(), model="m", workload="default", **more):
    """The attributes of a span of whystop's. In `more`, `__` stands for a dot."""
    outcome = OUTCOME_OF[Cause(cause)].value
    return {
        "gen_ai.request.model": model,
        "whystop.workload": workload,
        "whystop.outcome": outcome,
        "whystop.cause": cause,
        "whystop.suspect": outcome not in ("complete", "pending") or bool(set(findings) - {"low_headroom"}),
        "whystop.token.generated": tokens,
        "whystop.token.limit": limit,
        **{f"whystop.finding.{name}": True for name in findings},
        **{name.replace("__", "."): value for name, value in more.items()},
    }


def line(*spans, scope="whystop", **resource):
    attributes = {"service.name": "shop", **{name.replace("__", "."): v for name, v in resource.items()}}
    batch = {"scope": {"name": scope}, "spans": spans}
    request = {"resourceSpans": [{"resource": {"attributes": key_values(attributes)}, "scopeSpans": [batch]}]}
    return json.dumps(request, separators=(",", ":")) + "\n"


def write(path, *entries):
    """Each entry is a line, or a span's attributes."""
    path.write_text("".join(entry if isinstance(entry, str) else line(span(entry)) for entry in entries))
    return path


def report_of(folder, *entries):
    return document.build(load([str(write(folder / "spans.jsonl", *entries))]))


def causes(report):
    return {entry["cause"]: entry["count"] for entry in report["causes"]}


# Workload: model, limit, median length, stops, call site.
_WORKLOADS = {
    "summarise": ("large-2", 256, 120, None, ("support/digest.py", 48, "digest.summarise")),
    "chat": ("large-2", 1024, 170, ("\nUser:", "###"), ("support/chat.py", 112, "chat.reply")),
    "extract": ("small-1", 128, 52, None, ("support/fields.py", 31, "fields.extract")),
}


@cache
def summary(cause, limit=None, source=None, error_type=None, looped=False):
    """As whystop words it."""
    request = Request("chat", "openai", "m", limit=limit)
    if looped:
        body = {
            "choices": [
                {"message": {"content": "And so it goes on and on. " * 40}, "finish_reason": "length"}
            ]
        }
        return whystop.explain({"model": "m", "messages": [], "max_tokens": limit}, body)[0].summary
    if cause == "max_tokens":
        return diagnose(request, Reply((Generation("length", Cause.MAX_TOKENS),)))[0].summary
    return diagnose(request, Reply((Generation(),)), Interruption(Cause(cause), source, error_type))[
        0
    ].summary


def traffic(count, seed=1, seconds=5400, longer=1.7, longer_from=0.62):
    """Spans of a made-up service, whose summaries grow `longer` at a deploy part of the way through."""
    chance = random.Random(seed)
    for index in range(count):
        workload = chance.choices(list(_WORKLOADS), (4, 4, 2))[0]
        model, limit, median, stops, (path, number, function) = _WORKLOADS[workload]
        progress = (index / count + chance.triangular(0, 1, 0.7)) / 2 if index % 3 else index / count
        deployed = progress >= longer_from
        tokens = round(chance.lognormvariate(0, 0.42) * median * (longer if deployed and limit == 256 else 1))
        cause, findings, more, luck = "end_of_turn", [], {}, chance.random()
        if luck < 0.006:
            cause, tokens = "error", None
        elif luck < 0.08 and stops:
            source = chance.choices(("caller_disconnect", "deadline"), (3, 1))[0]
            cause, tokens, more = (
                "cancelled",
                chance.randint(0, tokens),
                {"whystop.cancellation.source": source},
            )
        elif luck < 0.015:
            cause, tokens, findings = "max_tokens", limit, ["repetition_loop"]
        elif tokens > limit:
            cause, tokens, findings = "max_tokens", limit, ["broken_json"] * (workload == "extract")
        elif stops and luck > 0.7:
            cause, more = "stop_sequence", {"whystop.stop.sequence": stops[0]}
        if cause in ("max_tokens", "cancelled", "error"):
            more["whystop.summary"] = summary(
                cause, limit, more.get("whystop.cancellation.source"), looped="repetition_loop" in findings
            )
            more.update({"code.file.path": path, "code.line.number": number, "code.function.name": function})
        more.update(
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "openai",
                "gen_ai.request.max_tokens": limit,
                "gen_ai.request.temperature": 0.7,
                "gen_ai.request.stop_sequences": stops,
                "gen_ai.response.id": f"chatcmpl-{chance.getrandbits(96):024x}",
                "gen_ai.response.model": model,
                "gen_ai.response.finish_reasons": ("length" if cause == "max_tokens" else "stop",),
                "gen_ai.usage.input_tokens": chance.randint(50, 900),
                "gen_ai.usage.output_tokens": tokens,
                "server.address": "llm.example.com",
                "server.port": 443,
                "whystop.evidence": "reported",
                "whystop.finish_reason": "length" if cause == "max_tokens" else "stop",
                "whystop.retries": 0,
                "whystop.stop.hit": cause == "stop_sequence",
                "whystop.token.remaining": tokens and limit - tokens,
            }
        )
        attributes = ending(cause, tokens, limit, findings=findings, model=model, workload=workload, **more)
        made = span(attributes, progress * seconds, parentSpanId=f"{chance.getrandbits(64):016x}", kind=3)
        yield made, "1.10" if deployed else "1.9"


def traffic_lines(count, **options):
    return [line(made, service__version=version) for made, version in traffic(count, **options)]


def fleet_lines(count, seed=1, hours=6, long_names=False):
    """At 17:00 `digest` gets a new version and a lower limit. `search` fails from 15:00 to 15:30."""
    chance = random.Random(seed)
    features = (
        ("digest", "gpt-4o", {"whystop.workload": "summarise"}, "digest/summary.py", "summary.write"),
        ("digest", "gpt-4o-mini", {"whystop.workload": "titles"}, "digest/titles.py", "titles.suggest"),
        ("chat", "gpt-4o", {"whystop.origin": "POST /chat/{room}"}, "chat/routes.py", "routes.reply"),
        ("search", "gpt-4o-mini", {"whystop.origin": "agent Triage"}, "search/agents.py", "agents.triage"),
    )
    stretch = (lambda name: f"{name}_" + "with_a_very_long_name_" * 5) if long_names else str
    lines = []
    for index in range(count):
        service, model, named, path, function = feature = chance.choices(features, (3, 2, 4, 2))[0]
        second = index / count * hours * 3600
        hour = (START_NS // 10**9 % 86_400 + second) / 3600
        deployed = service == "digest" and hour >= 17
        limit = 200 if deployed and feature is features[0] else 600
        tokens = round(chance.lognormvariate(0, 0.4) * (30 if feature is features[1] else 170))
        cause, findings, more = "end_of_turn", [], {}
        if chance.random() < (0.4 if service == "search" and 15 <= hour < 15.5 else 0.002):
            cause, tokens = "error", None
            more = {
                "error.type": "RateLimitError",
                "whystop.summary": summary(cause, error_type="RateLimitError"),
            }
        elif service == "chat" and chance.random() < 0.05:
            cause, tokens, source = "cancelled", tokens // 2, "caller_disconnect"
            more = {"whystop.cancellation.source": source, "whystop.summary": summary(cause, source=source)}
        elif tokens > limit:
            cause, tokens, more = "max_tokens", limit, {"whystop.summary": summary("max_tokens", limit)}
        elif service == "search" and chance.random() < 0.04:
            findings = ["broken_json"]
            more = {"whystop.summary": "The JSON does not parse; ask for a strict schema."}
        if more:
            more |= {"code.file.path": stretch(path), "code.line.number": 48, "code.function.name": function}
        more |= {"gen_ai.provider.name": "openai", **{key: stretch(name) for key, name in named.items()}}
        if service == "chat":
            more["gen_ai.request.stop_sequences"] = [stretch("\nUser:")]
        made = span(ending(cause, tokens, limit, findings=findings, model=stretch(model), **more), second)
        lines.append(
            line(made, service__name=stretch(service), service__version="2.4" if deployed else "2.3")
        )
    return lines
