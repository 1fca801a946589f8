PYTHON ?= python3
BIN := .venv/bin

# A file's tests stay in one process, because they share fixtures that are slow to build.
# Many tests start Python, which would compile the package each time if it kept no bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --maxprocesses 8 \
	--dist loadfile --no-loadscope-reorder
SLOW := browser or llama_cpp or slow or slurm or spreadsheet or tex

.PHONY: demo findings test test-slow lint bench reproduce

demo: .venv/.installed
	$(BIN)/debias-impact demo

findings: .venv/.installed
	$(BIN)/python -m benchmarks.findings

test: .venv/.installed-dev
	$(PYTEST) -m "not ($(SLOW))"

test-slow: .venv/.installed-dev
	$(PYTEST) -m "$(SLOW)"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.training $(ARGS)

reproduce: .venv/.installed-dev
	$(BIN)/python -m benchmarks.reproduce

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -e '.[dev]'
	touch $@
