from tests.export.programs import START, run


def test_forks_while_grpc_is_exporting(receiver):
    program = """
        import os, time
        from whystop.process import background
        background._TICK_SECONDS = 0.002
        generate()
        for _ in range(25):
            time.sleep(0.01)
            if os.fork() == 0:
                generate()
                os._exit(0)
            assert os.wait()[1] == 0
    """
    log = run(START, program, OTEL_METRIC_EXPORT_INTERVAL=2, **receiver.variables("grpc"))
    assert "skipping fork() handlers" not in log
    assert receiver.counts() == {"max_tokens": 26}


def test_a_process_at_the_caps_is_counted_over_grpc(receiver):
    program = """
        long = "模" * 190
        for n in range(2000):
            model, host = f"{n % 100}{long}", f"{n // 100}{long}"
            request = Request("chat", "openai", model, host, limit=n, stops=(long,))
            with whystop.workload(f"{n // 20}{long}"):
                calls.begin(request, Cut(), Layer.CLIENT).settle()
        assert whystop.flush(timeout=100)
    """
    run(START, program, OTEL_TRACES_EXPORTER="none", **receiver.variables("grpc"))
    assert receiver.counts() == {"max_tokens": 2000}
    assert sum(request.ByteSize() for request in receiver.requests["metrics"]) > 2 * 4 * 2**20
