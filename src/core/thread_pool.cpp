#include "core/thread_pool.h"

#include <pthread.h>

#include <chrono>
#include <system_error>
#include <utility>

#include "core/processor.h"
#include "weft/error.h"

namespace weft {
namespace {

constexpr uint64_t kOneFromBack = uint64_t{1} << 32;

uint32_t frontOf(uint64_t tasks) { return static_cast<uint32_t>(tasks); }
uint32_t backOf(uint64_t tasks) { return static_cast<uint32_t>(tasks >> 32); }

int forksSoFar() {
  static int forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

// The child of a fork has none of the workers, so it can neither join nor wake them.
void ThreadPool::forgetParentsWorkers() {
  if (std::exchange(forks_, forksSoFar()) == forksSoFar()) return;
  for (std::thread& worker : workers_) std::construct_at(&worker);
  workers_.clear();
  std::construct_at(&mutex_);
  std::construct_at(&wake_);
  sleepers_ = 0;
}

void ThreadPool::resize(size_t threads) {
  stopWorkers();
  threads_ = threads;
}

void ThreadPool::stopWorkers() {
  forgetParentsWorkers();
  stopping_ = true;
  wakeSleepers();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
  stopping_ = false;
}

void ThreadPool::share(int64_t count, const void* task, Invoke invoke) {
  forgetParentsWorkers();
  try {
    while (workers_.size() + 1 < threads_) {
      workers_.emplace_back(&ThreadPool::work, this, workers_.size() % 2 == 0);
    }
  } catch (const std::system_error& error) {
    throwError("cannot start {} threads: {}", threads_, error.what());
  }
  task_ = task;
  invoke_ = invoke;
  unfinished_ = count;
  unclaimed_ = static_cast<uint64_t>(count) * kOneFromBack;
  wakeSleepers();
  runUnclaimed(false);
  waitUntil([&] { return unfinished_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// Threads start from opposite ends, so that job after job each meets the rows in its own cache.
void ThreadPool::runUnclaimed(bool fromBack) {
  int64_t finished = 0;
  uint64_t tasks = unclaimed_;
  while (frontOf(tasks) < backOf(tasks)) {
    const uint64_t rest = fromBack ? tasks - kOneFromBack : tasks + 1;
    if (!unclaimed_.compare_exchange_weak(tasks, rest)) continue;
    try {
      invoke_(task_, fromBack ? backOf(rest) : frontOf(tasks));
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    ++finished;
    tasks = unclaimed_;
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) wakeSleepers();
}

bool ThreadPool::hasUnclaimed() const {
  const uint64_t tasks = unclaimed_;
  return frontOf(tasks) < backOf(tasks);
}

void ThreadPool::work(bool fromBack) {
  const FlushDenormals flush;
  while (!stopping_) {
    runUnclaimed(fromBack);
    waitUntil([&] { return stopping_ || hasUnclaimed(); });
  }
}

// Kernels follow each other within microseconds, and waking a sleeper takes tens of them.
template <class Condition>
void ThreadPool::waitUntil(const Condition& condition) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::microseconds(100);
  if (condition()) return;
  for (const auto start = Clock::now(); Clock::now() - start < kSpin;) {
    for (int i = 0; i < 16; ++i) {
      if (condition()) return;
      pauseInSpin();
    }
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  wake_.wait(lock, condition);
  --sleepers_;
}

void ThreadPool::wakeSleepers() {
  if (sleepers_ == 0) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

}  // namespace weft
