# Every target sets up what it needs, in this folder. The one prerequisite is micromamba, mamba or conda.

ENV := $(CURDIR)/.env
JOBS ?= $(shell nproc)

# The machine's own compiler, Node and libraries play no part.
export CONDA_PREFIX := $(ENV)
export PATH := $(ENV)/bin:$(PATH)
unexport CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
unexport LD_LIBRARY_PATH CMAKE_PREFIX_PATH NODE_OPTIONS NODE_PATH RUNSDK_STORE RUNSDK_WORKER
unexport RUNSDK_KEYS_FILE RUNSDK_TEST_STORE
unexport PYTHONHOME PYTHONPATH
export PYTHONDONTWRITEBYTECODE := 1
export PYTHONNOUSERSITE := 1

# Named for the content of environment.yml, so that only a real change makes the environment anew.
ENV_READY := .env/ready-$(firstword $(shell cksum environment.yml))
BUILD := $(ENV)/bin/cmake --build build --parallel $(JOBS)
CXX_FILES = $(shell find include src bindings tests examples bench -name '*.cc' -o -name '*.h')
NPM_BIN := node_modules/.bin
# The npm packages of the tests, linters and benchmarks. The build installs only its own.
NPM_TOOLS := node_modules/runsdk-installed/all

.PHONY: build demo packages prepare dist test test-deployed test-pooler test-threads test-confined test-gvisor test-arm64 test-container test-install test-bundlers simulate fuzz soak lint lint-without-tidy format bench clean
.NOTPARALLEL:

build: build/build.ninja
	$(BUILD) --target runsdk_cli

demo: build/build.ninja
	$(BUILD) --target refund_desk
	examples/refunds/demo.sh build/bin/refund_desk

packages: $(NPM_TOOLS) prepare

# What npm runs when it installs from git.
prepare: build/build.ninja
	$(BUILD) --target packages

dist: build/build.ninja
	$(BUILD) --target dist

# The C++ tests run under ASan and UBSan. The others take the packages as users get them. Tests often
# wait, so several kinds run at once, and the build with the sanitizers uses the cores meanwhile.
test: $(NPM_TOOLS) build/sanitize/build.ninja
	scripts/side-by-side.sh "$(BUILD) --target dist runsdk_simulate runsdk_crash_tests" \
	  "scripts/get-chromium.sh && scripts/get-firefox.sh && scripts/get-pgbouncer.sh"
	scripts/side-by-side.sh \
	  "$(ENV)/bin/node --test --test-concurrency=$(JOBS) 'bindings/node/test/*.test.js' 'tests/server/*.test.js'" \
	  "$(ENV)/bin/pytest" "nice -n 19 $(ENV)/bin/cmake --build --preset sanitize --parallel $(JOBS)"
	scripts/side-by-side.sh "$(ENV)/bin/ctest --preset sanitize --label-exclude runsdk_crash_tests --exclude-regex '$(POOLER_TESTS)'" \
	  "$(ENV)/bin/ctest --preset default --label-regex runsdk_crash_tests --exclude-regex '$(POOLER_TESTS)' && \
	   build/bin/runsdk_simulate 100 300 postgres && build/bin/runsdk_simulate 400 200 pgbouncer"

# These repeat behind PgBouncer what `make test` runs on PostgreSQL itself.
POOLER_TESTS := BehindPgBouncer[.](Kills|Work|Events|KeyValue|Erasing|Retention|.*Races)
test-pooler: $(NPM_TOOLS) build/build.ninja
	scripts/get-pgbouncer.sh
	$(BUILD) --target runsdk_tests runsdk_crash_tests
	$(ENV)/bin/ctest --preset default --tests-regex '$(POOLER_TESTS)'

# Every test that drives a browser, in Firefox, behind a TLS proxy and on PostgreSQL.
test-deployed: packages
	scripts/get-firefox.sh
	RUNSDK_TEST_DEPLOYED=1 $(ENV)/bin/node --test --test-concurrency=1 $$(grep -l "/browser.js'" tests/server/*.test.js)

test-threads: $(NPM_TOOLS) build build/threads/build.ninja
	$(ENV)/bin/cmake --build --preset threads --parallel $(JOBS)
	scripts/get-pgbouncer.sh
	$(ENV)/bin/ctest --preset threads

# Debian 12's runsc is too old for a SQLite store. RUNSC may name another.
RUNSC ?= build/gvisor/usr/bin/runsc
test-gvisor: $(NPM_TOOLS) build/build.ninja $(RUNSC)
	$(BUILD) --target runsdk_tests packages
	tests/gvisor/run.sh $(RUNSC)

build/gvisor/usr/bin/runsc:
	scripts/unpack-debian.sh trixie "$$(dpkg --print-architecture)" build/gvisor runsc

# Under root, the user nobody must be able to read this folder.
test-confined: $(NPM_TOOLS) build/build.ninja
	$(BUILD) --target runsdk_tests confined
	build/bin/runsdk_tests --gtest_list_tests | grep -o '^[A-Za-z/]*\.' | HOME=/nonexistent xargs -P $(JOBS) -I SUITE \
	  build/bin/confined build/bin/runsdk_tests --gtest_brief=1 --gtest_filter='SUITE*'

# The tests run on one kernel for each size of page, in KiB.
PAGES ?= 4 16 64
test-arm64: $(NPM_TOOLS) build build/arm64/build/build.ninja $(if $(filter 64,$(PAGES)),build/arm64/kernel-64k/vmlinuz)
	$(ENV)/bin/cmake --build build/arm64/build --parallel $(JOBS) --target runsdk_tests runsdk_node runsdk_python_abi3
	$(ENV)/bin/python tests/arm64/lay_out.py
	RUNSDK_TEST_PAGES="$(PAGES)" $(ENV)/bin/pytest tests/arm64

# Builds the images of the Dockerfile from nothing, and needs root.
test-container: $(ENV_READY)
	tests/container/setup.sh
	$(ENV)/bin/pytest tests/container

# For each of the targets, which are all by default.
SECONDS ?= 60
fuzz: build build/fuzz/build.ninja
	$(ENV)/bin/cmake --build --preset fuzz --parallel $(JOBS) --target runsdk_fuzz
	scripts/fuzz.sh $(SECONDS) $(TARGETS)

# The allocator is told to give back what is freed, so that resident memory follows what is in use.
MINUTES ?= 20
soak: packages
	MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=32768 MALLOC_TRIM_THRESHOLD_=0 \
	  $(ENV)/bin/node --max-semi-space-size=1 --expose-gc tests/soak/soak.js $(MINUTES)

# Builds the last commit twice more from nothing, as pip and npm do for a git address.
test-install: $(ENV_READY)
	$(ENV)/bin/pytest -m from_git

# Next.js, Bun and Deno, which take 600 MB.
test-bundlers: packages build/bundlers/ready
	$(ENV)/bin/node --test --test-concurrency=1 'tests/bundlers/*.test.js'

# The seeds from FIRST on. The tests play the first few thousand. STORE may also be postgres or pgbouncer.
FIRST ?= 0
STORE ?= sqlite
SCHEDULES ?= $(if $(filter sqlite,$(STORE)),1000000,10000)
simulate: build/build.ninja
	$(BUILD) --target runsdk_simulate
	$(if $(filter pgbouncer,$(STORE)),scripts/get-pgbouncer.sh)
	build/bin/runsdk_simulate $(FIRST) $(SCHEDULES) $(STORE)

# The other linters take one core, so clang-tidy runs meanwhile.
lint: $(NPM_TOOLS) build/build.ninja
	scripts/side-by-side.sh "$(BUILD) --target tidy" "$(MAKE) --no-print-directory lint-without-tidy"

lint-without-tidy: $(NPM_TOOLS)
	@$(ENV)/bin/clang-format --dry-run --Werror $(CXX_FILES)
	scripts/check-linux-calls.sh
	$(NPM_BIN)/prettier --check --cache --log-level warn .
	$(NPM_BIN)/eslint --cache --cache-location build/lint/eslint .
	$(NPM_BIN)/tsc
	$(NPM_BIN)/tsc --project bindings/node
	$(NPM_BIN)/tsc --project src/server
	$(ENV)/bin/ruff format --check --quiet
	$(ENV)/bin/ruff check --quiet
	$(ENV)/bin/mypy
	$(ENV)/bin/shellcheck .ci/run scripts/*.sh tools/*.sh tests/*/*.sh examples/*/*.sh

format: $(NPM_TOOLS) build/build.ninja
	$(BUILD) --target runsdk-worker
	@$(ENV)/bin/clang-format -i $(CXX_FILES)
	$(NPM_BIN)/prettier --write --log-level warn .
	$(ENV)/bin/ruff format --quiet

bench: $(NPM_TOOLS) build/build.ninja build/peers/ready
	$(BUILD) --target engine_bench session_bench fleet_bench fetch_bench packages
	$(ENV)/bin/node bench/peers/compare.js build/peers.svg
	build/bin/engine_bench
	build/bin/session_bench
	build/bin/fleet_bench
	build/bin/fetch_bench
	$(ENV)/bin/node bench/mcp_bench.js
	$(ENV)/bin/node bench/openapi_bench.js
	$(ENV)/bin/node bench/packages_bench.js
	$(ENV)/bin/node bench/formula_bench.js
	scripts/get-chromium.sh
	$(ENV)/bin/node bench/serve_bench.js
	$(ENV)/bin/node bench/memory_bench.js
	$(ENV)/bin/node --expose-gc bench/scale_bench.js

clean:
	rm -rf build dist

$(ENV_READY):
	scripts/create-env.sh "$(ENV)"
	touch $@

$(NPM_TOOLS): tools/package-lock.json | $(ENV_READY)
	tools/install.sh all

build/build.ninja: $(ENV_READY) CMakePresets.json cmake/toolchain.cmake
	$(ENV)/bin/cmake --preset default --fresh
	touch $@

build/%/build.ninja: build/build.ninja
	$(ENV)/bin/cmake --preset $* --fresh
	touch $@

build/bundlers/ready: tests/bundlers/package-lock.json | $(ENV_READY)
	mkdir -p $(@D)
	cp tests/bundlers/package.json $< $(@D)
	$(ENV)/bin/npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

build/arm64/ready: tests/arm64/setup.sh | $(ENV_READY)
	tests/arm64/setup.sh
	touch $@

build/arm64/kernel-64k/vmlinuz: tests/arm64/build-kernel.sh tests/arm64/kernel.config | build/arm64/ready $(ENV_READY)
	tests/arm64/build-kernel.sh $(JOBS)

build/arm64/build/build.ninja: build/arm64/ready build/build.ninja
	$(ENV)/bin/cmake --preset arm64 --fresh
	touch $@

build/peers/ready: $(ENV_READY) bench/peers/requirements.txt
	$(ENV)/bin/python -m pip install --quiet --root-user-action=ignore --upgrade --target build/peers --requirement bench/peers/requirements.txt
	touch $@
