# Each target installs what it needs into .venv, with a private uv in .tools.
PYTHON ?= python3
UV := .tools/bin/uv
# TensorFlow has no build for later Pythons.
SYNC := $(UV) sync --locked --inexact --python '>=3.11,<3.14'
CONDA ?= $(firstword $(shell which micromamba mamba conda 2>/dev/null))
FROM_CONDA = $(or $(CONDA),$(error This needs micromamba, mamba or conda)) create --yes --quiet \
	--override-channels --channel conda-forge
APT ?= $(shell which apt-get 2>/dev/null)
NPM ?= $(shell which npm 2>/dev/null)

.PHONY: install develop services demo pipeline install-mayan mayan proto test lint

install: $(UV)
	$(SYNC) --no-dev

develop: $(UV)
	$(SYNC) --all-extras --no-extra gpu

# MinIO, PostgreSQL, Poppler, Compose and Redis, from conda-forge. PgBouncer, where there is apt.
# OpenSeadragon, where there is npm.
services: .tools/services/bin/pdftoppm .tools/redis/bin/redis-server
services: $(if $(APT),.tools/pgbouncer/pgbouncer)
services: $(if $(NPM),.tools/npm/node_modules/openseadragon)

demo: install
	.venv/bin/screennet demo --out demo

pipeline: develop $(if $(CONDA),.tools/services/bin/pdftoppm)
	.venv/bin/python -m stack .stack

# Mayan EDMS has an environment of its own. It needs npm, and to run, `file` and Poppler.
install-mayan: .tools/mayan/new

mayan: install-mayan install $(if $(shell which pdftoppm),,.tools/services/bin/pdftoppm)
	.venv/bin/python -m stack.mayan .tools/mayan .mayan

# After a change to a .proto file. A test fails until this is run.
proto: develop
	.venv/bin/python -m grpc_tools.protoc --proto_path=serving screennet.proto \
		--descriptor_set_out=src/screennet/frontends/grpc/screennet.binpb
	.venv/bin/python -m grpc_tools.protoc --proto_path=src/screennet/engines screennet_predict.proto \
		--descriptor_set_out=src/screennet/engines/screennet_predict.binpb

# Two test processes fill two cores. Further threads would only spin, and freed memory is soon reused.
test: export OMP_NUM_THREADS = 1
test: export OPENCV_FOR_THREADS_NUM = 1
test: export MALLOC_MMAP_MAX_ = 0
test: export MALLOC_TRIM_THRESHOLD_ = 1000000000
# The tests start many Pythons, which would each compile the same modules again.
test: export PYTHONDONTWRITEBYTECODE =
test: develop
	.venv/bin/pytest --numprocesses 2 --dist loadscope --no-loadscope-reorder

lint: develop
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet 'uv>=0.14,<0.15'

.tools/services/bin/pdftoppm: | $(UV)
	$(FROM_CONDA) --prefix $(CURDIR)/.tools/services minio-server 'postgresql=18' docker-compose poppler

# After the other, since two condas at once would wait for each other's lock.
.tools/redis/bin/redis-server: | .tools/services/bin/pdftoppm
	$(FROM_CONDA) --prefix $(CURDIR)/.tools/redis redis-server

.tools/pgbouncer/pgbouncer: | $(UV)
	stack/install-pgbouncer $(@D)

.tools/npm/node_modules/openseadragon: | $(UV)
	$(NPM) install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/npm openseadragon@6.1.1

.tools/mayan/new: stack/mayan/requirements.txt | install
	$(if $(NPM),,$(error Mayan's pages need npm))
	$(UV) venv --quiet --clear --no-project --python .venv/bin/python .tools/mayan
	$(UV) pip install --quiet --python .tools/mayan --no-compile-bytecode --no-deps --requirements $<
	.venv/bin/python -m stack.mayan .tools/mayan
