"""The real openai client, talking to a scripted websocket. It does not import whystop."""

import asyncio
import inspect
import json
import threading
from contextlib import suppress

import openai
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


async def done(result):
    return await result if inspect.isawaitable(result) else result


def talk(is_async, api, sent, script, drop=False):
    """Sends `sent`, and gives the events that the application hears before it closes the connection."""

    def answer(socket):
        for _ in sent:
            socket.recv()
        for event in script:
            socket.send(json.dumps(event))
        with suppress(ConnectionClosed):
            socket.close(1011) if drop else socket.recv()

    async def main(url):
        options = {"model": "voice"} if api == "realtime" else {}
        client = (openai.AsyncOpenAI if is_async else openai.OpenAI)(api_key="k", websocket_base_url=url)
        connection = await done(getattr(client, api).connect(**options).enter())
        heard = []
        for event in sent:
            await done(connection.send(event))
        with suppress(ConnectionClosed):
            while drop or len(heard) < len(script):
                heard.append((await done(connection.recv())).type)
        await done(connection.close())
        return heard

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        heard = asyncio.run(main(f"ws://127.0.0.1:{server.socket.getsockname()[1]}"))
    assert heard == [event["type"] for event in script]
