"""An HTTP proxy that observes the generations of programs in any language. It needs the extra `proxy`.

Each caller's connection has one connection to the upstream, and the reply's bytes cross as they are, framing
included. A copy is parsed beside them. So a cut, a reset, a keep-alive and a websocket need no imitating, and
no fault in the reading can change the traffic.
"""
