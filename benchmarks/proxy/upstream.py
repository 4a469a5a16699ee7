"""A server that costs little. The prompt says how many chunks to send, and how many seconds apart."""

import asyncio
import json
import re
import ssl
import sys
from contextlib import closing, suppress

import uvloop

from tests.proxy.wire import CHUNKED, DONE, framed
from tests.support.scripted import chunk, sse, usage

WORDS = [f" {a}{b}{c}" for a in "bcdfghlmnp" for b in "aeiou" for c in "dglmnprstx"]
_PIECES = [framed(event) for event in sse(*map(chunk, WORDS), done=False).steps]
_END = framed(sse(chunk(".", "stop", usage=usage(len(WORDS)))).steps[0], DONE, b"")


async def _answer(reader, writer):
    with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
        while head := await reader.readuntil(b"\r\n\r\n"):
            body = json.loads(
                await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", head)[1]))
            )
            chunks, pause = body["messages"][-1]["content"].split()
            writer.write(CHUNKED + _PIECES[0])
            for piece in _PIECES[1 : int(chunks)]:
                if float(pause):
                    await asyncio.sleep(float(pause))
                writer.write(piece)
            writer.write(_END)


async def _main(port, secure_port, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    secure = await asyncio.start_server(_answer, "127.0.0.1", secure_port, ssl=context, backlog=2048)
    plain = await asyncio.start_server(_answer, "127.0.0.1", port, backlog=2048)
    await asyncio.gather(secure.serve_forever(), plain.serve_forever())


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
