// Memory and copies, which happen at once. They check what a GPU would only get wrong.
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "cuda_runtime.h"

namespace {

constexpr size_t kCapacity = size_t{8} << 30;
constexpr int kCapabilities[] = {90, 75};
constexpr int kPinned = -1;

struct Allocation {
  size_t bytes;
  /// The GPU's number, or kPinned.
  int place;
};

struct Memory {
  std::recursive_mutex mutex;
  std::map<const char*, Allocation> allocations;
  /// For each GPU, the sources of the uploads since the last wait, and what they held.
  std::vector<std::pair<const char*, std::string>> uploads[2];
}& memory = *new Memory;

thread_local int currentGpu = 0;

bool liesIn(int place, const void* start, size_t bytes) {
  const std::lock_guard lock(memory.mutex);
  const auto* first = static_cast<const char*>(start);
  auto after = memory.allocations.upper_bound(first);
  if (after-- == memory.allocations.begin()) return false;
  return after->second.place == place && first + bytes <= after->first + after->second.bytes;
}

cudaError_t allocateIn(int place, void** start, size_t bytes) {
  const std::lock_guard lock(memory.mutex);
  if (posix_memalign(start, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  memory.allocations[static_cast<char*>(*start)] = {bytes, place};
  return cudaSuccess;
}

}  // namespace

bool emulation::isOnDevice(const void* start, size_t bytes) {
  return liesIn(currentGpu, start, bytes);
}
int emulation::capability() { return kCapabilities[currentGpu]; }

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorInvalidValue ? "invalid argument" : "the call failed";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = std::size(kCapabilities);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
  currentGpu = number;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number) {
  const int both = kCapabilities[number];
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? both / 10 : both % 10;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  const std::lock_guard lock(memory.mutex);
  *available = *total = kCapacity;
  for (const auto& [start, allocation] : memory.allocations)
    *available -= allocation.place == currentGpu ? allocation.bytes : 0;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, size_t bytes) {
  size_t available = 0;
  size_t total = 0;
  cudaMemGetInfo(&available, &total);
  return bytes > available ? cudaErrorMemoryAllocation : allocateIn(currentGpu, start, bytes);
}

cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned /*flags*/) {
  return allocateIn(kPinned, start, bytes);
}

cudaError_t cudaFree(void* start) {
  const std::lock_guard lock(memory.mutex);
  emulation::require(memory.allocations.erase(static_cast<char*>(start)) == 1,
                     "a free needs its allocation");
  std::free(start);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* start) { return cudaFree(start); }

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t /*stream*/) {
  if (!emulation::isOnDevice(to, bytes)) return cudaErrorInvalidValue;
  std::memset(to, byte, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (kind != cudaMemcpyDeviceToHost || emulation::isOnDevice(to, 1) ||
      !emulation::isOnDevice(from, bytes))
    return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  const bool isUpload = kind == cudaMemcpyHostToDevice;
  if (!emulation::isOnDevice(to, bytes) || !liesIn(isUpload ? kPinned : currentGpu, from, bytes))
    return cudaErrorInvalidValue;
  const std::lock_guard lock(memory.mutex);
  const auto* source = static_cast<const char*>(from);
  if (isUpload) memory.uploads[currentGpu].emplace_back(source, std::string(source, bytes));
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  const std::lock_guard lock(memory.mutex);
  for (const auto& [source, contents] : memory.uploads[currentGpu])
    emulation::require(contents == std::string_view(source, contents.size()),
                       "the source of an upload must stay until the next wait");
  memory.uploads[currentGpu].clear();
  return cudaSuccess;
}
