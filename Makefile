# Every target creates the environment that it needs under .env, and activates nothing.
ENV := $(CURDIR)/.env
TOOLCHAIN := $(ENV)/build/bin/$(shell uname -m)-conda-linux-gnu
WITH_BUILD_TOOLS := PATH="$(ENV)/build/bin:$$PATH"
CLANG_FLAGS := --sysroot=$(ENV)/build/$(notdir $(TOOLCHAIN))/sysroot --gcc-toolchain=$(ENV)/build
C_FILES = $(shell find server shim tests -name '*.[ch]' -o -name '*.[ch]pp')
BUILD_ENVIRONMENT ?= environment.yml

# SANITIZE=address (with undefined behavior) or thread builds and tests in a separate directory.
export BUILD := build$(if $(SANITIZE),/$(SANITIZE))
export PYTHONPATH := .:tests:tests/reference

.PHONY: build run test test-programs unit-test python-test interop fuzz soak cluster
.PHONY: lint format bench papers package clean arm

build: $(BUILD)/build.ninja
	$(WITH_BUILD_TOOLS) cmake --build $(BUILD) --target firetower

run: build
	$(BUILD)/firetower serve $(ARGS)

test: unit-test python-test

test-programs: $(BUILD)/build.ninja
	$(WITH_BUILD_TOOLS) cmake --build $(BUILD)

unit-test: test-programs
	$(WITH_BUILD_TOOLS) ctest --test-dir $(BUILD) --output-on-failure

python-test: test-programs .env/test/.ready
	.env/test/bin/python -m pytest $(ARGS)

interop: build .env/interop/.ready
	.env/interop/bin/python -m pytest tests/interop $(ARGS)

arm: .env/build/.ready .env/protobuf/.ready .env/arm/.ready .env/arm-sysroot/.ready
	$(WITH_BUILD_TOOLS) tests/arm/run $(ENV)/arm $(ENV)/arm-sysroot build/arm $(ARGS)

fuzz: .env/build/.ready .env/test/.ready .env/lint/.ready
	$(WITH_BUILD_TOOLS) CLANG=".env/lint/bin/clang $(CLANG_FLAGS)" .env/test/bin/python -m fuzz.run $(ARGS)

soak: build .env/test/.ready
	.env/test/bin/python -m soak $(ARGS)

cluster: .env/test/.ready
	docker compose build
	.env/test/bin/python -m cluster

# clang-tidy takes the slow C++ files first, so that its processes end together.
lint: build/build.ninja .env/lint/.ready
	.env/lint/bin/clang-format --dry-run --Werror $(C_FILES)
	.env/lint/bin/ruff check
	.env/lint/bin/ruff format --check
	.env/lint/bin/shellcheck .ci/run scripts/* starters/train tests/arm/run tests/arm/create-sysroot
	.env/lint/bin/biome ci console
	CONDA_PREFIX=$(ENV)/lint PATH="$(ENV)/lint/bin:$$PATH" tsc -p console
	printf '%s\n' $(filter %.cpp,$(C_FILES)) $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -n 1 \
		.env/lint/bin/clang-tidy --quiet -p build \
		$(addprefix --extra-arg=,$(CLANG_FLAGS) -Qunused-arguments)

format: .env/lint/.ready
	.env/lint/bin/clang-format -i $(C_FILES)
	.env/lint/bin/ruff format
	.env/lint/bin/biome check --write console

BENCHMARKS := serving training cameras camera_frame streams workers routes importing survey
# The test environment has the RTSP server, the encoder and the browser driver.
BENCH_PYTHON = .env/$(if $(filter streams routes,$1),test,bench)/bin/python
bench: build .env/bench/.ready .env/test/.ready
	.env/bench/bin/python -m bench.export >.env/bench/export.log 2>&1
	$(foreach name,$(BENCHMARKS),$(call BENCH_PYTHON,$(name)) -m bench.$(name) $(ARGS) &&) true

papers: build .env/test/.ready
	.env/test/bin/python -m bench.papers $(ARGS)

package: build
	$(WITH_BUILD_TOOLS) STRIP=$(TOOLCHAIN)-strip scripts/package $(ENV)/build $(BUILD)

clean:
	rm -rf build

$(BUILD)/build.ninja: .env/build/.ready .env/protobuf/.ready
	$(WITH_BUILD_TOOLS) cmake --fresh -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-DCMAKE_C_COMPILER=$(TOOLCHAIN)-gcc -DCMAKE_CXX_COMPILER=$(TOOLCHAIN)-g++ \
		-DCMAKE_PREFIX_PATH=$(ENV)/build -DFIRETOWER_SANITIZE=$(SANITIZE)

.env/arm-sysroot/.ready: tests/arm/create-sysroot
	$< $(CURDIR)/$(@D)
	touch $@

.env/build/.ready: $(BUILD_ENVIRONMENT)
.env/protobuf/.ready: environment-protobuf.yml
.env/arm/.ready: tests/arm/environment.yml
.env/test/.ready: tests/environment.yml
.env/interop/.ready: tests/interop/environment.yml
.env/lint/.ready: tests/lint-environment.yml
.env/bench/.ready: bench/environment.yml
.env/build/.ready .env/test/.ready .env/interop/.ready .env/lint/.ready .env/bench/.ready .env/protobuf/.ready .env/arm/.ready:
	scripts/create-environment $< $(CURDIR)/$(@D)
	touch $@
