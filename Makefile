PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint

example: .venv/installed-package
	mkdir -p build
	$(BIN)/python examples/make_claims.py build/claims.csv
	$(BIN)/rareclass resample build/claims.csv --target outcome --method rbu --gamma 1 -o build/balanced.csv

test: .venv/installed-dev
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@
