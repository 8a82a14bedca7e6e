# Needs only make and Python 3.14. TensorFlow, LiteRT and Beam have no builds for 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
SHARED ?= ../shared
export QGIS_PREFIX ?= $(CURDIR)/build/qgis
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint install lock model accuracy benchmark designs qgis

demo: $(READY)
	$(BIN)/planespotter demo -o build/demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

# Without bytecode, TensorFlow and Beam take 17 s to import in place of 5.
$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	touch $@

# For the tests in real QGIS and PostGIS, which skip without them.
qgis:
	test -x $(QGIS_PREFIX)/bin/qgis || micromamba create --yes --quiet --prefix $(QGIS_PREFIX) \
		--override-channels --channel conda-forge qgis libgdal-arrow-parquet postgis

lock:
	$(BIN)/uv pip compile --quiet --universal --upgrade --no-header --no-annotate \
		--all-extras pyproject.toml -o requirements-dev.txt

model: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" recipes/shipped.sh $(SHARED) build/model

accuracy: $(READY)
	$(BIN)/python -m benchmarks.accuracy --shared $(SHARED)

benchmark: $(READY)
	$(BIN)/python -m benchmarks.speed --shared $(SHARED)

designs: $(READY)
	$(BIN)/python -m benchmarks.designs --shared $(SHARED)
