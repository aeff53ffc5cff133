// A block's threads are fibers, and a warp runs as far as it can before the next one starts.
#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <span>

#include "cuda_runtime.h"

namespace emulation {
namespace {

namespace context = boost::context;

constexpr unsigned kLanes = 32;

enum class State { Ready, WaitsForWarp, WaitsForBlock, Done };

struct Thread {
  void pause(State reason) {
    state = reason;
    other = std::move(other).resume();
  }

  /// The thread's own context while it is paused, and the scheduler's while it runs.
  context::fiber other;
  State state = State::Done;
  unsigned number = 0;
  uint64_t given = 0;
  uint64_t received = 0;
  unsigned source = 0;
};

// It is never destroyed, since ending a fiber throws, which AddressSanitizer cannot follow.
struct Scheduler {
  std::mutex mutex;
  std::array<Thread, 1024> threads;
  Thread* current = nullptr;
  const std::function<void()>* kernel = nullptr;
  bool backwards = false;
}& scheduler = *new Scheduler;

unsigned inTurn(unsigned i, unsigned count) { return scheduler.backwards ? count - 1 - i : i; }

void resume(Thread& thread) {
  constexpr size_t kStackBytes = size_t{256} << 10;
  if (!thread.other) {
    thread.other = {std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
                    [&thread](context::fiber&& caller) -> context::fiber {
                      thread.other = std::move(caller);
                      for (;; thread.pause(State::Done)) (*scheduler.kernel)();
                    }};
  }
  scheduler.current = &thread;
  threadIdx = {thread.number % blockDim.x, thread.number / blockDim.x};
  context::fiber paused = std::move(thread.other).resume();
  thread.other = std::move(paused);
}

/// Returns whether it ends at a barrier.
bool runWarp(std::span<Thread, kLanes> lanes) {
  for (;;) {
    unsigned exchanging = 0;
    bool waits = false;
    for (unsigned i = 0; i < kLanes; ++i) {
      Thread& thread = lanes[inTurn(i, kLanes)];
      if (thread.state != State::Done) resume(thread);
      exchanging += thread.state == State::WaitsForWarp ? 1 : 0;
      waits = waits || thread.state == State::WaitsForBlock;
    }
    if (exchanging == 0) return waits;
    require(exchanging == kLanes, "all lanes of a warp must reach a shuffle");
    for (Thread& thread : lanes) thread.received = lanes[thread.source % kLanes].given;
  }
}

void runBlock(unsigned count) {
  const std::span threads(scheduler.threads.data(), count);
  for (unsigned i = 0; i < count; ++i) {
    threads[i].number = i;
    threads[i].state = State::Ready;
  }
  for (;;) {
    bool waits = false;
    for (unsigned i = 0; i < count / kLanes; ++i)
      waits |= runWarp(threads.subspan(inTurn(i, count / kLanes) * kLanes).first<kLanes>());
    if (!waits) return;
    require(std::ranges::count(threads, State::WaitsForBlock, &Thread::state) == count,
            "all threads of a block must reach a barrier");
  }
}

}  // namespace

void runGrid(dim3 blocks, dim3 threads, const std::function<void()>& kernel) {
  require(blocks.y == 1 && threads.x * threads.y % kLanes == 0, "only whole warps are emulated");
  const std::lock_guard lock(scheduler.mutex);
  scheduler.kernel = &kernel;
  scheduler.backwards = !scheduler.backwards;
  blockDim = threads;
  for (unsigned i = 0; i < blocks.x; ++i) {
    blockIdx = {inTurn(i, blocks.x), 0};
    runBlock(threads.x * threads.y);
  }
}

void waitForBlock() { scheduler.current->pause(State::WaitsForBlock); }

uint64_t exchange(uint64_t word, unsigned source) {
  Thread& thread = *scheduler.current;
  thread.given = word;
  thread.source = source;
  thread.pause(State::WaitsForWarp);
  return thread.received;
}

unsigned lane() { return scheduler.current->number % kLanes; }

void require(bool holds, const char* rule) {
  if (holds) return;
  std::cerr << "emulated CUDA: " << rule << '\n';
  std::_Exit(EXIT_FAILURE);
}

}  // namespace emulation
