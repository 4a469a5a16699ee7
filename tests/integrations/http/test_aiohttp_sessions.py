import asyncio
import json
import threading

import aiohttp
import pytest

from tests.integrations.http.posts import post
from tests.support.http_ways import BY_NAME, JSON
from tests.support.native import CHAT, CUT_AT_THE_LIMIT, OLLAMA, facts, root


def test_aiohttp_read_that_timed_out_is_no_ending_if_the_application_reads_on(captured, server):
    script, go_on = OLLAMA.script(True), threading.Event()
    script.steps.insert(1, go_on)

    async def poll(response, _):
        await response.content.readline()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(response.content.readline(), 0.01)
        go_on.set()
        await response.read()

    post(BY_NAME["aiohttp-any"], server, script, use=poll)
    assert facts(captured.span()) == CUT_AT_THE_LIMIT


@pytest.mark.parametrize(("base", "rest"), [("", "/v1/chat/completions"), ("/v1/chat/", "completions")])
def test_aiohttp_session_with_a_base_url(captured, server, base, rest):
    async def main():
        async with aiohttp.ClientSession(root(server) + base) as session:
            await (await session.post(rest, data=json.dumps(CHAT.ask()), headers=JSON)).json()

    server.will_send(CHAT.script(False))
    asyncio.run(main())
    assert facts(captured.span()) == CUT_AT_THE_LIMIT
    assert captured.attributes()["server.port"] == server.server_port
