PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin/python
# Blank settings win over .env, so that tests replay and never call a provider.
REPLAY := ROUTING_LIB_MODEL= ROUTING_LIB_ANSWER_MODEL= ROUTING_LIB_RECORD=
# public.py is not among these, because it runs in the peers' environment.
BENCHMARKS := $(filter-out benchmarks/public.py,$(shell grep -l __main__ benchmarks/*.py))

.PHONY: run test test-notebooks lab data notebooks record bench

run: .venv/ready
	$(BIN)/python notebooks/run.py
	$(BIN)/python notebooks/winner.py
	@echo "Read the rendered notebooks in build/pages/, from 01_problem_and_keywords.html on."

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(REPLAY) $(BIN)/pytest -q -rs -n 2 --dist loadfile
	$(MAKE) test-notebooks

test-notebooks: .venv/ready
	$(REPLAY) $(BIN)/pytest -q -rs -n 2 --dist loadscope --nbval-kernel-startup-timeout 300 \
		--nbval --nbval-sanitize-with notebooks/sanitize.cfg notebooks

# JupyterLab opens only files below its root, and the notebooks link to docs/ and datasets/.
# Containers often have no user but root.
lab: .venv/ready
	$(BIN)/jupyter lab --allow-root --ServerApp.root_dir=. \
		--LabApp.default_url=/lab/tree/notebooks/01_problem_and_keywords.ipynb

# Download the public benchmark sets.
data: .venv/ready
	$(BIN)/python -c "from routing_lib.public_sets import download; download()"

# Write fresh outputs into the notebooks, after a change that is meant to alter them.
notebooks: .venv/ready
	$(REPLAY) $(BIN)/python notebooks/run.py --in-place

# Record every request that recordings/ lacks, from the endpoint in .env. It can be resumed.
record: .venv/ready
	ROUTING_LIB_RECORD=1 $(BIN)/python notebooks/record.py
	ROUTING_LIB_RECORD=1 $(BIN)/python notebooks/run.py

bench: export OMP_NUM_THREADS := 1
bench: export OPENBLAS_NUM_THREADS := 1
bench: .venv/ready .venv-bench/ready
	$(BENCH) benchmarks/public.py
	for script in $(BENCHMARKS); do echo "$$script"; $(REPLAY) $(BIN)/python "$$script" || exit; done

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

# semantic-router needs cohere, which we never call and which holds tokenizers below our version.
.venv-bench/ready: benchmarks/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv-bench
	$(BENCH) -m pip install --quiet -r benchmarks/requirements.txt -e .
	$(BENCH) -m pip install --quiet --no-deps $(shell grep ^tokenizers requirements.txt)
	touch $@
