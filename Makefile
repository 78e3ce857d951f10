PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/requirements.installed
	$(BIN)/python -m laya_site.trial

test: .venv/requirements-dev.installed
	$(BIN)/python -m pytest

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The mark is made last, so an interrupted install starts again, from pip's cache.
.venv/%.installed: %.txt requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r $<
	touch $@
