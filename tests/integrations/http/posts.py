from tests.support.native import OLLAMA, root


def post(way, server, script, wire=OLLAMA, stream=True, **options):
    server.will_send(script)
    return way.run(root(server) + wire.paths[stream], wire.ask(stream), **options)


def unfinished(then):
    script = OLLAMA.script(True)
    script.steps[2:] = then
    return script


def ending(captured):
    attributes = captured.attributes()
    assert sum(captured.counts().values()) == 1
    return attributes["whystop.cause"], attributes.get("whystop.cancellation.source")
