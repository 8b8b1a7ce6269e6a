PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
TOOLS := .venv/.tools

# Measurements run on the package as a wheel installs it, with its hot path compiled.
COMPILED := build/compiled$(FLOWBRAKE_OPT_LEVEL)
AS_SHIPPED := PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$(COMPILED):$(CURDIR)" $(BIN)/python

# Many tests wait for a broker or a browser, so it takes four processes to keep two cores busy.
SIDE_BY_SIDE := --dist loadfile --no-loadscope-reorder
OF_THE_ENGINE := $(addprefix tests/,processors state simulation formats streams/embedded streams/kafka streams/test_batching.py flowbrake/cli/test_run.py flowbrake/simulator flowbrake/test_eventfile.py flowbrake/test_backtest.py examples/test_scenarios.py docs/test_pages.py)

.PHONY: help run demo test test-compiled lint format bench judge chaos seeds clean

help: ## List what can be done
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

run: $(RUNTIME) ## Run three rules that form a loop, and see which guard ends it
	@$(BIN)/flowbrake simulate examples/three-rule-loop.yaml

demo: $(RUNTIME) ## Open the console on a live workspace that needs mending
	@$(BIN)/python examples/demo.py $(ARGS)

test: $(TOOLS) ## Run the tests; with Kafka where Java and Maven, or KAFKA_BOOTSTRAP, are at hand
	$(BIN)/pytest $(or $(ARGS),--numprocesses 4 $(SIDE_BY_SIDE))

test-compiled: $(COMPILED) ## Run the engine's tests that need no broker again, on the compiled package
	$(AS_SHIPPED) -m pytest -o pythonpath= $(or $(ARGS),--numprocesses 2 $(SIDE_BY_SIDE) -m 'not kafka' $(OF_THE_ENGINE))

lint: $(TOOLS) ## Check style, types, and which package imports which
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict flowbrake
	$(BIN)/lint-imports

format: $(TOOLS) ## Format the code
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(COMPILED) ## Measure speed and memory beside the peers; ARGS=--help lists the measures
	$(AS_SHIPPED) -m benchmarks $(ARGS)

judge: $(RUNTIME) ## Measure how each preset spares honest work and ends runaways; ARGS=--help lists the options
	@$(BIN)/python -m benchmarks.judge $(ARGS)

chaos: $(COMPILED) ## Kill, freeze and wipe real workers and brokers, and check every output
	$(AS_SHIPPED) -m tests.chaos $(ARGS)

seeds: $(TOOLS) ## Run the deterministic simulation on 10,000 seeds of each family
	$(BIN)/python -m tests.simulation $(or $(ARGS),--seeds 10000)

clean: ## Remove the virtual environment and what was built
	rm -rf .venv build dist

$(RUNTIME): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flowbrake needs Python 3.11 or later: set PYTHON.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(TOOLS): $(RUNTIME)
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

$(COMPILED): $(TOOLS) hatch_build.py $(shell find -L flowbrake -type f -not -name '*.pyc')
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --target $@ .
