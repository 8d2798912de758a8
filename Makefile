PYTHON ?= python3
BIN := .venv/bin
QUESTION := "Why will the ferry leave later?" --context examples/notice.txt --hide-context \
	--candidate "Fuel costs too much" --candidate "Seals sleep on the slipway"
INSTALL ?= $(BIN)/pip install -q --no-compile
# Two workers share two cores, where a library's own threads only wait for each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup -rsfE
# Modules are compiled as they are first used, which is quicker than all of them at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo quick test lint

install: .venv/.all-dev
demo: .venv/.local
ifdef CLAIM
	$(BIN)/aiag debate "$(CLAIM)"
else
	$(BIN)/aiag debate $(QUESTION) --protocol think
	$(BIN)/aiag debate $(QUESTION)
endif
quick: install
	$(PYTEST) --ignore tests/models --ignore tests/inspect_plugin -m "not (model or server or browser)"
test: install
	$(PYTEST)
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

comma := ,

# `.venv/.a-b` marks an install with the extras a and b.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -c constraints.txt -e ".[$(subst -,$(comma),$*)]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aiag needs Python 3.11+")'
	$(PYTHON) -m venv .venv
