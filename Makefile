PYTHON ?= python3
BIN := .venv/bin
EXTRAS ?= dev

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/tailspend demo $(ARGS)

test: .venv/installed-$(EXTRAS)
	$(BIN)/pytest -n auto

# mypy checks the fleet reports too, so it needs their libraries.
lint: .venv/installed-dev,spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-$(EXTRAS)
	$(BIN)/python -m benchmarks $(ARGS)

# Not bin/python: a venv that fails for want of ensurepip leaves that behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("tailspend needs Python 3.11 or later. Name one, as: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/installed
