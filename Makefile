# The everyday commands. Each installs the Debian or Ubuntu packages that it needs.
BUILD ?= build
CORPUS ?= $(wildcard ../shared/data/multi30k)
MARIAN_MODEL ?= $(wildcard ../shared/marian/ende)
JOBS ?= $(shell nproc)

BUILD_PACKAGES = g++ cmake ninja-build pkg-config libzip-dev libyaml-cpp-dev libsentencepiece-dev \
  libicu-dev zlib1g-dev libboost-context-dev \
  libspdlog-dev libfmt-dev libcli11-dev libutf8proc-dev libgtest-dev libgmock-dev nlohmann-json3-dev
CTEST = ctest --output-on-failure --parallel $(JOBS) --no-tests=error

# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
compile = cmake -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1) -j $(JOBS) --target $(3)

.PHONY: build demo test bench sanitize lint format packages clean

build: packages
	$(call compile,$(BUILD),,weft_all)

demo: packages
	@scripts/install-packages graphviz
	$(call compile,$(BUILD),,weft_cli demo_graph)
	examples/demo/run.sh $(BUILD)

test: packages
	@scripts/install-packages qemu-user python3-venv
	$(call compile,$(BUILD),,all)
	$(CTEST) --test-dir $(BUILD)

bench: packages
	@scripts/install-packages python3-venv
	$(call compile,$(BUILD),,benchmarks)
	bench/run.sh $(BUILD) $(CORPUS) $(MARIAN_MODEL:%=--marian-model %) $(OPTIONS)

sanitize: packages
	$(call compile,$(BUILD)/asan,-DWEFT_TOOLKIT=OFF '-DWEFT_SANITIZE=address$(comma)undefined',test_io test_operators test_graph test_internals)
	$(CTEST) --test-dir $(BUILD)/asan --label-regex 'io|operators|graph|internals'
	$(call compile,$(BUILD)/tsan,-DWEFT_TOOLKIT=OFF -DWEFT_SANITIZE=thread,test_threads)
	$(BUILD)/tsan/bin/test_threads

lint: packages
	@scripts/install-packages clang-format-19 clang-tidy-19 python3-venv
	scripts/lint $(BUILD) $(JOBS)

format:
	@scripts/install-packages clang-format-19
	git ls-files '*.h' '*.cpp' '*.inc' '*.cu' '*.cuh' | xargs clang-format-19 -i

packages:
	@scripts/install-packages $(BUILD_PACKAGES)

clean:
	rm -rf $(BUILD)

comma = ,
