#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <vector>

#include "weft/nmt/search.h"

namespace weft::nmt {

/// Runs the requests of any number of threads on one model, in batches that they share.
///
/// Each worker has a graph and a search of its own. With little work only the first is busy, and
/// the threads share each of its steps. A GPU has one worker.
class Scheduler {
 public:
  struct Setup {
    std::vector<Member> ensemble;
    Vocabulary target;
    std::function<Ptr<ExpressionGraph>(size_t worker)> newGraph;
    /// The CPU's threads, or the GPUs.
    size_t workers = 1;
    SearchCapacity capacity;
  };

  /// What a request may do on a worker. Its tasks' `finish` may use it too.
  struct Worker {
    std::function<void(SearchTask)> search;
    /// An inference graph with the weights, for work that is not a search.
    std::function<Ptr<ExpressionGraph>()> graph;
  };

  struct Request {
    size_t items = 0;
    /// Roughly, of each item.
    size_t hypotheses = 1;
    /// Called on any thread, for the items in their order. Requests take turns.
    std::function<void(size_t item, const Worker& worker)> start;
    /// Set it to cancel the request.
    Ptr<std::atomic<bool>> isCancelled = New<std::atomic<bool>>();
  };

  explicit Scheduler(Setup setup);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// The future is ready once nothing of the request runs any more. It has the request's first
  /// error, which touches no other request.
  std::future<void> submit(Request request);
  /// Submits and waits. If `poll` throws, the request is cancelled first.
  void run(Request request, const Poll& poll);

 private:
  struct Job;
  struct Failure;
  struct State;
  State& state();

  Setup setup_;
  std::atomic<State*> state_;
};

/// A request that runs while its caller goes on. Destroying it cancels the request, and waits until
/// nothing of that runs any more.
class Submission {
 public:
  Submission(Scheduler& scheduler, Scheduler::Request request)
      : isCancelled_(request.isCancelled), done_(scheduler.submit(std::move(request))) {}
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission() {
    *isCancelled_ = true;
    done_.wait();
  }

  bool hasEnded(std::chrono::milliseconds patience = {}) const {
    return done_.wait_for(patience) == std::future_status::ready;
  }
  /// Waits for the end, and throws the request's error.
  void get() const { done_.get(); }

 private:
  Ptr<std::atomic<bool>> isCancelled_;
  std::shared_future<void> done_;
};

/// How long a caller that waits goes without calling its Poll. In `run`, that grows up to tenfold.
constexpr std::chrono::milliseconds kPollPeriod{20};

}  // namespace weft::nmt
