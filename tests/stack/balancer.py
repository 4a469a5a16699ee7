"""A balancer for OTLP over HTTP, with no affinity."""

import queue
import random
import threading
import time
from urllib.request import Request

from stack.ports import direct
from tests.support.scripted import Script, ScriptedServer


class Balancer(ScriptedServer):
    """Passes each request on `late` seconds after it came, to one of the `targets` that takes it."""

    def __init__(self, targets, late=0):
        super().__init__(self._accept)
        self.address = self.url.removesuffix("/v1")
        self.targets = list(targets)
        self.passing = threading.Lock()
        self._late = late
        self._waiting = queue.SimpleQueue()
        self._choose = random.Random(1).choice
        threading.Thread(target=self._pass_on, daemon=True).start()

    def _accept(self, request):
        self._waiting.put((time.monotonic() + self._late, request))
        return Script([], content_type="application/x-protobuf")

    def _pass_on(self):
        while not self.closing.is_set():
            due, request = self._waiting.get()
            self.closing.wait(due - time.monotonic())
            while not self._send(request) and not self.closing.wait(0.1):
                pass

    def _send(self, request):
        headers = {"Content-Type": request.headers["content-type"]}
        with self.passing:
            try:
                direct.open(Request(self._choose(self.targets) + request.path, request.body, headers)).close()
            except OSError:
                return False
        return True
