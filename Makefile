PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := build/lowest

.PHONY: demo test test-lowest lint benchmarks

demo: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/demo.sh

# One test process a core, so each gets one thread. Tests start many interpreters, and without
# cached bytecode each would compile torch afresh.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# The same tests with every dependency at the lowest version that pyproject.toml allows.
test-lowest: $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--requirements pyproject.toml --extra dev --editable .
	$(MAKE) test VENV=$(LOWEST) --assume-old=$(LOWEST)/.dev

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/one_picture.py
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/streaming.py
	$(BIN)/python benchmarks/pages.py
	$(BIN)/python benchmarks/sturdiness.py
	$(BIN)/python benchmarks/depth.py
	$(BIN)/python benchmarks/editing.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[edit]'
	touch $@

$(VENV)/.dev $(VENV)/.benchmarks: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[$*]'
	touch $@
