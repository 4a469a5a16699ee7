"""What happens to each service in the rule tests, and which alerts that must raise. It may raise no other,
except those that follow one of these, and that Alertmanager therefore inhibits.

Every story has five hours of past. `fires` gives the minutes after that through which each alert must fire.
"""

from dataclasses import dataclass, field

from tests.stack.traffic import BUCKETS, Phase, key, story

PAST, AFTER = 300, 200
usual = Phase(causes={"max_tokens": 0.02})
spike = usual(0, causes={"max_tokens": 0.25}, limit=64)
stopping = Phase(causes={"stop_sequence": 0.6}, stops='["END"]')
wordy = Phase(lengths={40: 0.2, 200: 0.6, 400: 0.2})
rpcs = Phase(rate=600, rpcs_cancelled=0.02)
nothing = Phase(instance=None)
ODD_NAME = 'a "b" \\ & <é> {{c}} 100%s $(it\'s)'

SPIKE, CHRONIC = "WhystopTruncationSpike page", "WhystopTruncationChronic ticket"
ANOMALY, FAILING = "WhystopStopSequenceAnomaly page", "WhystopCallsFailing page"
SHIFT, STOPS_CHANGED = "WhystopStopSequenceShift page", "WhystopStopSequenceShift ticket"
LASTING, HARM = "WhystopBadEndingsChronic ticket", "WhystopBadEndingsRising page"
PROVIDER, CANCELLED = "WhystopProviderFailing page", "WhystopCancellationSpike page"
RISING, RPC = "WhystopBadEndingsRising ticket", "WhystopRpcCancellationSpike ticket"


@dataclass
class Case:
    about: dict
    """The labels of the alerts that it is about. An empty value stands for no such label."""
    series: dict = field(default_factory=dict)
    fires: dict = field(default_factory=dict)
    over_by: int | None = None
    since: int = -PAST
    """Firings that ended before this minute are left out."""


CASES = []


def case(job, *phases, fires=None, over_by=None, since=-PAST, **options):
    """The last phase goes on to the end."""
    *first, last = phases
    rest = last(PAST + AFTER + 1 - sum(phase.minutes for phase in first))
    series = story(job, *first, rest, bounds=BUCKETS[-1:], **options)
    CASES.append(Case({"job": job, **options.get("place", {})}, series, fires or {}, over_by, since))


def shared(fires=None, over_by=None, **about):
    CASES.append(Case({"job": "", **about}, {}, fires or {}, over_by))


def incident(job, before, during, fires, minutes=40, over_by=90, **options):
    case(job, before(PAST), during(minutes), before, fires=fires, over_by=over_by, **options)


def change(job, before, after, fires=None, **options):
    case(job, before(PAST), after, fires=fires, **options)


def cut(share, rate=100, **changes):
    return Phase(rate=rate, causes={"max_tokens": share}, **changes)


def lasting(first):
    return {SPIKE: (first, AFTER), CHRONIC: (AFTER, AFTER)}


# Truncation. The rules of the replay see a minute's counts at once: a real page is up to two minutes later.
change("shop/three-hours", usual, spike, lasting(5))
incident("mended", usual, spike, {SPIKE: (5, 40)}, over_by=65)
incident(ODD_NAME, usual(0, model=ODD_NAME), spike(0, model=ODD_NAME), {SPIKE: (5, 40)}, workload=ODD_NAME)
incident("one-to-twenty", cut(0.01, 300), cut(0.2, 300), {SPIKE: (6, 40)})
incident("from-zero", cut(0, 40), cut(0.3, 40), {SPIKE: (5, 40)})
change("newborn", nothing, cut(0.7, 40), lasting(5))
change("newborn-well", nothing, cut(0.3), {CHRONIC: (AFTER, AFTER)})
incident("quiet-hours", usual(0, rate=4), cut(0.25, 4), {SPIKE: (25, 90)}, minutes=90, over_by=130)
change("swapped", usual, spike(0, model="next"), lasting(5))
change("swapped-well", usual, usual(0, model="next-but-fine"))
incident("lower-limit", usual(0, rate=10), cut(0.5, 10, limit=64), {SPIKE: (6, 40)})
case("rolled-back", usual(PAST), spike(40, model="worse"), usual, fires={SPIKE: (5, 40)}, over_by=65)
incident("less-traffic", usual(0, rate=300), cut(0.6, 5), {SPIKE: (30, 40)})
case("always-high", cut(0.3), fires={CHRONIC: (0, AFTER)})
incident("high-and-worse", cut(0.3), cut(0.75), {SPIKE: (7, 40), CHRONIC: (0, AFTER)}, over_by=None)
again = usual(60), spike(120), usual(PAST - 180), spike(40), usual
case("ships-again", usual(0), *again, fires={SPIKE: (6, 40), CHRONIC: (0, 0)}, since=0)
case("small-rise", cut(0.01)(PAST - 30), cut(0.1), fires={RISING: (40, 70), CHRONIC: (AFTER, AFTER)})
change("tiny-rise", cut(0.001, 5000), cut(0.01, 5000))
hourly = [phase for _ in range(4) for phase in (cut(1, 10)(3), cut(0, 0)(57))][:-1]
case("hourly-job", *[cut(0, 10)(3), cut(0, 0)(57)] * 5, *hourly, cut(0, 0), fires=lasting(62))
case("canary", usual(0, rate=190), fires={SPIKE: (6, 40)}, over_by=65)
case("canary", nothing(PAST), cut(1, 10, version="2", instance="b")(40), nothing, fires={SPIKE: (6, 40)})
case("renamed", cut(0.01)(PAST), nothing, origin="shop.old", fires=lasting(5))
case("renamed", nothing(PAST), cut(0.3, version="2", instance="b"), origin="shop.new", fires=lasting(5))

# Calls that fail, and replies that are of no use.
down = Phase(causes={"error": 1})
incident("outage", usual, down, {FAILING: (5, 40)})
incident("rate-limited", usual, Phase(causes={"error": 0.4}, error="429"), {FAILING: (5, 40)})
case(
    "two-hours-old",
    nothing(PAST - 120),
    usual(120),
    down,
    fires={FAILING: (5, AFTER), LASTING: (AFTER, AFTER)},
)
change("slow-outage", usual(0, rate=0.25), down(0, rate=0.25), {FAILING: (85, AFTER)})
case(
    "retired-model",
    usual(0, rate=1000, instance="b"),
    origin="POST /chat",
    fires={FAILING: (20, AFTER), LASTING: (AFTER, AFTER)},
)
small = usual(0, rate=2, model="old"), down(0, rate=2, model="old")
change("retired-model", *small, {FAILING: (20, AFTER), LASTING: (AFTER, AFTER)}, origin="GET /title")
for cause in ("content_filter", "refusal", "prompt_too_long"):
    incident(cause, usual, Phase(causes={cause: 0.5}), {"WhystopCallsRejected page": (5, 40)})
for finding in ("broken_json", "tool_call_missing"):
    incident(finding, usual, Phase(findings={finding: 0.5}), {"WhystopOutputUnusable page": (7, 40)})

deploys = [usual(10, version=f"{number}") for number in range(1, 12)]
ended = down(40, version="12"), usual(0, version="13")
case("deploys-often", usual(PAST - 110), *deploys, *ended, fires={FAILING: (5, 40)}, over_by=70)

# Too short, or too few, to wake anyone.
incident("provider-blip", usual(0, rate=1000), down(0, rate=1000), {}, minutes=3)
incident("blip-over-four-minutes", usual, down, {}, minutes=4)
for rate in (1, 3, 10):
    for calls, minutes in ((30, 10), (40, 4), (40, 15)):
        retrying = cut((calls / minutes + 0.02 * rate) / (rate + calls / minutes), rate + calls / minutes)
        incident(f"retries-{rate}-{calls}-{minutes}", usual(0, rate=rate), retrying, {}, minutes=minutes)
incident("a-few-calls", usual(0, rate=1), cut(1, 1), {}, minutes=4)

# Nothing is wrong with these.
busy = wordy(
    0, causes={"max_tokens": 0.02, "stop_sequence": 0.3, "stream_cut": 0.01}, cancelled={"deadline": 0.02}
)
change("tripled", busy, busy(0, rate=300))
change("idle", busy, busy(0, rate=0))
case("restarted", busy(PAST), nothing(3), busy(0, instance="b"))
case("restarted-in-place", busy(PAST), busy(1, reset=True), busy)
deploying = [busy(3, instance=name, cancelled={"shutdown": 0.3}) for name in "bcde"]
case("rolling-deploy", busy(PAST), *deploying, busy(0, instance="f", version="2"))
case("scrape-gap", busy(PAST), busy(10, scraped=False), busy)
case("batch-job", nothing(100), busy(30), nothing(200), busy(30, instance="b"), nothing)
case("long-gap", busy(PAST), busy(18, scraped=False), busy)

# Each worker lives for one minute, so its first scrape is also its last count.
workers = [spike(1, instance=f"w{minute}") for minute in range(20)]
case("workers", usual(PAST), *workers, usual(0, instance="b"), fires={SPIKE: (5, 20)})

# Counts that the Collector derived serve a service only if it does not run whystop.
incident("other-language", usual, spike, {SPIKE: (5, 40)}, derived=True)
case("counted-twice", usual)
case("counted-twice", usual(PAST), spike(0, instance="collector"), derived=True)

# Mimir adds no `_total`.
incident("mimir", usual, spike, {SPIKE: (5, 40)})
CASES[-1].series = {
    tuple((name, value.removesuffix("_total")) for name, value in labels): values
    for labels, values in CASES[-1].series.items()
}

# A small feature's fault is lost in its service's share, unless its origin is known.
for job, origins in (("small-origin", ("POST /chat", "agent Triage")), ("no-origin", (None, None))):
    fires = {SPIKE: (22, 60)} if origins[0] else {}
    case(job, usual(0, rate=2000, instance="b"), origin=origins[0], fires=fires)
    incident(job, usual(0, rate=10), cut(0.25, 10), fires, minutes=60, over_by=120, origin=origins[1])
# With an upgrade the origins appear, and have no baseline. They differ, which is no fault.
for job, fires, after in (("upgraded", {}, usual), ("upgraded-badly", lasting(5), spike)):
    case(job, usual(PAST), nothing, fires=fires)
    case(job, nothing(PAST), after(0, instance="b"), origin="POST /chat", fires=fires)
    agent = Phase(rate=20, causes={"stop_sequence": 0.9}, instance="c")
    case(job, agent(PAST), nothing, fires=fires)
    case(job, nothing(PAST), agent(0, instance="d"), origin="agent", fires=fires)
# A busy hour of an origin that has always been cut more is no fault.
previews = Phase(rate=10, causes={"max_tokens": 0.2, "stop_sequence": 0.7}, instance="b")
case("mix", usual, origin="POST /chat", fires={CHRONIC: (0, AFTER)})
incident("mix", previews, previews(0, rate=1000), {CHRONIC: (0, AFTER)}, over_by=None, origin="task preview")
# Each of these is too quiet to show its fault soon.
for number in range(12):
    quiet = Phase(rate=1, instance=f"{number}")
    thin = quiet, quiet(0, causes={"error": 1})
    incident("spread-thin", *thin, {FAILING: (5, 40)}, over_by=None, origin=f"GET /{number}")
incident("named", usual, spike, {SPIKE: (5, 40)}, workload="summaries", origin="task digest")

# One name in several places has a baseline in each, and pages only in production.
case("twin", cut(0.3), fires={CHRONIC: (0, AFTER)}, place={"environment": "test"})
for place, alert in (("live", SPIKE), ("devon", SPIKE), ("Staging-EU", "WhystopTruncationSpike ticket")):
    phases = usual(0, instance=place), spike(0, instance=place)
    incident("twin", *phases, {alert: (5, 40)}, place={"environment": place})

# Several services at once.
for name in "abc":
    incident(f"fleet-{name}", usual(0, model="shared"), spike(0, model="shared"), {})
for name in "ab":
    for workload in "xy":
        pair = usual(0, model="pair"), spike(0, model="pair")
        incident(f"pair-{name}", *pair, {SPIKE: (5, 40)}, workload=workload)
shared({"WhystopFleetTruncation page": (5, 40)}, 85, gen_ai_request_model="shared")
shared(gen_ai_request_model="pair")
# The model's page must not come after the busy service's.
for name, rate in (("busy", 2000), ("quiet-a", 20), ("quiet-b", 20)):
    uneven = usual(0, model="uneven", rate=rate), cut(0.4, rate, model="uneven")
    incident(f"uneven-{name}", *uneven, {})
shared({"WhystopFleetTruncation page": (4, 40)}, 85, gen_ai_request_model="uneven")

broken = Phase(causes={"stream_cut": 0.3})
incident("provider-cuts", Phase(), broken, {}, server="failing.test")
incident("provider-errs", Phase(), Phase(causes={"error": 0.3}), {}, server="failing.test")
incident("provider-hangs", Phase(), Phase(cancelled={"client_timeout": 0.3}), {}, server="failing.test")
shared({"WhystopProviderFailing page": (5, 40)}, 85, server_address="failing.test")
for name in "ab":
    incident(f"cut-{name}", Phase(), broken, {"WhystopStreamsCut page": (5, 40)}, server="two.test")
shared(server_address="two.test")

# One fault is one page, of whatever kind.
for model, fault in (
    ("refuses", Phase(causes={"refusal": 0.4})),
    ("breaks-json", Phase(findings={"broken_json": 0.4})),
):
    for number, rate in enumerate((300, 100, 100, 30, 10)):
        incident(f"{model}-{number}", Phase(rate=rate, model=model), fault(0, rate=rate, model=model), {})
    shared({PROVIDER: (5, 40)}, 100, gen_ai_request_model=model)
for team in "abcd":
    incident(f"region-{team}", usual, down(0, error="503"), {}, server=f"{team}.east.cloud.test")
shared({PROVIDER: (5, 40)}, 85, server_address="*.east.cloud.test")
for job, (errors, cuts) in {"a": (0.4, 0.2), "b": (0.4, 0.2), "c": (0.2, 0.2), "d": (0.12, 0.12)}.items():
    overloaded = Phase(
        causes={"error": errors, "stream_cut": cuts}, cancelled={"deadline": 0.12}, model="overloaded"
    )
    incident(f"overloaded-{job}", usual(0, model="overloaded"), overloaded, {}, server="overloaded.test")
shared({PROVIDER: (5, 40)}, 85, server_address="overloaded.test")
shared(gen_ai_request_model="overloaded")
hung = Phase(cancelled={"client_timeout": 0.4, "caller_disconnect": 0.5})
for number in range(6):
    incident(f"hung-{number}", usual, hung, {}, server="hangs.test")
shared({PROVIDER: (6, 40)}, 85, server_address="hangs.test")
for rate, fires in ((100, {FAILING: (7, 40)}), (5, {HARM: (23, 40)})):
    mixed = Phase(rate=rate, causes={"error": 0.2, "stream_cut": 0.2}, cancelled={"client_timeout": 0.2})
    incident(f"three-kinds-{rate}", usual(0, rate=rate), mixed, fires)
hanging, worse = Phase(cancelled={"deadline": 0.5}), Phase(causes={"error": 0.3}, cancelled={"deadline": 0.5})
case("errors-follow", usual(PAST), hanging(10), worse(30), usual, fires={CANCELLED: (5, 40)}, over_by=70)
later = spike(60), spike(30, causes={"max_tokens": 0.25, "error": 0.5}), usual
case("a-second-fault", usual(PAST), *later, fires={SPIKE: (5, 90), FAILING: (65, 90)}, over_by=120)
for number, rate in enumerate((200, 100, 20, 3, 1)):
    phases = usual(0, rate=rate, instance=f"{number}"), down(0, rate=rate, instance=f"{number}")
    incident("every-route", *phases, {FAILING: (5, 40)}, over_by=70, origin=f"GET /{number}")
CASES.append(Case({"job": "every-route", "whystop_origin": ""}, fires={FAILING: (5, 40)}))
CASES += [Case({"job": "every-route", "whystop_origin": f"GET /{number}"}) for number in range(5)]

# A page names its route, so that a silence for it leaves the others in sight.
broken_for_long = {FAILING: (5, AFTER), LASTING: (AFTER, AFTER)}
change("two-routes", usual, down, broken_for_long, origin="GET /silenced")
CASES[-1].about["whystop_origin"] = "GET /silenced"
second = usual(PAST + 100, instance="b"), down(30, instance="b"), usual(0, instance="b")
case("two-routes", *second, fires={FAILING: (105, 130)}, origin="GET /other")
CASES[-1].about["whystop_origin"] = "GET /other"

# It does not page again once it is over.
for rate in (300, 100, 30, 10, 5, 3):
    incident(f"recovers-{rate}", usual(0, rate=rate), down(0, rate=rate), {}, server="recovers.test")
shared({PROVIDER: (5, 40)}, 95, server_address="recovers.test")
case("switched-off", usual(PAST), down(30), usual(0, rate=0), fires={FAILING: (5, 30)}, over_by=60)
case("new-and-off", nothing(PAST), down(30), usual(0, rate=0), fires={FAILING: (5, 30)}, over_by=60)
bursts = [usual(20), usual(40, rate=0)] * 5 + [down(20), usual(40, rate=0)] * 2
case("fails-in-bursts", *bursts, usual, fires={FAILING: (5, 120)}, over_by=150)

# A lasting fault is never silent, and harm adds up.
for job, fault in (
    ("errors", Phase(causes={"error": 0.35})),
    ("json", Phase(findings={"broken_json": 0.35})),
):
    change(f"newborn-{job}", nothing, fault, {LASTING: (190, AFTER)})
sum_of_four = Phase(
    causes={"error": 0.12, "stream_cut": 0.12},
    cancelled={"client_timeout": 0.12},
    findings={"broken_json": 0.12},
)
incident("adds-up", usual, sum_of_four, {HARM: (9, 40)})
overlapping = {f"{name} after max_tokens": 0.12 for name in ("broken_json", "repetition_loop", "stop_missed")}
incident("counts-once", usual, cut(0.12, findings=overlapping), {}, minutes=15)

# Needless pages.
raised = usual(0, limit=1024)
case("unrelated-limit", usual(PAST), raised(10), down(3, limit=1024), raised)
for meant in (
    "refusal",
    "error",
    "stream_cut",
    "deadline",
    "caller_disconnect",
    "consumer_closed",
    "unknown",
):
    change(f"expects-{meant}", usual, Phase(expected={meant: 0.9}))

# Behind a gateway, each caller is a service. One that counts its own calls is not counted again.
for number in range(10):
    fires = {SPIKE: (5, 40)} if number == 0 else {}
    incident("gateway", usual, cut(1) if fires else usual, {}, caller=f"caller-{number}")
    CASES.append(Case({"job": f"caller-{number}"}, fires=fires, over_by=65))
for name in "abc":
    incident("second-gateway", usual, down, {}, caller=f"relayed-{name}", server="behind.test")
    CASES.append(Case({"job": f"relayed-{name}"}))
shared({PROVIDER: (5, 40)}, 85, server_address="behind.test")
incident("third-gateway", usual, down, {}, caller="seen-twice")
incident("shop/seen-twice", usual, down, {FAILING: (5, 40)})
CASES.append(Case({"job": "seen-twice"}))
incident("third-gateway", usual, spike, {}, caller="traced")
incident("shop/traced", usual, spike, {}, derived=True)
CASES.append(Case({"job": "traced"}, fires={SPIKE: (5, 40)}))
incident("sidecar", usual, spike, {SPIKE: (5, 40)}, caller="sidecar")

# Stops and lengths.
terse = wordy(0, lengths={8: 0.9, 200: 0.1})
collapse = {"WhystopOutputCollapse page": (13, 40)}
incident("new-stop", wordy, terse(0, stops='["."]'), collapse | {STOPS_CHANGED: (15, 40)}, over_by=None)
incident("new-model", wordy, terse(0, model="small"), collapse)
incident("moved-alias", wordy(0, served="m-01"), terse(0, served="m-02"), collapse)
for number, rate in enumerate((300, 100, 100, 30)):
    before, after = (each(0, rate=rate, model="updated") for each in (wordy, terse))
    incident(f"updated-{number}", before(0, served="m-01"), after(0, served="m-02"), {})
    before, after = (each(0, rate=rate, model="runs-on", stops='["END"]') for each in (stopping, Phase()))
    incident(f"runs-on-{number}", before, after, {})
shared({PROVIDER: (13, 40)}, 100, gen_ai_request_model="updated")
shared({PROVIDER: (13, 40)}, 100, gen_ai_request_model="runs-on")
for name in "abc":
    incident(f"rolled-back-{name}", wordy(0, model="sound"), terse(0, model="curt"), {}, origin="POST /a")
    CASES[-1].about["whystop_origin"] = "POST /a"
    busy, own_fault = wordy(0, rate=300, model="sound", instance="b"), name == "a"
    after = terse(0, rate=300, model="another", instance="b") if own_fault else busy
    fires = {"WhystopOutputCollapse page": (35, AFTER)} if own_fault else {}
    case(f"rolled-back-{name}", busy(PAST + 20), after, fires=fires, origin="POST /b")
    CASES[-1].about["whystop_origin"] = "POST /b"
    cut_and_unstopped = cut(0.5, model="both", stops='["END"]')
    incident(f"cut-and-shifted-{name}", stopping(0, model="both"), cut_and_unstopped, {})
shared({PROVIDER: (13, 40)}, 100, gen_ai_request_model="curt")
shared(gen_ai_request_model="sound")
shared({"WhystopFleetTruncation page": (5, 40)}, 85, gen_ai_request_model="both")
change("just-shorter", wordy, terse, {"WhystopOutputCollapse ticket": (45, AFTER)})
incident("a-bit-shorter", wordy, wordy(0, lengths={40: 0.6, 200: 0.4}, model="small"), {})
incident("stop-surge", stopping(0, causes={"stop_sequence": 0.1}), stopping, {SHIFT: (12, 40)})
change("stop-dropped", stopping, Phase(), {SHIFT: (12, AFTER), STOPS_CHANGED: (15, 100)})
incident("stop-drift", stopping, stopping(0, causes={"stop_sequence": 0.5}), {})
nearly_all = stopping(0, causes={"stop_sequence": 0.98})
incident("more-tool-calls", nearly_all, nearly_all(0, causes={"stop_sequence": 0.7, "tool_call": 0.28}), {})
change("stop-changed", stopping, stopping(0, stops='["DONE"]'), {STOPS_CHANGED: (15, 100)})
change("limit-changed", stopping, stopping(0, limit=1024))
for finding in ("stop_premature", "stop_missed", "stop_near_miss", "control_token_leak"):
    incident(finding, Phase(), Phase(findings={finding: 0.2}), {ANOMALY: (7, 40)})
steady = Phase(findings={"stop_missed": 0.2, "repetition_loop": 0.1, "low_headroom": 0.05})
case("steady-findings", steady, fires={"WhystopStopSequenceChronic ticket": (0, AFTER), LASTING: (0, AFTER)})

# The other rises.
incident("loops", Phase(), Phase(findings={"repetition_loop": 0.2}), {"WhystopRepetitionLoops page": (8, 40)})
leaving = Phase(cancelled={"caller_disconnect": 0.1})
left = {LASTING: (0, AFTER)}
timing_out = Phase(cancelled={"caller_disconnect": 0.1, "client_timeout": 0.2})
incident("timeouts", leaving, timing_out, {CANCELLED: (7, 40)} | left, over_by=None)
CASES.append(Case({"job": "timeouts", "signal": "cancelled"}, fires=left))
gone = Phase(cancelled={"caller_disconnect": 0.9})
incident("callers-leave", leaving, gone, {CANCELLED: (7, 40)} | left, over_by=None)
incident("cut-off-by-a-deploy", leaving, gone(0, version="2"), left, minutes=4, over_by=None)
closing = Phase(cancelled={"consumer_closed": 0.6})
change("closes-streams", Phase(), closing, {"WhystopCancellationSpike ticket": (30, 100)})
creeping = [Phase(50, findings={"low_headroom": share / 100}) for share in (6, 7, 8, 9, 12, 12)]
case("creeping", *creeping, fires={"WhystopHeadroomLow ticket": (0, AFTER)})

change("rpc", rpcs, rpcs(0, rpcs_cancelled=0.3), {RPC: (35, 100)})
change("rpc-busier", rpcs, rpcs(0, rate=3000))
incident("rpc-deploy", rpcs, rpcs(0, rpcs_cancelled=0.5), {}, minutes=3)
incident("rpc-few", rpcs(0, rate=2, rpcs_cancelled=0), rpcs(0, rate=2, rpcs_cancelled=1), {}, minutes=10)

# Blind spots.
change("unknown", Phase(), Phase(causes={"unknown": 0.3}), {"WhystopUnknownCauses ticket": (35, 100)})
case("always-unknown", Phase(causes={"unknown": 0.3}))
change("silent", usual, nothing, {"WhystopTelemetryStopped ticket": (25, AFTER)})
change("faulty", usual, usual(0, faults=2), {"WhystopInternalErrors ticket": (12, AFTER)})
incident("one-fault", usual, usual(0, faults=1), {}, minutes=1)


def collector(instance, job, fires, **metrics):
    """Each metric has one value before, one for `minutes`, and the first again."""
    series = {
        (("__name__", name), ("instance", instance), ("job", job)): [fine] * PAST
        + [bad] * minutes
        + [fine] * (AFTER + 1 - minutes)
        for name, (fine, bad, minutes) in metrics.items()
    }
    CASES.append(Case({"instance": instance}, series, fires))


collector("down", "whystop", {"WhystopCollectorDown page": (16, 39)}, up=(1, 0, 40))
collector("blink", "whystop", {}, up=(1, 0, 10))
for name, size, fires in (("full", 80, {"WhystopCollectorBacklog ticket": (11, 39)}), ("busy", 20, {})):
    queue = {"otelcol_exporter_queue_size": (0, size, 40), "otelcol_exporter_queue_capacity": (100, 100, 40)}
    collector(name, "whystop-collector", fires, **queue)

failures = key(
    "prometheus_rule_evaluation_failures_total", rule_group="rules/detection.yaml;whystop.detection"
)
failing_rule = {failures: [0] * PAST + list(range(AFTER + 1))}
CASES.append(
    Case(
        {"rule_group": dict(failures)["rule_group"]}, failing_rule, {"WhystopRulesFailing page": (27, AFTER)}
    )
)
