"""Child processes: each exports its own counts, however it ends, and none of its parent's."""

import textwrap

import pytest

from tests.support.cancelling import SOURCE, drips
from tests.support.services import started, started_source

WORKERS = """
    import multiprocessing, signal, sys
    from tests.hosts.service import generate

    def work(_=None):
        return generate()

    if __name__ == "__main__":
        generate()
        context = multiprocessing.get_context(sys.argv[1])
        process = context.Process(target=work)
        process.start()
        with context.Pool(2, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            pool.map(work, range(6), 1)
            pool.close()
            pool.join()
        process.join()
        generate()
        sys.exit(process.exitcode)
"""


@pytest.mark.parametrize(
    ("method", "protocol"), [("fork", "grpc"), ("fork", "http/protobuf"), ("spawn", "http/protobuf")]
)
def test_multiprocessing(tmp_path, server, receiver, method, protocol):
    program = tmp_path / "workers.py"
    program.write_text(textwrap.dedent(WORKERS))
    variables = {"OPENAI_BASE_URL": server.url, "PYTHONPATH": ".", **receiver.variables(protocol)}
    with started(program, method, **variables) as process:
        assert process.finish() == 0, process.log
    assert receiver.counts() == {"end_of_turn": 9}
    assert len(receiver.spans()) == 9


def test_a_stream_that_is_open_at_a_fork_belongs_to_the_parent(server, receiver):
    server.default = drips
    source = """
        import os, sys
        from tests.hosts.service import ASK, generate, openai

        stream = openai.OpenAI(api_key="key").chat.completions.create(**ASK, stream=True)
        for leave in (os._exit, sys.exit):
            if os.fork() == 0:
                generate()
                leave(7)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        stream.close()
    """
    with started_source(source, OPENAI_BASE_URL=server.url, **receiver.variables()) as process:
        assert process.finish() == 0, process.log
    assert receiver.counts(SOURCE) == {None: 2, "consumer_closed": 1}
    assert len(receiver.spans()) == 3
