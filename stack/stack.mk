# The real back ends, built once into the cache. See docs/stack.md.
export STACK_CACHE := $(WHYSTOP_CACHE)/stack
BACK_ENDS := prometheus alertmanager jaeger otelcol

.PHONY: stack incident stack-build test-stack backtest generate

stack: .venv/.dev
	@stack/build.sh $(BACK_ENDS)
	@stack/build.sh jaeger-page || echo "Jaeger will have no web page: that needs micromamba, and conda-forge's build of it."
	@$(BIN)/python -m stack.run $(ARGS)

incident: .venv/.dev
	@$(BIN)/python -m stack.incident

stack-build:
	@stack/build.sh $(BACK_ENDS) jaeger-page replay promtool-2.42 docker-compose \
		kube-apiserver operator-crds grafana-schema grafana-libraries

test-stack: stack-build .venv/.dev
	tests/support/loopback-only $(BIN)/pytest -q $(or $(ARGS),tests/stack)

backtest: .venv/.dev
	@stack/build.sh prometheus replay
	$(BIN)/python -m benchmarks.backtest
	$(BIN)/python -m benchmarks.rule_cost

generate: .venv/.dev
	$(BIN)/python -m stack.generate
