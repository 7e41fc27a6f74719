# Each target sets up .venv if needed. Tests on real files run where AURORA_SAMPLES names a folder of them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint acceptance bench

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/aurora demo --workspace aurora-demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

acceptance: install
	$(BIN)/pytest -m acceptance -s

# The peer goes in a folder of its own, so that it changes no version that the pipeline uses.
$(VENV)/peers: | install
	$(BIN)/pip install --quiet --no-deps --target $@ pyucalgarysrs opencv-python-headless texttable

bench: install $(VENV)/peers
	PYTHONPATH=$(VENV)/peers $(BIN)/python -m benchmarks
