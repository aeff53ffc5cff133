# The everyday commands. Each installs the Debian or Ubuntu packages that it needs.
BUILD ?= build
CORPUS ?= $(wildcard ../shared/data/multi30k)
MARIAN_MODEL ?= $(wildcard ../shared/marian/ende)
GPU_KIT ?= $(BUILD)/gpu-kit.tar.gz
FUZZ_SECONDS ?= 60
# What `make wheel` builds in: docker, podman or none. By default it takes the first that is there.
ENGINE ?=
JOBS ?= $(shell nproc)

BUILD_PACKAGES = g++ cmake ninja-build pkg-config libzip-dev libyaml-cpp-dev libsentencepiece-dev \
  libicu-dev libonig-dev libarchive-dev zlib1g-dev libzstd-dev libopenmpi-dev libboost-context-dev \
  libspdlog-dev libfmt-dev libcli11-dev libutf8proc-dev libgtest-dev libgmock-dev nlohmann-json3-dev \
  libexpat1-dev libgumbo-dev libmd4c-dev libboost-dev libcld2-dev liburiparser-dev
WITH_PYTHON = -DWEFT_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(BUILD))/venv/bin/python
FOR_ONE_RUN = -DWEFT_UNITY_FILES=40
ON_CPU = $(FOR_ONE_RUN) -DWEFT_CUDA=OFF -DWEFT_MPI=OFF
ENGINE_ALONE = $(ON_CPU) -DWEFT_TOOLKIT=OFF
CTEST = ctest --output-on-failure --parallel $(JOBS) --no-tests=error

# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
compile = cmake -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1) -j $(JOBS) --target $(3)

.PHONY: build demo test test-arm bench package wheel test-wheel gpu-kit gpu-check gpu-tests gpu-benchmarks sanitize fuzz lint format libraries dependencies venv clean

build: libraries
	$(call compile,$(BUILD),,weft_all)

demo: libraries
	@scripts/install-packages graphviz
	$(call compile,$(BUILD),,weft_cli demo_graph)
	examples/demo/run.sh $(BUILD)

test: venv
	@scripts/install-packages qemu-user openmpi-bin zstd graphviz clang-19 git dpkg-dev file groff-base \
	  chromium curl openssl mpich libmpich-dev
	@scripts/unpack-nginx $(BUILD)/nginx
	$(call compile,$(BUILD),$(WITH_PYTHON),all)
	$(CTEST) --test-dir $(BUILD)

test-arm: libraries
	@scripts/install-packages g++-aarch64-linux-gnu qemu-user
	scripts/arm-libraries $(BUILD)/arm/root libzip-dev libfmt-dev libgtest-dev nlohmann-json3-dev
	$(call compile,$(BUILD)/arm,$(ENGINE_ALONE) --toolchain cmake/aarch64.cmake,test_operators)
	$(CTEST) --test-dir $(BUILD)/arm --label-regex arm

package: build
	@scripts/install-packages dpkg-dev file
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages
	rm -r $(BUILD)/packages/_CPack_Packages

wheel:
	@scripts/install-packages mmdebstrap debian-archive-keyring dpkg-dev pkg-config python3-venv python3-dev
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/wheel/build $(BUILD)/wheel $(BUILD)/dist $(ENGINE)

test-wheel:
	@scripts/install-packages mmdebstrap debian-archive-keyring
	scripts/wheel/test-in-bare-root $(BUILD)/dist/*.whl $(BUILD)/dist/weft-*.tar.gz

bench: venv
	@scripts/install-packages openmpi-bin libtcmalloc-minimal4
	$(call compile,$(BUILD),$(WITH_PYTHON),benchmarks)
	bench/run.sh $(BUILD) $(CORPUS) $(MARIAN_MODEL:%=--marian-model %) $(OPTIONS)

gpu-kit: libraries
	@scripts/install-packages patchelf
	$(call compile,$(BUILD),,gpu_kit)
	scripts/gpu-check/pack $(BUILD) $(GPU_KIT)

gpu-check:
	$(MAKE) --keep-going -j1 gpu-tests gpu-benchmarks

# With a kit of these sources they need no packages.
gpu-tests gpu-benchmarks:
	@scripts/gpu-check/is-current $(GPU_KIT) || $(MAKE) gpu-kit
	scripts/gpu-check/$(@:gpu-%=%) $(GPU_KIT) $(OPTIONS)

# The usual build trains the models that the server's tests need.
sanitize: venv
	$(call compile,$(BUILD)/asan,$(ENGINE_ALONE) '-DWEFT_SANITIZE=address$(comma)undefined',test_io test_operators test_graph test_internals test_gpu emulated_gpu)
	$(CTEST) --test-dir $(BUILD)/asan --label-regex 'io|operators|graph|internals|emulated|turing'
	$(call compile,$(BUILD)/tsan,$(ON_CPU) -DWEFT_TOOLKIT=ON -DWEFT_SANITIZE=thread,test_threads test_scheduler weft_cli)
	$(BUILD)/tsan/bin/test_threads
	$(BUILD)/tsan/bin/test_scheduler
	$(call compile,$(BUILD),,weft_cli)
	WEFT_BUILD_DIR=$(abspath $(BUILD)) WEFT_SERVER=$(abspath $(BUILD))/tsan/bin/weft WEFT_SOAK_REQUESTS=2000 \
	  $(BUILD)/venv/bin/pytest -q -p no:cacheprovider $(patsubst %,tests/server/test_%.py,limits websocket soak)

fuzz: build
	@scripts/install-packages clang-19 libclang-rt-19-dev python3
	scripts/fuzz $(BUILD) $(JOBS) $(FUZZ_SECONDS)

lint: venv
	@scripts/install-packages clang-format-19 clang-tidy-22
	$(call compile,$(BUILD),$(WITH_PYTHON),python_package)
	cmake -B $(BUILD)/lint -G Ninja --log-level=WARNING $(WITH_PYTHON) $(FOR_ONE_RUN)
	scripts/lint $(BUILD) $(JOBS)

format:
	@scripts/install-packages clang-format-19
	git ls-files '*.h' '*.cpp' '*.inc' '*.cu' '*.cuh' | xargs clang-format-19 -i
	if [ -x $(BUILD)/venv/bin/ruff ]; then $(BUILD)/venv/bin/ruff format; fi

libraries:
	@scripts/install-packages $(BUILD_PACKAGES)

dependencies: libraries
	@scripts/install-packages python3-venv python3-dev

venv: dependencies
	scripts/venv $(BUILD)/venv -r scripts/requirements.txt

clean:
	rm -rf $(BUILD)

comma = ,
