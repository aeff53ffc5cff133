// A "GPU" that is the reference back end, but does its work only when it is waited for, in memory
// that the host cannot touch. A stray read crashes, and a missing wait gives a stale value.
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "../counts.h"
#include "backend/gpu.h"
#include "backend/reference/reference_kernels.h"
#include "map_copy.h"

namespace weft::kernel {
namespace {

class Queue {
 public:
  Pages allocate(size_t bytes);

  void add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    work_.push_back(std::move(work));
  }

  /// Does all that was added and then `last`, and throws the first error that they met.
  void wait(const std::function<void()>& last) {
    const std::lock_guard lock(mutex_);
    drain(last);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  void release(uint8_t* start) {
    const std::lock_guard lock(mutex_);
    drain([] {});
    blocks_.erase(start);
  }

  void requireOwn(const void* array) {
    const std::lock_guard lock(mutex_);
    const auto* first = static_cast<const uint8_t*>(array);
    const auto block = std::make_reverse_iterator(blocks_.upper_bound(first));
    if (first &&
        (block == blocks_.rend() || first > block->first + block->second.get_deleter().bytes))
      throwError("strict device: a kernel was given memory of the host");
  }

 private:
  void protect(int access) {
    for (const auto& [start, pages] : blocks_)
      mprotect(pages.get(), pages.get_deleter().bytes, access);
  }

  void drain(const std::function<void()>& last) {
    weftStandIn()->counts.waits += work_.empty() ? 0 : 1;
    protect(PROT_READ | PROT_WRITE);
    for (const auto& work : std::exchange(work_, {})) {
      try {
        work();
      } catch (const Error&) {
        if (!error_) error_ = std::current_exception();
      }
    }
    last();
    protect(PROT_NONE);
  }

  std::mutex mutex_;
  std::map<const uint8_t*, Pages> blocks_;
  std::vector<std::function<void()>> work_;
  std::exception_ptr error_;
}& queue = *new Queue;

Pages Queue::allocate(size_t bytes) {
  if (bytes > size_t{8} << 30) throw AllocationException("out of memory on GPU: it has 8192 MB");
  const std::lock_guard lock(mutex_);
  Pages pages = allocatePages(bytes);
  uint8_t* start = pages.get();
  mprotect(start, pages.get_deleter().bytes, PROT_NONE);
  blocks_[start] = std::move(pages);
  return {start, {[](uint8_t* own, size_t) { queue.release(own); }}};
}

class StrictMemory final : public MemorySpace {
 public:
  explicit StrictMemory(size_t number) : MemorySpace({number, DeviceType::gpu}) {}

  Pages allocate(size_t bytes) override { return queue.allocate(bytes); }

  void fill(void* to, const void* element, size_t size, size_t count) override {
    queue.requireOwn(to);
    queue.add([=, value = std::string(static_cast<const char*>(element), size)] {
      host()->fill(to, value.data(), size, count);
    });
  }

  void copy(void* to, const void* from, size_t bytes) override {
    queue.requireOwn(to);
    queue.requireOwn(from);
    queue.add([=] { host()->copy(to, from, bytes); });
  }

  void upload(void* to, const void* from, size_t bytes) override {
    queue.requireOwn(to);
    queue.add([=, values = std::string(static_cast<const char*>(from), bytes)] {
      host()->copy(to, values.data(), bytes);
    });
  }

  void download(void* to, const void* from, size_t bytes) override {
    queue.requireOwn(from);
    queue.wait([=] { host()->copy(to, from, bytes); });
  }

  void synchronize() override {
    queue.wait([] {});
  }
};

/// The arrays that a kernel reads, and that a program could have supplied.
template <class K>
void requireOwnInputs(const K& kernel) {
#define CHECK(field)                                                  \
  if constexpr (requires { static_cast<const void*>(kernel.field); }) \
    queue.requireOwn(kernel.field);
  // clang-format off
  CHECK(from) CHECK(in) CHECK(a) CHECK(b) CHECK(a.data) CHECK(b.data) CHECK(bias) CHECK(weights)
  CHECK(table) CHECK(list) CHECK(at.indices) CHECK(logits) CHECK(labels) CHECK(x) CHECK(gamma)
  CHECK(beta) CHECK(q) CHECK(v) CHECK(mask) CHECK(filters) CHECK(condition) CHECK(starts)
  CHECK(keyRows) CHECK(seed)
  // clang-format on
#undef CHECK
}

/// A kernel with copies of all that its descriptor points to on the host.
template <class K>
struct Deferred {
  explicit Deferred(const K& given) : kernel(given) {
    requireOwnInputs(kernel);
    if constexpr (std::is_same_v<K, Map>) own(kernel);
    if constexpr (std::is_same_v<K, Reduce>) own(kernel.source);
    if constexpr (std::is_same_v<K, TopKLogSoftmax>) {
      if (kernel.product) kernel.product = &(product = *kernel.product);
    }
  }

  void own(Map& map) {
    copy.take(map);
    for (const Operand& input : map.inputs) queue.requireOwn(input.data);
  }

  K kernel;
  MapCopy copy;
  Gemm product{};
};

class StrictKernels final : public ReferenceKernels {
 public:
#define X(Kernel)                                                                              \
  void run(const Kernel& kernel) override {                                                    \
    queue.add([own = New<Deferred<Kernel>>(kernel)] { ReferenceKernels().run(own->kernel); }); \
  }
  WEFT_KERNELS(X)
#undef X
};

class StrictModule final : public GpuModule {
 public:
  size_t count() override { return 2; }
  Gpu open(size_t number) override {
    return {New<StrictMemory>(number), std::make_unique<StrictKernels>()};
  }
};

}  // namespace
}  // namespace weft::kernel

weft::kernel::GpuModule* weftGpuModule() {
  static weft::kernel::StrictModule module;
  return &module;
}

weft::test::StandIn* weftStandIn() {
  static weft::test::StandIn standIn{.protectsMemory = true, .defersWork = true};
  return &standIn;
}
