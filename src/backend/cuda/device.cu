#include <cstring>
#include <exception>
#include <utility>

#include "backend/cuda/device.h"

namespace weft::kernel::cuda {
namespace {

/// Its attributes tell which of the module's architectures the driver has picked.
__global__ void probe(int /*unused*/) {}

int attributeOf(int gpu, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, gpu));
  return value;
}

template <class T>
T* allocatePinned(size_t count) {
  void* block = nullptr;
  check(cudaHostAlloc(&block, count * sizeof(T), cudaHostAllocMapped));
  return static_cast<T*>(block);
}

}  // namespace

Device& Device::of(size_t number) {
  // Never destroyed: a program's static graph may outlive them.
  static auto& mutex = *new std::mutex;
  static auto& devices = *new std::map<size_t, Device*>;
  const std::lock_guard lock(mutex);
  Device*& device = devices[number];
  if (!device) device = new Device(static_cast<int>(number));
  return *device;
}

Device::Device(int gpu) : number(gpu) {
  check(cudaSetDevice(gpu));
  const int major = attributeOf(gpu, cudaDevAttrComputeCapabilityMajor);
  const int minor = attributeOf(gpu, cudaDevAttrComputeCapabilityMinor);
  architecture = 10 * major + minor;
  if (architecture < 75)
    throwError("its compute capability is {}.{}, and 7.5 is needed", major, minor);
  cudaFuncAttributes code{};
  if (const cudaError_t status = cudaFuncGetAttributes(&code, probe); status != cudaSuccess) {
    cudaGetLastError();
    throwError("{}; build weft with -DCMAKE_CUDA_ARCHITECTURES={}{}", cudaGetErrorString(status),
               major, minor);
  }
  isAmpereOrLater = code.ptxVersion >= 80;
  sharedBytes = attributeOf(gpu, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  hasMemoryPools_ = attributeOf(gpu, cudaDevAttrMemoryPoolsSupported) != 0;
  check(cudaEventCreateWithFlags(&fence_, cudaEventDisableTiming));
  for (cudaEvent_t& event : copied_)
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  staging_ = allocatePinned<uint8_t>(kSegments * kSegmentBytes);
  check(cublasLtCreate(&blas));
}

// cudaMalloc and cudaFree may wait for all the GPU's work, and so for an exchange with a worker
// that waits for this one. Only some virtual GPUs have nothing else.
Pages Device::allocate(size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    for (void* block : std::exchange(unfreed_, {})) cudaFree(block);
  }
  void* start = nullptr;
  const size_t size = std::max<size_t>(bytes, 1);
  const auto attempt = [&] {
    return hasMemoryPools_ ? cudaMallocAsync(&start, size, nullptr) : cudaMalloc(&start, size);
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    check(cudaStreamSynchronize(nullptr));  // frees may still be waiting for their turn
    status = attempt();
  }
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // or the next library to ask would find it
    size_t available = 0;
    size_t total = 0;
    cudaMemGetInfo(&available, &total);
    throw AllocationException(formatMessage(
        "out of memory on GPU {}: {} MB more are needed, and {} of its {} MB are free", number,
        divideUp(bytes, 1 << 20), available >> 20, total >> 20));
  }
  check(status);
  Pages pages(static_cast<uint8_t*>(start), {release, bytes});
  check(cudaMemsetAsync(start, 0, bytes, nullptr));
  return pages;
}

// It reports nothing: it may run in a destructor, or after the runtime has ended.
void Device::release(uint8_t* start, size_t /*bytes*/) {
  cudaPointerAttributes place{};
  if (cudaPointerGetAttributes(&place, start) != cudaSuccess || place.device < 0) return;
  Device& device = of(place.device);
  const PassingVisit visit(place.device);
  if (device.hasMemoryPools_) {
    cudaEventRecord(device.fence_, nullptr);
    cudaFreeAsync(start, nullptr);
  } else if (std::uncaught_exceptions() == 0) {
    cudaFree(start);
  } else {
    // A worker that has failed must not wait before it has told the others.
    const std::lock_guard lock(device.mutex_);
    device.unfreed_.push_back(start);
  }
}

void Device::upload(void* to, const void* from, size_t bytes) {
  const std::lock_guard lock(stagingMutex_);
  for (size_t done = 0; done < bytes;) {
    const size_t part = std::min(bytes - done, kSegmentBytes);
    if (staged_ + part > kSegmentBytes) {
      check(cudaEventRecord(copied_[segment_], nullptr));
      segment_ = (segment_ + 1) % kSegments;
      staged_ = 0;
      check(cudaEventSynchronize(copied_[segment_]));
    }
    uint8_t* place = staging_ + segment_ * kSegmentBytes + staged_;
    std::memcpy(place, static_cast<const char*>(from) + done, part);
    staged_ += roundedUp(part, 16);
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, place, part, cudaMemcpyHostToDevice,
                          currentStream));
    done += part;
  }
}

std::unique_ptr<Channel> Device::borrowChannel() {
  const std::lock_guard lock(mutex_);
  if (idleChannels_.empty()) {
    auto made = std::make_unique<Channel>();
    check(cudaStreamCreateWithFlags(&made->stream, cudaStreamDefault));
    made->fault = allocatePinned<uint64_t>(1);
    idleChannels_.push_back(std::move(made));
  }
  std::unique_ptr<Channel> channel = std::move(idleChannels_.back());
  idleChannels_.pop_back();
  *channel->fault = 0;
  return channel;
}

void Device::giveBack(std::unique_ptr<Channel> channel) {
  const std::lock_guard lock(mutex_);
  idleChannels_.push_back(std::move(channel));
}

std::optional<Device::ProductChoice> Device::choiceFor(const ProductKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = choices_.find(key);
  return found == choices_.end() ? std::nullopt : std::optional(found->second);
}

void Device::remember(const ProductKey& key, const ProductChoice& choice) {
  // In training, nearly every batch brings new shapes.
  constexpr size_t kMostChoices = 16384;
  const std::lock_guard lock(mutex_);
  if (choices_.size() == kMostChoices) choices_.clear();
  choices_[key] = choice;
}

}  // namespace weft::kernel::cuda
