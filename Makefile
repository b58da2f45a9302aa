# `make demo` and `make test` need only Python 3.11 or later and a C++ compiler.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
TEST_JOBS ?= --numprocesses 2 --maxschedchunk 1
# For FlyGym and flybrainer, which need 3.12 or later.
NEWER_PYTHON ?= $(or $(FLYBRAINER_PYTHON),$(shell scripts/find_newer_python.sh))
KERNEL_SOURCES := $(shell find src/drosim/kernels -name '*.[ch]pp')
FORMATTED := $(shell find src tests benchmarks -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')

# The quick tests that meet a library other than NumPy, and of the oracle's seeds only the first.
# Old libraries warn of each other, which says nothing about drosim.
LOWEST_TESTS := --thin 10 -W ignore::DeprecationWarning --ignore tests/cuda --ignore tests/exactness --ignore tests/installing

# Older pips apply the first to the build's own tools too, and newer ones only the second.
INSTALL := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
	$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check

# Packages are installed uncompiled. With this set, each of the tests' processes would compile them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo live docs test test-all test-gpu lint format benchmark clean
.NOTPARALLEL:

demo: $(VENV)/built
	$(BIN)/drosim demo -o runs/demo --force

# On a stored connectome, or else on the stand-in. FLAGS=--no-browser only serves it.
live: $(VENV)/built $(VENV)/extra-live
	$(BIN)/drosim live -o runs/live $(FLAGS)

docs: $(VENV)/built $(VENV)/extra-docs
	$(BIN)/sphinx-build --quiet --fresh-env --nitpicky --fail-on-warning docs build/site
	@echo "Open build/site/index.html."

test: $(VENV)/built $(VENV)/extra-dev
	$(BIN)/pytest $(TEST_JOBS) -m "not slow and not gpu"

# The slow checks: see docs/development.md.
test-all: docs $(VENV)/extra-dev $(VENV)/extra-cuda .venv-brian2/installed .venv-lowest/installed
	@scripts/install_test_tools.sh chromium g++-aarch64-linux-gnu libosmesa6 qemu-user
	NEWER_PYTHON="$(NEWER_PYTHON)" $(BIN)/pytest $(TEST_JOBS) -m "slow and not gpu"
	.venv-lowest/bin/pytest $(TEST_JOBS) -m "not slow and not gpu" $(LOWEST_TESTS)

# With an NVIDIA GPU: its tests, which fail instead of skipping, and then its benchmark.
test-gpu: $(VENV)/built $(VENV)/extra-dev $(VENV)/extra-cuda
	DROSIM_NEED_GPU=1 $(BIN)/pytest -m gpu
	$(BIN)/python benchmarks/gpu.py

lint: $(VENV)/built $(VENV)/extra-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(FORMATTED)
	$(BIN)/mypy

format: $(VENV)/extra-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(FORMATTED)

benchmark: $(VENV)/built $(VENV)/extra-dev .venv-brian2/installed .venv-flybrainer/installed
	@scripts/install_test_tools.sh chromium
	$(BIN)/python benchmarks/compare.py $(if $(CONNECTOME),-c $(CONNECTOME)) --chart docs/speed.svg
	$(BIN)/python benchmarks/scaling.py $(if $(LARVA),--larva $(LARVA))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/physiology.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/resting.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/balancing.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/waiting.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/optic_lobe.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/small_runs.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/planted_fits.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/python benchmarks/planted_traces.py $(CONNECTOME))
	$(if $(CONNECTOME),$(BIN)/drosim balance -c $(CONNECTOME) -o build/rest --force)
	$(if $(CONNECTOME),$(BIN)/python benchmarks/designing.py $(CONNECTOME) build/rest/profile.toml)
	$(if $(CONNECTOME),$(BIN)/python benchmarks/live_brain.py $(CONNECTOME) build/rest/profile.toml)
	$(if $(CONNECTOME),$(BIN)/python benchmarks/bodies.py $(CONNECTOME) point)
	$(if $(CONNECTOME),$(MAKE) .venv-flygym/installed && .venv-flygym/bin/python benchmarks/bodies.py $(CONNECTOME) flygym)
	$(if $(BARE_KERNEL),$(BIN)/python benchmarks/storm.py $(BARE_KERNEL))
	$(BIN)/python benchmarks/queries.py standin sugar descending
	$(BIN)/python benchmarks/importing.py
	$(BIN)/python benchmarks/screening.py $(CONNECTOME)
	$(BIN)/python benchmarks/photoreceptors.py
	$(BIN)/python benchmarks/report_size.py
	$(if $(CONNECTOME),$(BIN)/python benchmarks/large_results.py $(CONNECTOME))
	$(BIN)/python benchmarks/false_discoveries.py

clean:
	rm -rf $(VENV) .venv-* build dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("drosim needs Python 3.11 or later; name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/built: pyproject.toml constraints.txt CMakeLists.txt scripts/build_backend.py $(KERNEL_SOURCES) | $(BIN)/python
	@echo "Installing drosim and compiling its kernel; this takes about a minute."
	@$(INSTALL) --editable .
	@touch $@

# An extra is read out, because asking pip for it would compile the kernel again.
$(VENV)/extra-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the $* extra."
	@$(INSTALL) $$($(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"])')
	@touch $@

.venv-flygym/installed: constraints-flygym.txt pyproject.toml $(KERNEL_SOURCES)
	$(NEWER_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -c $< --editable '.[flygym]'
	@touch $@

.venv-lowest/installed: pyproject.toml constraints-lowest.txt $(KERNEL_SOURCES)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints-lowest.txt \
		$$($(PYTHON) scripts/lowest_versions.py) nwbinspector openpyxl pytest pytest-xdist --editable .
	@touch $@

.venv-flybrainer/installed: PYTHON := $(NEWER_PYTHON)
.venv-%/installed: benchmarks/%-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -r $<
	@touch $@
