# Needs only Python 3.11 or newer. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lowest lint docs bench accuracy calibrate clean

demo: .venv/with-plot
	$(BIN)/bayescli regress 'price ~ area + age + district' examples/houses.csv --prior ridge

test: .venv/with-test
	$(BIN)/python -m pytest -q -n auto

# The docs' examples and the optional readers, at the lowest versions that pyproject.toml allows.
lowest: .venv/lowest/ready
	.venv/lowest/bin/python -m pytest -q -n auto tests/test_docs.py tests/inputs/tables/test_exports.py \
		tests/inputs/tables/test_typed_files.py \
		-k 'sample_output or library_page or (test_exports and not pandas) or workbook'

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-plot
	$(BIN)/python scripts/sync_docs.py

bench: .venv/with-test
	$(BIN)/python -m benchmarks.speed

accuracy: .venv/with-test
	$(BIN)/python -m benchmarks.accuracy

calibrate: .venv/with-test
	$(BIN)/python -m benchmarks.calibration

clean:
	rm -rf .venv examples/out

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@

.venv/lowest/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python scripts/lowest_versions.py > $(@D)/versions.txt
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $(@D)/versions.txt \
		--editable . hypothesis pandas pytest pytest-xdist xlsxwriter
	touch $@
