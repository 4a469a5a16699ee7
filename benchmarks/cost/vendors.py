"""Added µs for a call with google-genai or boto3, for whystop and one rival. Only the socket is stubbed."""

import gc
import io
import json
import os
import sys
import time
from importlib import import_module

from tests.support import no_call_outs  # noqa: F401

# isort: split
import whystop
from benchmarks.cost import sdk
from benchmarks.cost.rivals import OF_VENDORS
from tests.support import native

ROUNDS, CALLS = 25, 30
TEXT = "So the keeper rings his bell."
URL = "http://127.0.0.1:9"
JSON = {"content-type": "application/json"}


def gemini():
    import httpx
    from google import genai

    body = json.dumps(native.gemini([{"text": TEXT}], "STOP")).encode()
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=body, headers=JSON))
    options = {"base_url": URL, "httpx_client": httpx.Client(transport=transport)}

    def connect():
        client = genai.Client(api_key="key", http_options=options)
        return lambda: client.models.generate_content(
            model="gemini-2.5-flash", contents="Hi", config={"max_output_tokens": 1000}
        )

    return connect


def bedrock():
    import boto3
    import urllib3

    body = json.dumps(native.converse([{"text": TEXT}], "end_turn")).encode()
    urllib3.HTTPConnectionPool.urlopen = lambda *args, **kwargs: urllib3.HTTPResponse(
        io.BytesIO(body), JSON, 200, preload_content=False
    )
    asked = {"modelId": "amazon.nova-micro-v1:0", **native.CONVERSE.asks(1000, [])}

    def connect():
        client = boto3.client("bedrock-runtime", endpoint_url=URL)
        return lambda: client.converse(**asked)

    return connect


def main(name):
    os.environ["WHYSTOP_STANDARD_METRICS"] = "on"
    _, processor, _ = sdk.set_up(keep_spans=True)
    rival = OF_VENDORS[name]
    connect = {"Gemini": gemini, "Bedrock": bedrock}[rival.vendor]()
    module, _, kind = rival.instrumentor.rpartition(".")
    setups = {"plain": None, "rival": getattr(import_module(module), kind)(), "whystop": whystop}
    gc.freeze()
    best = {}
    for _ in range(ROUNDS):
        for who, setup in setups.items():
            if setup:
                setup.instrument()
            call = connect()  # some wrap each client as it is made
            call()
            for _ in range(2):
                processor.spans.clear()
                started = time.process_time()
                for _ in range(CALLS):
                    call()
                best[who] = min(best.get(who, 1e9), (time.process_time() - started) / CALLS * 1e6)
                assert len(processor.spans) == CALLS * bool(setup), (who, len(processor.spans))
            if setup:
                setup.uninstrument()
    print(json.dumps({who: best[who] - best["plain"] for who in ("whystop", "rival")}))


if __name__ == "__main__":
    main(sys.argv[1])
