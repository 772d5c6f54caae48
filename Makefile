# Each target makes the environment that it needs, with the pins of constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
# A worker often waits for its engine or a browser, so three keep two cores busy.
PYTEST := -m pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder --quiet
OLDEST := .venv-oldest
PRINT_SITE := import site; print(site.getsitepackages()[0])
GRAFANA := $(VENV)/grafana
GRAFANA_TYPES := alerting barchart dashboard expr gauge stat statushistory table timeseries

# Together these run the migrations, the views and the named statements.
SQL_TESTS := tests/search tests/guard/test_rules.py tests/guard/test_audit.py tests/turns tests/traces \
	tests/dashboards/test_queries.py tests/page/test_pages.py \
	tests/store/test_schema.py tests/store/test_owner_repair.py tests/otel/test_collector.py \
	tests/contracts/test_commands.py tests/experiments/test_commands.py tests/reflection/test_commands.py \
	tests/files/test_bridge.py tests/files/test_export.py tests/files/test_import.py \
	tests/maintenance/test_doctor.py tests/maintenance/test_erase.py \
	tests/cli/test_demo.py::test_the_demo_keeps_out_of_a_store_with_real_data \
	tests/experiments/test_paired.py::test_personas_that_served_for_calibration_never_count_as_validation \
	tests/maintenance/test_identity.py::test_a_write_that_an_erasure_overtakes_is_taken_back \
	tests/maintenance/test_upkeep.py::test_pairs_that_cannot_have_a_finding_cost_no_cycle_and_no_file \
	tests/page/test_all_users.py tests/page/test_causes.py
# ClickHouse 25.8 gives the same rows here, but does not use a filter on the view to skip the other users.
SQL_TESTS += --deselect tests/turns/test_recount.py::test_a_pairs_dominance_reads_no_other_pairs_turns

.PHONY: demo test test-oldest test-released lint format bench dashboards reference constraints

demo: $(VENV)/.demo
	$(BIN)/otel-novaberg demo --example support

# The tests start dozens of interpreters. Without bytecode, each would compile all that it imports.
test: $(VENV)/.dev $(if $(shell command -v npm),$(GRAFANA)/.schemas)
	PYTHONDONTWRITEBYTECODE= $(BIN)/python $(PYTEST)

test-oldest: $(OLDEST)/.chdb
	PYTHONDONTWRITEBYTECODE= TEST_CLICKHOUSE_RELEASE=25.8 $(OLDEST)/bin/python $(PYTEST) $(SQL_TESTS)

test-released: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python $(PYTEST) tests/release/manual.py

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
	$(BIN)/python -m benchmarks $(if $(TAU),--tau $(TAU))

dashboards: $(VENV)/.dev
	$(BIN)/python -m tools.dashboards

reference: $(VENV)/.dev
	$(BIN)/python -m tools.reference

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
	$(INSTALL) --editable '.[langchain,serve]'
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt $(VENV)/.pip
	$(INSTALL) --editable '.[all]' --group dev
	@touch $@

# chdb 4.0.2 has ClickHouse 25.8. All other packages come from the first environment, which this one sees after its own.
$(OLDEST)/.chdb: $(VENV)/.dev
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps chdb==4.0.2
	echo "import site; site.addsitedir('$$($(BIN)/python -c '$(PRINT_SITE)')')" \
		> "$$($(OLDEST)/bin/python -c '$(PRINT_SITE)')/development.pth"
	@touch $@

# Grafana publishes its schemas as the types of its SDK for TypeScript. This turns them into JSON Schemas for the tests.
$(GRAFANA)/.schemas: Makefile $(VENV)/.pip
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(GRAFANA) \
		@grafana/grafana-foundation-sdk@0.0.21 ts-json-schema-generator@2.4.0 typescript@5.9.3
	cd $(GRAFANA) && for part in $(GRAFANA_TYPES); do \
		node_modules/.bin/ts-json-schema-generator --no-type-check --out $$part.json $$([ $$part != dashboard ] || echo --type Dashboard) \
			--path node_modules/@grafana/grafana-foundation-sdk/dist/$$part/types.gen.d.ts || exit 1; \
	done
	@touch $@
