// A block's threads are fibers, and a warp runs as far as it can before the next one starts.
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <span>
#include <utility>
#include <vector>

#include "cuda_pipeline_primitives.h"
#include "emulation.h"

namespace weft::kernel::cuda {
alignas(128) thread_local uint8_t dynamicShared[emulation::kMostSharedBytes];
}

namespace emulation {
namespace {

namespace context = boost::context;

enum class State { Unstarted, Ready, WaitsForWarp, WaitsForBlock, Done };

/// An asynchronous copy, and the number of commits before it.
struct Copy {
  void* to;
  const void* from;
  size_t bytes, batch;
};

struct Thread {
  State state;
  dim3 index;
  void* brought;
  void (*settle)(void* const* all);
  /// While it waits.
  context::fiber paused;
  std::vector<Copy> copies;
  size_t commits;
};

/// Switching stacks takes most of the time. So a thread that waits hands over to the next itself,
/// and one that ends leaves its stack to the next.
class Scheduler {
 public:
  void run(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    sharedBytes_ = config.dynamicSmemBytes;
    count_ = blockDim.x * blockDim.y;
    for (unsigned i = 0; i < count_; ++i) threads_[i].index = {i % blockDim.x, i / blockDim.x};
    backwards_ = !backwards_;
    block_ = 0;
    startBlock();
    switchTo(pickNext(), caller_);
  }

  void wait(State reason) {
    Thread& own = *current_;
    own.state = reason;
    if (Thread* next = pickNext(); next != &own) switchTo(next, own.paused);
  }

  Thread& current() const { return *current_; }
  unsigned lane() const { return (current_ - threads_.data()) % kLanes; }

 private:
  unsigned inTurn(unsigned i, unsigned count) const { return backwards_ ? count - 1 - i : i; }

  void startBlock() {
    std::memset(weft::kernel::cuda::dynamicShared, 0xff, sharedBytes_);  // NaN in every float type
    blockIdx = {inTurn(block_, gridDim.x), 0};
    for (unsigned i = 0; i < count_; ++i) threads_[i].state = State::Unstarted;
    turn_ = atShuffle_ = atBarrier_ = 0;
  }

  /// Once all lanes of a warp have stopped at a shuffle, gives them their turns again.
  void settleWarp() {
    require(std::exchange(atShuffle_, 0) == kLanes, "all lanes of a warp must reach a shuffle");
    turn_ -= kLanes;
    const std::span lanes(&threads_[inTurn(turn_, count_) / kLanes * kLanes], kLanes);
    void* brought[kLanes];
    for (unsigned i = 0; i < kLanes; ++i) {
      require(lanes[i].settle == lanes[0].settle, "all lanes of a warp must make the same call");
      brought[i] = lanes[i].brought;
      lanes[i].state = State::Ready;
    }
    if (lanes[0].settle) lanes[0].settle(brought);
  }

  /// Null at the end of the grid.
  Thread* pickNext() {
    if (current_ && current_->state == State::WaitsForWarp) ++atShuffle_;
    if (current_ && current_->state == State::WaitsForBlock) ++atBarrier_;
    if (atShuffle_ > 0 && turn_ % kLanes == 0) settleWarp();
    if (turn_ == count_ && atBarrier_ > 0) {
      require(std::exchange(atBarrier_, 0) == count_,
              "all threads of a block must reach a barrier");
      turn_ = 0;
    } else if (turn_ == count_) {
      if (++block_ == gridDim.x) return current_ = nullptr;
      startBlock();
    }
    current_ = &threads_[inTurn(turn_++, count_)];
    threadIdx = current_->index;
    return current_;
  }

  /// Leaves the running fiber in `keeper`.
  void switchTo(Thread* next, context::fiber& keeper) {
    context::fiber target = std::move(!next                             ? caller_
                                      : next->state == State::Unstarted ? idleFiber()
                                                                        : next->paused);
    keeper_ = &keeper;
    context::fiber left = std::move(target).resume();
    *keeper_ = std::move(left);
  }

  context::fiber& idleFiber() {
    constexpr size_t kStackBytes = size_t{256} << 10;
    if (idleCount_ > 0) return idle_[--idleCount_];
    return idle_[0] = {std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
                       [this](context::fiber&& left) -> context::fiber {
                         *keeper_ = std::move(left);
                         for (;;) runThreads();
                       }};
  }

  void runThreads() {
    Thread* next = current_;
    for (; next && next->state == State::Unstarted; next = pickNext()) {
      (*kernel_)();
      require(next->copies.empty(), "a thread must wait for its copies");
      next->state = State::Done;
    }
    switchTo(next, idle_[idleCount_++]);
  }

  std::array<Thread, 1024> threads_;
  std::array<context::fiber, 1024> idle_;
  size_t idleCount_ = 0;
  context::fiber caller_;
  context::fiber* keeper_ = nullptr;

  const std::function<void()>* kernel_ = nullptr;
  size_t sharedBytes_ = 0;
  Thread* current_ = nullptr;
  /// The threads of a block, the turns that they have had since a barrier, and how many wait.
  unsigned count_ = 0, turn_ = 0, atShuffle_ = 0, atBarrier_ = 0;
  unsigned block_ = 0;
  bool backwards_ = false;
};

// It is never destroyed, since ending a fiber throws, which AddressSanitizer cannot follow.
Scheduler& scheduler = *new Scheduler;

}  // namespace

void runGrid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  require(gridDim.y == 1 && blockDim.x * blockDim.y % kLanes == 0, "only whole warps are emulated");
  [[maybe_unused]] uint8_t* shared = weft::kernel::cuda::dynamicShared;
  ASAN_POISON_MEMORY_REGION(shared + config.dynamicSmemBytes,
                            kMostSharedBytes - config.dynamicSmemBytes);
  scheduler.run(config, kernel);
  ASAN_UNPOISON_MEMORY_REGION(shared, kMostSharedBytes);
}

void waitForBlock() { scheduler.wait(State::WaitsForBlock); }

void meetWarp(void* brought, void (*settle)(void* const* all)) {
  scheduler.current().brought = brought;
  scheduler.current().settle = settle;
  scheduler.wait(State::WaitsForWarp);
}

unsigned lane() { return scheduler.lane(); }

}  // namespace emulation

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
void __pipeline_memcpy_async(void* to, const void* from, size_t bytes) {
  emulation::require(
      (reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % bytes == 0,
      "an asynchronous copy must be aligned to its size");
  emulation::Thread& own = emulation::scheduler.current();
  std::memset(to, 0xff, bytes);
  own.copies.push_back({to, from, bytes, own.commits});
}

void __pipeline_commit() { ++emulation::scheduler.current().commits; }

void __pipeline_wait_prior(size_t pending) {
  emulation::Thread& own = emulation::scheduler.current();
  std::erase_if(own.copies, [&](const emulation::Copy& copy) {
    if (copy.batch + pending >= own.commits) return false;
    std::memcpy(copy.to, copy.from, copy.bytes);
    return true;
  });
}
// NOLINTEND(bugprone-reserved-identifier)
