# Needs Python 3.11 or later. To choose one: make demo PYTHON=python3.12
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: help install demo test lint picture

help:
	@echo "make install   put mriseg in $(VENV)"
	@echo "make demo      segment the sample head"
	@echo "make test      run the tests"
	@echo "make lint      run ruff, mypy, and deno for the JavaScript"
	@echo "make picture   redraw the README's picture"

install: $(VENV)/.installed

demo: $(VENV)/.installed
	"$(BIN)/mriseg" segment sample_data/colin27_T1w.nii.gz --overwrite
	@echo "To see the result in ITK-SNAP: $(BIN)/mriseg view sample_data/colin27_mriseg"

test: $(VENV)/.installed-dev
	OPENBLAS_NUM_THREADS=1 NUMPY_MADVISE_HUGEPAGE=0 "$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	DENO_NO_UPDATE_CHECK=1 "$(BIN)/deno" lint
	DENO_NO_UPDATE_CHECK=1 "$(BIN)/deno" fmt --check

picture: $(VENV)/.installed
	"$(BIN)/python" scripts/draw_readme_picture.py

# The stamps are written last, so an install that was cut short is done again.
$(VENV)/.installed: pyproject.toml
	@"$(PYTHON)" -c 'import sys; sys.version_info < (3, 11) and sys.exit("mriseg needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'
	"$(PYTHON)" -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable .
	@touch "$@"

$(VENV)/.installed-%: $(VENV)/.installed
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch "$@"
