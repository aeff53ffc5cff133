// The GPUs, and the launches of kernels.
#include <cstdlib>
#include <iostream>
#include <map>

#include "emulation.h"

namespace {

constexpr int kCapabilities[emulation::kGpus] = {90, 75};
constexpr size_t kSharedBytes[emulation::kGpus] = {emulation::kMostSharedBytes, 64 << 10};

thread_local int chosenGpu = 0;
int runningGpu = 0;

/// By GPU and kernel, where that has asked for more than the usual.
std::map<std::pair<int, const void*>, size_t>& sharedLimits() {
  static auto& limits = *new std::map<std::pair<int, const void*>, size_t>;
  return limits;
}

}  // namespace

weft::test::StandIn* weftStandIn() {
  static weft::test::StandIn standIn{.isEmulation = true, .defersWork = emulation::kDefersWork};
  return &standIn;
}

namespace emulation {

std::unique_lock<std::recursive_mutex> lock() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

int currentGpu() { return chosenGpu; }
int capability() { return kCapabilities[chosenGpu]; }
int runningCapability() { return kCapabilities[runningGpu]; }
weft::test::GpuCounts& counts() { return weftStandIn()->counts; }

void require(bool holds, const char* rule) {
  if (holds) return;
  std::cerr << "emulated CUDA: " << rule << '\n';
  std::_Exit(EXIT_FAILURE);
}

cudaError_t allowShared(const void* kernel, int bytes) {
  if (static_cast<size_t>(bytes) > kSharedBytes[chosenGpu]) return cudaErrorInvalidValue;
  const auto held = lock();
  sharedLimits()[{chosenGpu, kernel}] = bytes;
  return cudaSuccess;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> call) {
  const unsigned threads = config.blockDim.x * config.blockDim.y;
  if (config.gridDim.x == 0 || threads == 0 || threads > 1024) return cudaErrorInvalidConfiguration;
  const auto held = lock();
  const auto limit = sharedLimits().find({chosenGpu, kernel});
  if (config.dynamicSmemBytes > (limit == sharedLimits().end() ? 48 << 10 : limit->second))
    return cudaErrorInvalidValue;
  return enqueueKernel(config.stream, [config, gpu = chosenGpu, call = std::move(call)] {
    runningGpu = gpu;
    runGrid(config, call);
  });
}

}  // namespace emulation

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorInvalidResourceHandle) return "the stream is another GPU's";
  return status == cudaErrorInvalidValue ? "invalid argument" : "the call failed";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = emulation::kGpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
  chosenGpu = number;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* number) {
  *number = chosenGpu;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number) {
  const int values[] = {kCapabilities[number] / 10, kCapabilities[number] % 10,
                        static_cast<int>(kSharedBytes[number]), number == 0 ? 1 : 0};
  *value = values[attribute];
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int number, int peer) {
  *can = number != peer ? 1 : 0;
  return cudaSuccess;
}
