// Built from the pool's own source, so that ThreadSanitizer need not build the library.
#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <chrono>
#include <numeric>
#include <set>
#include <stdexcept>

namespace weft {
namespace {

TEST(ThreadPool, RunsEachTaskOfManyJobsExactlyOnce) {
  for (const size_t threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int job = 0; job < 2000; ++job) {
      std::vector<int> runs(job % 37);
      pool.run(std::ssize(runs), [&](int64_t i) { ++runs[i]; });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    }
  }
}

TEST(ThreadPool, RangesCoverEveryItemOnce) {
  ThreadPool pool(3);
  for (const int64_t count : {0, 1, 2, 7, 1000, 100003}) {
    for (const int64_t cycles : {1, 100000}) {
      std::vector<int> runs(count);
      pool.runRanges(count, cycles, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) ++runs[i];
      });
      ASSERT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPool, SmallJobsStayOnTheCaller) {
  ThreadPool pool(4);
  std::set<std::thread::id> threads;
  pool.runRanges(100, 10, [&](int64_t, int64_t) { threads.insert(std::this_thread::get_id()); });
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});
}

// No task ends before all have begun, so a worker that stayed asleep would hang the test.
TEST(ThreadPool, SleepingWorkersWakeAlsoAfterAResize) {
  ThreadPool pool(2);
  for (const int threads : {2, 2, 4, 4, 3}) {
    if (pool.threads() != static_cast<size_t>(threads)) pool.resize(threads);
    std::atomic<int> begun = 0;
    std::vector<std::thread::id> ids(threads);
    pool.run(threads, [&](int64_t i) {
      ids[i] = std::this_thread::get_id();
      for (++begun; begun < threads;) std::this_thread::yield();
    });
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), threads);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

TEST(ThreadPool, AnExceptionReachesTheCallerAndLeavesThePoolUsable) {
  ThreadPool pool(3);
  const auto failing = [](int64_t i) {
    if (i % 5 == 4) throw std::runtime_error("task");
  };
  EXPECT_THROW(pool.run(50, failing), std::runtime_error);
  std::atomic<int64_t> total = 0;
  pool.run(50, [&](int64_t i) { total += i; });
  EXPECT_EQ(total, 49 * 50 / 2);
}

TEST(ThreadPool, PoolsOnDifferentThreadsDoNotMeet) {
  std::vector<int64_t> totals(3);
  std::vector<std::thread> callers;
  callers.reserve(totals.size());
  for (int64_t& total : totals) {
    callers.emplace_back([&total] {
      ThreadPool pool(2);
      std::vector<int64_t> counts(16);
      for (int job = 0; job < 500; ++job) pool.run(16, [&](int64_t i) { ++counts[i]; });
      total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(totals, std::vector<int64_t>(3, 16 * 500));
}

}  // namespace
}  // namespace weft
