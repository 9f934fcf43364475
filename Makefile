PYTHON ?= python3
BIN := .venv/bin
CLAIMS := build/claims.csv --target outcome

.PHONY: example test lint docs wheel git-url

example: .venv/installed-package
	mkdir -p build
	$(BIN)/python examples/make_claims.py build/claims.csv --new build/new.csv --later build/later.csv
	$(BIN)/rareclass train $(CLAIMS) -o build/claims.model --report build/model.html
	$(BIN)/rareclass predict build/claims.model build/new.csv -o build/scored.csv --reasons 3
	$(BIN)/rareclass evaluate build/later.csv --target outcome --model build/claims.model --by branch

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
	.ci/check-install newest dist/*.whl

git-url: .venv/installed-dev
	.ci/check-install lowest "git+file://$(CURDIR)@$$(git rev-parse HEAD)"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@
