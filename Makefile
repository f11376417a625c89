# Each target builds the environment it needs, with only Python 3.11+ and pip.
VENV ?= .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN = $(VENV)/Scripts
else
PYTHON ?= python3
BIN = $(VENV)/bin
endif
INSTALL = $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: verify test lint lock

# For example: make verify ARGS="--quick --seed 7"
verify: $(VENV)/.has-run
	$(BIN)/symbvm verify $(ARGS)

test: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Versions already in the file are kept; ARGS=--upgrade moves them.
lock:
	uv pip compile pyproject.toml --extra test --extra lint --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

$(VENV)/.has-run: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"symbvm needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-run
	$(INSTALL) --editable ".[$*]"
	touch $@
