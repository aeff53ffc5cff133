// Memory and copies. They check what a GPU would only get wrong.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>

#include "emulation.h"

namespace {

constexpr size_t kCapacity = size_t{32} << 30;
constexpr int kPinned = -1;

struct Allocation {
  size_t bytes;
  /// The GPU's number, or kPinned.
  int place;
};

std::map<const char*, Allocation>& allocations() {
  static auto& all = *new std::map<const char*, Allocation>;
  return all;
}

/// A protection key keeps the host out of the GPUs' pages at no cost. It is -1 on a processor that
/// has none.
const int kKey = [] {
  const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  weftStandIn()->protectsMemory = key >= 0;
  return key;
}();
const size_t kPage = sysconf(_SC_PAGESIZE);

const Allocation* allocationOf(const void* start, size_t bytes) {
  const auto* first = static_cast<const char*>(start);
  auto after = allocations().upper_bound(first);
  if (after-- == allocations().begin()) return nullptr;
  return first + bytes <= after->first + after->second.bytes ? &after->second : nullptr;
}

bool liesIn(int place, const void* start, size_t bytes) {
  const auto held = emulation::lock();
  const Allocation* found = allocationOf(start, bytes);
  return found && found->place == place;
}

size_t pagesFor(size_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }

// A page that cannot be touched follows each allocation.
cudaError_t allocateIn(int place, void** start, size_t bytes) {
  const auto held = emulation::lock();
  size_t available = 0;
  size_t total = 0;
  cudaMemGetInfo(&available, &total);
  if (bytes > available) return cudaErrorMemoryAllocation;
  *start = mmap(nullptr, pagesFor(bytes) + kPage, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*start == MAP_FAILED) return cudaErrorMemoryAllocation;
  pkey_mprotect(*start, pagesFor(bytes), PROT_READ | PROT_WRITE, place == kPinned ? -1 : kKey);
  allocations()[static_cast<char*>(*start)] = {bytes, place};
  if (place != kPinned) emulation::counts().allocatedBytes += bytes;
  return cudaSuccess;
}

/// Returns what unmaps it.
emulation::Work forget(void* start) {
  const auto held = emulation::lock();
  const auto found = allocations().extract(static_cast<char*>(start));
  emulation::require(!found.empty(), "a free needs its allocation");
  emulation::counts().allocatedBytes -= found.mapped().bytes;
  return
      [start, bytes = pagesFor(found.mapped().bytes) + kPage] { return munmap(start, bytes) == 0; };
}

bool hasPools(int gpu) {
  int has = 0;
  cudaDeviceGetAttribute(&has, cudaDevAttrMemoryPoolsSupported, gpu);
  return has != 0;
}

}  // namespace

bool emulation::isOnDevice(const void* start, size_t bytes) {
  return liesIn(currentGpu(), start, bytes);
}

void emulation::setAccess(bool isAllowed) {
  if (kKey >= 0) pkey_set(kKey, isAllowed ? 0 : PKEY_DISABLE_ACCESS);
}

void emulation::unpoisonAll() {
  for ([[maybe_unused]] const auto& [start, allocation] : allocations())
    ASAN_UNPOISON_MEMORY_REGION(start, allocation.bytes);
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  const auto held = emulation::lock();
  *available = *total = kCapacity;
  for (const auto& [start, allocation] : allocations())
    *available -= allocation.place == emulation::currentGpu() ? allocation.bytes : 0;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, size_t bytes) {
  return allocateIn(emulation::currentGpu(), start, bytes);
}

cudaError_t cudaMallocAsync(void** start, size_t bytes, cudaStream_t /*stream*/) {
  return hasPools(emulation::currentGpu()) ? cudaMalloc(start, bytes) : cudaErrorNotSupported;
}

cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned /*flags*/) {
  emulation::waitForDevice();
  const auto held = emulation::lock();
  ++emulation::counts().pinnedAllocations;
  return allocateIn(kPinned, start, bytes);
}

cudaError_t cudaFree(void* start) {
  emulation::waitForDevice();
  forget(start)();
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* start, cudaStream_t stream) {
  return emulation::enqueue(stream, forget(start));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto held = emulation::lock();
  const Allocation* found = allocationOf(pointer, 0);
  attributes->device = found ? found->place : -2;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int number) {
  static constexpr int kOwners[emulation::kGpus] = {0, 1};
  *pool = &kOwners[number];
  return hasPools(number) ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access,
                                 size_t count) {
  return count == 1 && access->location.id != *pool ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  if (!emulation::isOnDevice(to, bytes)) return cudaErrorInvalidValue;
  if (weftStandIn()->skipsKernels) return cudaSuccess;
  return emulation::enqueue(stream, [=] {
    // Whole pages of zeros need not be touched.
    const bool startsPage = byte == 0 && reinterpret_cast<uintptr_t>(to) % kPage == 0;
    const size_t dropped = startsPage && bytes > 16 * kPage ? bytes / kPage * kPage : 0;
    if (dropped > 0) madvise(to, dropped, MADV_DONTNEED);
    std::memset(static_cast<char*>(to) + dropped, byte, bytes - dropped);
    return true;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool isUpload = kind == cudaMemcpyHostToDevice;
  const bool isDownload = kind == cudaMemcpyDeviceToHost;
  if (emulation::isOnDevice(to, bytes) == isDownload ||
      !liesIn(isUpload ? kPinned : emulation::currentGpu(), from, bytes))
    return cudaErrorInvalidValue;
  if (isUpload || isDownload) {
    emulation::require(!emulation::isCaptured(stream),
                       "a CUDA graph would not keep the host's array");
    const auto held = emulation::lock();
    ++(isUpload ? emulation::counts().uploads : emulation::counts().downloads);
  }
  // A copy to memory that is not pinned returns only when it is done.
  if (isDownload) {
    cudaStreamSynchronize(stream);
    const auto held = emulation::lock();
    emulation::setAccess(true);
    weftStandIn()->skipsKernels ? std::memset(to, 0, bytes) : std::memcpy(to, from, bytes);
    emulation::setAccess(false);
    return cudaSuccess;
  }
  const std::string_view source(static_cast<const char*>(from), isUpload ? bytes : 0);
  return emulation::enqueue(stream, [=, before = std::string(source)] {
    emulation::require(source == before,
                       "the source of an upload must stay until it has been read");
    std::memcpy(to, from, bytes);
    return true;
  });
}
