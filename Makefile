PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
LOWEST := .venv-lowest
# The test models are tiny, so a process for each core is faster than threads in one.
PYTEST_ARGS ?= --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: demo test test-all test-lowest lint install dist gpu-check

demo: $(READY)
	$(BIN)/mcqa-kit study sample --model sentence-transformers/all-MiniLM-L6-v2 --epochs 3 --lr 5e-5 --batch-size 8

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -m "not slow" $(PYTEST_ARGS)

test-all: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PYTEST_ARGS)

test-lowest: $(LOWEST)/.installed
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(PYTEST_ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: $(READY)

dist: $(READY)
	$(BIN)/python -m build

# In the current Python, which needs only torch, Hugging Face's model libraries and pytest.
gpu-check:
	$(PYTHON) -m pytest --noconftest -q tests/engine/test_*on_device.py
	$(PYTHON) -m benchmarks.gpu

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Built afresh, because an installed version that is above its floor would be kept.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[dev]"
	touch $@
