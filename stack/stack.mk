# The real back ends, built once into the cache. See docs/stack.md.
export STACK_CACHE := $(WHYSTOP_CACHE)/stack
BACK_ENDS := prometheus alertmanager jaeger otelcol

.PHONY: stack stack-build test-stack backtest generate

stack: .venv/.dev
	@stack/build.sh $(BACK_ENDS)
	@$(BIN)/python -m stack.run $(ARGS)

stack-build:
	@stack/build.sh $(BACK_ENDS) replay promtool-2.42 docker-compose grafana-schema

test-stack: stack-build .venv/.dev
	$(BIN)/pytest -q $(or $(ARGS),tests/stack)

backtest: .venv/.dev
	@stack/build.sh prometheus replay
	$(BIN)/python -m tests.benchmarks.backtest
	$(BIN)/python -m tests.benchmarks.rule_cost

generate: .venv/.dev
	$(BIN)/python -m stack.generate
