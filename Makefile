# Every target does its own set-up. Downloads and builds are cached outside the checkout.
PYTHON ?= python3
export WHYSTOP_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/whystop
export UV := $(WHYSTOP_CACHE)/uv/bin/uv
export UV_PYTHON_DOWNLOADS := never
BIN := .venv/bin
# uv installs no bytecode, so with this set every process would compile torch afresh.
unexport PYTHONDONTWRITEBYTECODE
# Where the system allows it, the tests run with no network but loopback.
ISOLATED = $(shell tests/support/loopback-only true 2>/dev/null && echo tests/support/loopback-only)

.PHONY: demo demo-transformers test test-quick test-browser test-matrix bench bench-proxy bench-vllm soak fuzz lint format

demo: .venv/.demo
	@$(BIN)/python examples/cause_to_fix.py

demo-transformers: .venv/.demo-transformers
	@$(BIN)/whystop run -- $(BIN)/python examples/transformers_demo.py

# No model, and hardly a process.
QUICK := model formats scan diagnosis offline context report test_docs.py test_layers.py test_seams.py \
	sinks/test_logs.py sinks/test_metrics.py sinks/test_series.py sinks/test_spans.py \
	integrations/test_patcher.py integrations/clients/test_stainless.py

test-quick: .venv/.quick
	$(ISOLATED) $(BIN)/pytest -q --numprocesses=2 -m "not slow" $(addprefix tests/,$(QUICK)) $(ARGS)

test: .venv/.dev
	$(BIN)/python -m tests.support.downloads models tokenizers
	$(ISOLATED) $(BIN)/pytest -q $(ARGS)

test-browser: .venv/.dev
	tests/support/loopback-only $(BIN)/pytest -q tests/browser

test-matrix: | $(UV)
	tests/matrix/run $(ROWS)

bench: .venv/.dev
	$(BIN)/python -m tests.support.downloads tokenizers
	ONLY_SET_UP=1 $(BIN)/python -m benchmarks.cost
	$(ISOLATED) $(BIN)/python -m benchmarks.cost $(ARGS)

NGINX := $(WHYSTOP_CACHE)/nginx/usr/sbin/nginx

bench-proxy: .venv/.quick $(NGINX)
	ONLY_SET_UP=1 tests/matrix/run litellm-proxy
	tests/support/loopback-only $(BIN)/python -m benchmarks.proxy \
		--nginx $(NGINX) --litellm .venv-litellm-proxy/bin/python $(ARGS)

bench-vllm: | $(UV)
	ONLY_SET_UP=1 tests/matrix/run vllm
	tests/support/loopback-only .venv-vllm/bin/python -m benchmarks.vllm_engine $(ARGS)

# It is only unpacked, since installing Debian's package would start a server.
$(NGINX):
	mkdir -p $(WHYSTOP_CACHE)/nginx
	cd $(WHYSTOP_CACHE)/nginx && apt-get download nginx && dpkg --extract nginx_*.deb .

soak: .venv/.dev
	@stack/build.sh otelcol
	$(ISOLATED) $(BIN)/python -m benchmarks.soak $(ARGS)

fuzz: .venv/.fuzz
	for target in $(or $(TARGETS),event_streams replies report_input); do \
		$(BIN)/python -m tests.fuzz.$$target -max_total_time=$(or $(FUZZ_SECONDS),600) || exit; done

lint: .venv/.quick
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.quick
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

-include stack/stack.mk

# uv links packages from one cache, so torch is downloaded once however many environments use it.
$(UV):
	@$(PYTHON) -m venv $(WHYSTOP_CACHE)/uv
	@$(WHYSTOP_CACHE)/uv/bin/pip install --quiet --disable-pip-version-check uv

$(BIN)/python: | $(UV)
	@$(UV) venv --quiet --python $(PYTHON) .venv

.venv/.quick .venv/.dev .venv/.fuzz .venv/.demo .venv/.demo-transformers: .venv/.%: pyproject.toml src/whystop.pth | $(BIN)/python
	@echo "Installing the group $* into .venv"
	@$(UV) pip install --quiet --python $(BIN)/python --editable . --group $*
	@touch $@
