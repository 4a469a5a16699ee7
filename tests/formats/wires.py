import whystop


def ending(wire, reply, **asked):
    (only,) = whystop.explain(wire.ask(isinstance(reply, list), **asked), reply)
    return only
