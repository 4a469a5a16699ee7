"""What happens to each service in the rule tests, and which alerts that must raise. It may raise no other.

Every story has five hours of past. `fires` gives the minutes after that through which each alert must fire.
"""

from dataclasses import dataclass, field

from tests.stack.traffic import BUCKETS, Phase, story

PAST, AFTER = 300, 200
usual = Phase(causes={"max_tokens": 0.02})
spike = usual(0, causes={"max_tokens": 0.25}, limit=64)
stopping = Phase(causes={"stop_sequence": 0.6}, stops='["END"]')
wordy = Phase(lengths={40: 0.2, 200: 0.6, 400: 0.2})
rpcs = Phase(rate=600, rpcs_cancelled=0.02)
nothing = Phase(instance=None)
ODD_NAME = 'a "b" \\ & <é> {{c}} 100%s'

SPIKE, CHRONIC = "WhystopTruncationSpike page", "WhystopTruncationChronic ticket"
ANOMALY, RPC = "WhystopStopSequenceAnomaly page", "WhystopRpcCancellationSpike page"
SHIFT, STOPS_CHANGED = "WhystopStopSequenceShift page", "WhystopStopSequenceShift ticket"


@dataclass
class Case:
    about: dict
    """The labels of the alerts that it is about. An empty value stands for no such label."""
    series: dict = field(default_factory=dict)
    fires: dict = field(default_factory=dict)
    over_by: int | None = None


CASES = []


def case(job, *phases, fires=None, over_by=None, **options):
    """The last phase goes on to the end."""
    *first, last = phases
    rest = last(PAST + AFTER + 1 - sum(phase.minutes for phase in first))
    series = story(job, *first, rest, bounds=[4, 16, 64, 256, 1024, BUCKETS[-1]], **options)
    CASES.append(Case({"job": job, **options.get("place", {})}, series, fires or {}, over_by))


def shared(fires=None, over_by=None, **about):
    CASES.append(Case({"job": "", **about}, {}, fires or {}, over_by))


def incident(job, before, during, fires, minutes=40, over_by=90, **options):
    case(job, before(PAST), during(minutes), before, fires=fires, over_by=over_by, **options)


def change(job, before, after, fires=None, **options):
    case(job, before(PAST), after, fires=fires, **options)


# Truncation.
change("shop/three-hours", usual, spike, {SPIKE: (4, AFTER), CHRONIC: (190, AFTER)})
incident("mended", usual, spike, {SPIKE: (4, 40)}, over_by=78)
incident(ODD_NAME, usual(0, model=ODD_NAME), spike(0, model=ODD_NAME), {SPIKE: (4, 40)}, workload=ODD_NAME)
incident("from-zero", Phase(), Phase(causes={"max_tokens": 0.15}), {SPIKE: (13, 40)})
incident("quiet-hours", usual(0, rate=4), spike(0, rate=4), {SPIKE: (25, 90)}, minutes=90, over_by=150)
case("young", nothing(PAST - 210), usual(210), spike, fires={SPIKE: (4, AFTER), CHRONIC: (190, AFTER)})
change("swapped", usual, spike(0, model="next"), {SPIKE: (3, AFTER), CHRONIC: (190, AFTER)})
change("swapped-well", usual, usual(0, model="next-but-fine"))
half = Phase(rate=4, causes={"max_tokens": 0.5})
change("newborn", nothing, half, {SPIKE: (55, AFTER), CHRONIC: (195, AFTER)})
broken = Phase(rate=600, causes={"max_tokens": 1})
case("broken-at-birth", nothing(PAST - 1), Phase(1, rate=600), broken(40), Phase(), fires={SPIKE: (3, 40)})
change("newborn-well", nothing, usual)
incident("user-retries", usual(0, rate=10), usual(0, rate=13, causes={"max_tokens": 0.25}), {}, minutes=10)
incident("lower-limit", usual(0, rate=10), spike(0, rate=10), {SPIKE: (20, 40)})
deployed = usual(0, rate=50, causes={"max_tokens": 0.25}, version="2")
incident("bad-deploy", usual(0, rate=50), deployed, {SPIKE: (7, 40)})
case("rolled-back", usual(PAST), spike(40, model="worse"), usual, fires={SPIKE: (4, 40)}, over_by=100)
case("always-high", Phase(causes={"max_tokens": 0.3}), fires={CHRONIC: (0, AFTER)})
incident("a-few-calls", usual(0, rate=1), usual(0, rate=1, causes={"max_tokens": 1}), {}, minutes=4)
change(
    "small-rise",
    Phase(rate=5000, causes={"max_tokens": 0.001}),
    Phase(rate=5000, causes={"max_tokens": 0.01}),
)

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
case("workers", usual(PAST), *workers, usual(0, instance="b"), fires={SPIKE: (4, 20)})

# Counts that the Collector derived serve a service only if it does not run whystop.
incident("other-language", usual, spike, {SPIKE: (4, 40)}, derived=True)
case("counted-twice", usual)
case("counted-twice", usual(PAST), spike(0, instance="collector"), derived=True)

# A small feature's fault is lost in its service's share, unless its origin is known.
for job, origins in (("small-origin", ("POST /chat", "agent Triage")), ("no-origin", (None, None))):
    fires = {SPIKE: (35, 60)} if origins[0] else {}
    case(job, usual(0, rate=2000, instance="b"), origin=origins[0], fires=fires)
    small = usual(0, rate=10), usual(0, rate=10, causes={"max_tokens": 0.25})
    incident(job, *small, fires, minutes=60, over_by=120, origin=origins[1])
# With an upgrade the origins appear, and have no past. They differ, which is no fault.
for job, fires, after in (
    ("upgraded", {}, usual),
    ("upgraded-badly", {SPIKE: (4, AFTER), CHRONIC: (190, AFTER)}, spike),
):
    case(job, usual(PAST), nothing, fires=fires)
    case(job, nothing(PAST), after(0, instance="b"), origin="POST /chat", fires=fires)
    agent = Phase(rate=20, causes={"stop_sequence": 0.9}, instance="c")
    case(job, agent(PAST), nothing, fires=fires)
    case(job, nothing(PAST), agent(0, instance="d"), origin="agent", fires=fires)
# A busy hour of an origin that has always been cut more is no fault.
previews = Phase(rate=10, causes={"max_tokens": 0.04, "stop_sequence": 0.8}, instance="b")
case("mix", usual, origin="POST /chat")
incident("mix", previews, previews(0, rate=1000), {}, origin="task preview")
# Each of these is too quiet to show its fault soon.
for number in range(12):
    quiet = Phase(rate=1, instance=f"{number}")
    thin = quiet, quiet(0, causes={"max_tokens": 0.2})
    incident("spread-thin", *thin, {SPIKE: (35, 40)}, over_by=170, origin=f"GET /{number}")
incident("named", usual, spike, {SPIKE: (4, 40)}, workload="summaries", origin="task digest")

# One name in two places has two baselines.
case("twin", Phase(causes={"max_tokens": 0.3}), fires={CHRONIC: (0, AFTER)}, place={"environment": "staging"})
incident(
    "twin", usual(0, instance="b"), spike(0, instance="b"), {SPIKE: (4, 40)}, place={"environment": "live"}
)

# Several services at once.
for name in "abc":
    incident(f"fleet-{name}", usual(0, model="shared"), spike(0, model="shared"), {SPIKE: (4, 40)})
for name in "ab":
    for workload in "xy":
        pair = usual(0, model="pair"), spike(0, model="pair")
        incident(f"pair-{name}", *pair, {SPIKE: (4, 40)}, workload=workload)
shared({"WhystopFleetTruncation page": (4, 40)}, 85, gen_ai_request_model="shared")
shared(gen_ai_request_model="pair")
# The quiet ones are over the bar at minute 3, but the model's page must not come after the busy one's.
for name, rate, first in (("busy", 2000, 2), ("quiet-a", 50, 4), ("quiet-b", 50, 4)):
    uneven = usual(0, model="uneven", rate=rate), spike(0, model="uneven", rate=rate)
    incident(f"uneven-{name}", *uneven, {SPIKE: (first, 40)})
shared({"WhystopFleetTruncation page": (2, 40)}, 85, gen_ai_request_model="uneven")

cut = Phase(causes={"stream_cut": 0.3})
incident("provider-cuts", Phase(), cut, {}, server="failing.test")
incident("provider-errs", Phase(), Phase(causes={"error": 0.3}), {}, server="failing.test")
incident("provider-hangs", Phase(), Phase(cancelled={"client_timeout": 0.3}), {}, server="failing.test")
shared({"WhystopProviderFailing page": (5, 40)}, 85, server_address="failing.test")
for name in "ab":
    incident(f"cut-{name}", Phase(), cut, {"WhystopStreamsCut page": (8, 40)}, server="two.test")
shared(server_address="two.test")

# Stops and lengths.
incident("collapsed", wordy, wordy(0, lengths={8: 0.9, 200: 0.1}), {"WhystopOutputCollapse page": (10, 40)})
incident("a-bit-shorter", wordy, wordy(0, lengths={40: 0.6, 200: 0.4}), {})
rare_essays = Phase(lengths={20: 0.9, 4000: 0.1})
incident("no-essays-today", rare_essays, Phase(lengths={20: 1}), {})
incident("stop-surge", stopping(0, causes={"stop_sequence": 0.1}), stopping, {SHIFT: (8, 40)})
change("stop-dropped", stopping, Phase(), {SHIFT: (8, AFTER), STOPS_CHANGED: (15, AFTER)})
incident("stop-drift", stopping, stopping(0, causes={"stop_sequence": 0.5}), {})
nearly_all = stopping(0, causes={"stop_sequence": 0.98})
incident("more-tool-calls", nearly_all, nearly_all(0, causes={"stop_sequence": 0.7, "tool_call": 0.28}), {})
change("stop-changed", stopping, stopping(0, stops='["DONE"]'), {STOPS_CHANGED: (15, AFTER)})
change("limit-changed", stopping, stopping(0, limit=1024))
for finding in ("stop_premature", "stop_missed", "stop_near_miss", "control_token_leak"):
    incident(finding, Phase(), Phase(findings={finding: 0.2}), {ANOMALY: (6, 40)})
steady = Phase(findings={"stop_missed": 0.2, "repetition_loop": 0.1, "low_headroom": 0.05})
case("steady-findings", steady, fires={"WhystopStopSequenceChronic ticket": (0, AFTER)})

# The other rises.
loops = {"WhystopRepetitionLoops page": (7, 40)}
incident("loops", Phase(), Phase(findings={"repetition_loop": 0.2}), loops)
incident("loops-broken", Phase(), Phase(causes={"repetition": 0.2}), {**loops, SPIKE: (5, 40)})
leaving = Phase(cancelled={"caller_disconnect": 0.1})
timing_out = Phase(cancelled={"caller_disconnect": 0.1, "client_timeout": 0.2})
incident("timeouts", leaving, timing_out, {"WhystopCancellationSpike page": (13, 40)})
CASES.append(Case({"job": "timeouts", "whystop_cancellation_source": "caller_disconnect"}))
incident("cut-off-by-a-deploy", leaving, Phase(cancelled={"caller_disconnect": 0.9}), {}, minutes=4)
creeping = [Phase(60, findings={"low_headroom": share / 100}) for share in (6, 7, 8, 9, 9.5, 12)]
case("creeping", *creeping, fires={"WhystopHeadroomLow ticket": (45, AFTER)})

# An edge pages only if it leads to a generation, and on one of its sides.
failing, served = rpcs(0, rpcs_cancelled=0.3), ("SPAN_KIND_SERVER", "gateway")
incident("rpc", rpcs, failing, {"WhystopRpcCancellationSpike ticket": (12, 40)})
to_model = ("SPAN_KIND_CLIENT", "tripled.prod.svc")
incident("rpc-caller", rpcs(0, edge=to_model), failing(0, edge=to_model), {RPC: (12, 40)})
case("shop/rpc-callee", usual(0, instance="b"), fires={RPC: (12, 40)})
incident("shop/rpc-callee", rpcs(0, edge=served), failing(0, edge=served), {RPC: (12, 40)})
to_callee = ("SPAN_KIND_CLIENT", "rpc-callee")
incident("rpc-told-by-callee", rpcs(0, edge=to_callee), failing(0, edge=to_callee), {})
change("rpc-up-250", rpcs, rpcs(0, rpcs_cancelled=0.07))
change("rpc-busier", rpcs, rpcs(0, rate=3000))
incident("rpc-deploy", rpcs, rpcs(0, rpcs_cancelled=0.5), {}, minutes=3)
incident("rpc-few", rpcs(0, rate=2, rpcs_cancelled=0), rpcs(0, rate=2, rpcs_cancelled=1), {}, minutes=10)

# Blind spots.
change("unknown", Phase(), Phase(causes={"unknown": 0.3}), {"WhystopUnknownCauses ticket": (20, AFTER)})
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
