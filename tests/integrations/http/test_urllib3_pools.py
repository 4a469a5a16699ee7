import threading

import pytest
import requests
import urllib3

import whystop
from tests.integrations.http.posts import ending, unfinished
from tests.support.captured import eventually
from tests.support.native import OLLAMA, root
from tests.support.scripted import HANG, whole


def test_cancel_wakes_a_thread_that_reads_with_requests(captured, server):
    server.will_send(unfinished([HANG]))
    response = requests.post(root(server) + "/api/chat", json=OLLAMA.ask(True), stream=True)
    lines = []

    def read():
        with pytest.raises(requests.RequestException):
            lines.extend(response.iter_lines())

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    eventually(lambda: len(lines) == 2)
    whystop.cancel(response, source="breaker")
    reader.join()
    assert ending(captured) == ("cancelled", "breaker")


def test_retries_inside_urllib3_are_one_call(captured, server):
    server.will_send(whole({}, 503), whole({}, 503), OLLAMA.script(False))
    with requests.Session() as session:
        retries = urllib3.Retry(2, status_forcelist=[503], allowed_methods=None)
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))
        session.post(root(server) + "/api/chat", json=OLLAMA.ask())
    assert captured.counts() == {"max_tokens": 1}
    assert captured.attributes()["whystop.retries"] == 2


def test_behind_a_proxy_the_server_is_the_one_asked_for(captured, server):
    server.will_send(OLLAMA.script(False))
    requests.post("http://localhost:1/api/chat", json=OLLAMA.ask(), proxies={"http": root(server)})
    assert (captured.attributes()["server.address"], captured.attributes()["server.port"]) == ("localhost", 1)
