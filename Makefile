PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt

# The demo installs only what its model needs.
DEMO_EXTRA := $(if $(OPENAI_API_KEY),openai,$(if $(ANTHROPIC_API_KEY),anthropic,$(if $(GEMINI_API_KEY),google,local)))

.PHONY: demo test lint setup lock bench cluster

demo: $(BIN)/uv
	$(INSTALL) --editable ".[$(DEMO_EXTRA)]"
	$(BIN)/depute demo --workspace .demo $(if $(PORT),--port $(PORT))

cluster: $(BIN)/uv
	$(INSTALL) --editable ".[cluster,$(DEMO_EXTRA)]"
	$(BIN)/python -m deploy.local $(if $(PORT),--port $(PORT))

test: lint
	npm --prefix web test --silent
	$(BIN)/pytest --quiet --numprocesses 3

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix web run --silent lint

setup: $(BIN)/uv
	$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group dev

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt

bench: setup .venv-rivals/installed
	$(INSTALL) matplotlib
	$(BIN)/python -m benchmarks.turn --plot docs/images/speed.png

.venv-rivals/installed: benchmarks/rivals/requirements.txt | $(BIN)/uv
	$(PYTHON) -m venv .venv-rivals
	$(BIN)/uv pip install --quiet --python .venv-rivals --requirements $<
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
