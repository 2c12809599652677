# Each target installs what it needs into .venv, with a private uv in .tools.
PYTHON ?= python3
UV := .tools/bin/uv
# TensorFlow has no build for later Pythons.
SYNC := $(UV) sync --locked --inexact --python '>=3.11,<3.14'

.PHONY: install develop demo test lint

install: $(UV)
	$(SYNC) --no-dev

develop: $(UV)
	$(SYNC) --all-extras

demo: install
	.venv/bin/screennet demo --out demo

test: develop
	.venv/bin/pytest

lint: develop
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet 'uv>=0.14,<0.15'
