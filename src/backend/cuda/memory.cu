#include <cstring>
#include <utility>

#include "backend/cuda/memory.h"
#include "core/convert.h"

namespace weft::kernel::cuda {
namespace {

template <class Word>
void fillWords(Word* to, Word word, int64_t count) {
  forEach(count, [=] __device__(int64_t i) { to[i] = word; });
}

}  // namespace

GpuMemory::GpuMemory(size_t number) : MemorySpace({number, DeviceType::gpu}) {
  makeCurrent();
  void* block = nullptr;
  check(cudaHostAlloc(&block, sizeof(Pinned), cudaHostAllocMapped));
  pinned_ = static_cast<Pinned*>(block);
  pinned_->fault = 0;
}

GpuMemory::~GpuMemory() {
  cudaSetDevice(static_cast<int>(device.no));
  cudaStreamSynchronize(nullptr);
  cudaFreeHost(pinned_);
}

void GpuMemory::makeCurrent() { check(cudaSetDevice(static_cast<int>(device.no))); }

Pages GpuMemory::allocate(size_t bytes) {
  makeCurrent();
  void* start = nullptr;
  const cudaError_t status = cudaMalloc(&start, std::max<size_t>(bytes, 1));
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // or the next library to ask would find it
    size_t available = 0;
    size_t total = 0;
    cudaMemGetInfo(&available, &total);
    throw AllocationException(formatMessage(
        "out of memory on GPU {}: {} MB more are needed, and {} of its {} MB are free", device.no,
        divideUp(bytes, 1 << 20), available >> 20, total >> 20));
  }
  check(status);
  Pages pages(static_cast<uint8_t*>(start), {[](uint8_t* own, size_t) { cudaFree(own); }});
  check(cudaMemsetAsync(start, 0, bytes, nullptr));
  return pages;
}

void GpuMemory::fill(void* to, const void* element, size_t size, size_t count) {
  makeCurrent();
  if (size == 1 && count > 0)
    return check(cudaMemsetAsync(to, *static_cast<const uint8_t*>(element), count, nullptr));
  visitWord(size, [&]<class Word>(Word word) {
    std::memcpy(&word, element, sizeof word);
    fillWords(static_cast<Word*>(to), word, count);
  });
}

void GpuMemory::copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0 || to == from) return;
  makeCurrent();
  const auto target = reinterpret_cast<uintptr_t>(to);
  const auto source = reinterpret_cast<uintptr_t>(from);
  if (target < source + bytes && source < target + bytes) {
    const Pages between = allocate(bytes);
    copy(between.get(), from, bytes);
    copy(to, between.get(), bytes);
    return synchronize();
  }
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr));
}

void GpuMemory::upload(void* to, const void* from, size_t bytes) {
  makeCurrent();
  for (size_t done = 0; done < bytes;) {
    const size_t part = std::min(bytes - done, sizeof pinned_->staging);
    if (staged_ + part > sizeof pinned_->staging) synchronize();
    uint8_t* place = pinned_->staging + staged_;
    std::memcpy(place, static_cast<const char*>(from) + done, part);
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, place, part, cudaMemcpyHostToDevice,
                          nullptr));
    staged_ += part;
    done += part;
  }
}

void GpuMemory::download(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return synchronize();
  makeCurrent();
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost));
  afterWaiting();
}

void GpuMemory::synchronize() {
  makeCurrent();
  check(cudaStreamSynchronize(nullptr));
  afterWaiting();
}

void GpuMemory::afterWaiting() {
  staged_ = 0;
  if (const uint64_t fault = std::exchange(pinned_->fault, 0); fault != 0) {
    throwError("a kernel on GPU {} met index {}, which is outside an axis of extent {}", device.no,
               fault & UINT32_MAX, (fault >> 32) - 1);
  }
}

}  // namespace weft::kernel::cuda
