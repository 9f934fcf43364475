PYTHON ?= python3
BIN := .venv/bin
CLAIMS := build/claims.csv --target outcome

.PHONY: example test lint docs wheel

# Naming one classifier keeps the example quick. By default, gradient boosting is tried too.
example: .venv/installed-package
	mkdir -p build
	$(BIN)/python examples/make_claims.py build/claims.csv --new build/new.csv
	$(BIN)/rareclass diagnose $(CLAIMS)
	$(BIN)/rareclass compare $(CLAIMS) --classifiers logistic --report build/comparison.html
	$(BIN)/rareclass classify $(CLAIMS) --classifier logistic --predict build/new.csv -o build/scored.csv
	$(BIN)/rareclass resample $(CLAIMS) -o build/balanced.csv

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict

wheel: .venv/installed-dev
	$(BIN)/uv build --quiet --clear --out-dir dist
	.ci/check-install dist/*.whl

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@
