# Each target makes the environment that it needs, with the pins of constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt

.PHONY: demo test lint format bench dashboards constraints

demo: $(VENV)/.demo
	$(BIN)/otel-novaberg demo --example support

# The tests start dozens of interpreters. Without bytecode, each would compile all that it imports.
test: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder --quiet

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(VENV)/.dev
	$(INSTALL) --group bench
	$(BIN)/python -m benchmarks

dashboards: $(VENV)/.dev
	$(BIN)/python -m tools.dashboards

constraints: $(VENV)/.pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate \
		--no-emit-package otel-novaberg pyproject.toml --output-file constraints.txt

# pip reads dependency groups from 25.1 on.
$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'pip>=25.1'
	@touch $@

$(VENV)/.demo: pyproject.toml constraints.txt $(VENV)/.pip
	$(INSTALL) --editable '.[langgraph,serve]'
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt $(VENV)/.pip
	$(INSTALL) --editable '.[all]' --group dev
	@touch $@
