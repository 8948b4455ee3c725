# Each target does its own set-up, in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -q
export PATH := $(CURDIR)/$(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Tests and benchmarks start evidence and pytest often, also where no bytecode can be written.
unexport PYTHONDONTWRITEBYTECODE
COMPILE := $(BIN)/python -m compileall -q evidence

.PHONY: run test lint schemas bench bench-growth bench-commits

run: .venv/.run
	$(BIN)/evidence run --out-dir build/

test: .venv/.dev
	$(BIN)/python -m pytest -q -n auto --dist loadfile --no-loadscope-reorder -ra

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: .venv/.dev
	$(BIN)/python tests/interface/schemas.py

bench: .venv/.run .venv/peers/.made
	$(COMPILE)
	$(BIN)/python tests/bench/bench_speed.py --peers .venv/peers/bin

bench-growth: .venv/.run
	$(COMPILE)
	$(BIN)/python tests/bench/bench_growth.py

# make bench-commits ARGS='--count 20 ../one ../other'
bench-commits: .venv/.run
	$(COMPILE)
	$(BIN)/python tests/bench/bench_commits.py $(ARGS)

# Apart, so that no plugin of ours slows the peers' pytest.
.venv/peers/.made: | $(BIN)/pip
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install -q in-toto prysk pytest
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evidence needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/.run
