#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace weft {

/// Runs numbered tasks on the caller and on workers that start when first needed. The caller waits
/// for tasks, never for workers, so a worker that gets no core delays at most the task it took.
class ThreadPool {
 public:
  static constexpr size_t kMaxThreads = 1024;

  /// `threads` counts the caller.
  explicit ThreadPool(size_t threads) : threads_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stopWorkers(); }

  size_t threads() const { return threads_; }
  void resize(size_t threads);

  /// Calls `task(i)` for each `i` below `count`, and rethrows the first exception among them.
  /// A task must not use the pool.
  template <class Task>
  void run(int64_t count, const Task& task) {
    if (count > 1 && threads_ > 1) {
      share(count, &task, [](const void* t, int64_t i) { (*static_cast<const Task*>(t))(i); });
    } else {
      for (int64_t i = 0; i < count; ++i) task(i);
    }
  }

  /// Calls `task(begin, end)` on runs of `[0, count)`, given the cost of one item in cycles.
  /// Small jobs stay on the caller. How the runs are cut must not affect the result.
  template <class Task>
  void runRanges(int64_t count, int64_t cyclesPerItem, const Task& task) {
    const int64_t pieces = std::min(count, piecesFor(count * cyclesPerItem));
    if (pieces == 1) return task(0, count);
    run(pieces, [&](int64_t i) { task(count * i / pieces, count * (i + 1) / pieces); });
  }

  /// Into how many tasks a job of that many cycles is best cut.
  int64_t piecesFor(int64_t cycles) const {
    constexpr int64_t kSmallestTask = 8000;  // a few times what handing it to a worker costs
    constexpr int64_t kTasksPerThread = 16;  // evens out threads of unequal speed
    const auto threads = static_cast<int64_t>(threads_);
    const int64_t pieces = std::min(cycles / kSmallestTask, kTasksPerThread * threads);
    if (threads == 1 || pieces < 2) return 1;
    return pieces < threads ? pieces : pieces / threads * threads;
  }

 private:
  using Invoke = void (*)(const void* task, int64_t index);

  void share(int64_t count, const void* task, Invoke invoke);
  void runUnclaimed(bool fromBack);
  bool hasUnclaimed() const;
  void work(bool fromBack);
  void stopWorkers();
  void forgetParentsWorkers();
  template <class Condition>
  void waitUntil(const Condition& condition);
  void wakeSleepers();

  size_t threads_;
  std::vector<std::thread> workers_;
  /// How many forks lay behind the process that started them.
  int forks_ = 0;

  // A claimed task keeps these three valid: the job cannot end before it does.
  const void* task_ = nullptr;
  Invoke invoke_ = nullptr;
  std::exception_ptr failure_;

  /// The unclaimed tasks: the first in the low half, one past the last in the high half.
  alignas(64) std::atomic<uint64_t> unclaimed_{0};
  std::atomic<int64_t> unfinished_{0};

  alignas(64) std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace weft
