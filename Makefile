VENV ?= .venv
BIN := $(VENV)/bin
# Else each of the many processes that these targets start would compile the whole product again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run check test programs lint bench soak screenshots migration translations

run: $(VENV)/.has-product
	$(BIN)/pm up --demo

# The quick loop: no PostgreSQL, Redis, browser or `pm` process, and no slow test.
check: lint
	$(BIN)/pytest -n auto --dist worksteal -m "not server and not slow"

test: programs lint
	$(BIN)/pytest -n 3 --dist worksteal

programs:
	@sh tests/install-servers.sh

# The migration drift check runs with pytest, on both databases.
lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q tests/integrations/test_php.py -k linter

bench: $(VENV)/.has-test $(VENV)/.has-bench programs
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/.has-test programs
	$(BIN)/python -m benchmarks.soak $(ARGS)

screenshots: $(VENV)/.has-test
	$(BIN)/python -m docs.screenshots

migration: $(VENV)/.has-product
	$(BIN)/pm migrate
	$(BIN)/alembic revision --autogenerate -m "$(NAME)" --rev-id $$(printf %04d $$(($$(ls migrations/versions/*.py | wc -l) + 1)))

translations: $(VENV)/.has-product
	$(BIN)/pybabel -q extract -F translations/babel.cfg -k lazy_gettext -k _l -k translatable -k coded:2 --no-location --sort-output -o translations/messages.pot .
	$(BIN)/pybabel -q update -i translations/messages.pot -d translations --ignore-obsolete --no-fuzzy-matching --ignore-pot-creation-date
	$(BIN)/pybabel -q compile -d translations

$(BIN)/python:
	python3 -m venv $(VENV)

$(VENV)/.has-product: pyproject.toml $(wildcard translations/*/LC_MESSAGES/*.po) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml $(wildcard translations/*/LC_MESSAGES/*.po) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/.has-product
