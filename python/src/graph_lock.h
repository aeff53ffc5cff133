// A graph, its nodes and its tensors have no atomic counts, and so belong to one thread at a time.
// Yet a pass runs without the GIL, while any other thread may use or drop an Expr. So every call
// holds the graph's lock, and what is dropped during a pass waits in a list until the call ends.
#pragma once

#include <future>
#include <list>

#include "without_gil.h"

namespace weft::python {

/// A recursive lock whose own state the GIL guards, so that taking it costs next to nothing.
class GraphLock {
 public:
  /// Waits without the GIL. Throws on Ctrl-C, and where the wait could never end.
  void lock() {
    if (depth_ == 0) {
      takeFor(std::this_thread::get_id());
    } else if (owner_ == std::this_thread::get_id() && !isInPass_) {
      ++depth_;
    } else {
      waitForOwner();
    }
  }
  void unlock() noexcept {
    if (--depth_ == 0 && (!dropped_.empty() || !waiters_.empty())) handOver();
  }

  /// For a destructor, which must not wait: takes the object if a pass is running.
  template <class T>
  void keepIfInPass(T& object) {
    if (isInPass_) dropped_.push_back(New<T>(std::move(object)));
  }

  /// Spans the owner's work in the engine, during which other Python threads run.
  class Pass {
   public:
    explicit Pass(GraphLock& lock);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

   private:
    GraphLock& lock_;
  };

  /// Spans Python code that the engine calls, from within a Pass or not.
  class Callback {
   public:
    enum Access { buildsNodes, leavesGraphAlone };

    Callback(GraphLock& lock, Access access);
    Callback(const Callback&) = delete;
    Callback& operator=(const Callback&) = delete;
    ~Callback();

   private:
    GraphLock& lock_;
    bool wasInPass_, wasWithoutGil_;
  };

  static void prepareForForks();

 private:
  struct Waiter {
    std::thread::id thread;
    std::promise<void> turn;
  };

  void takeFor(std::thread::id thread) {
    owner_ = thread;
    depth_ = 1;
    forksOfOwner_ = forks;
  }
  void waitForOwner();
  void requireThatWaitingEnds() const;
  void handOver() noexcept;

  /// How many forks lie behind this process.
  static inline int forks = 0;

  std::thread::id owner_;
  int depth_ = 0;
  int forksOfOwner_ = 0;
  bool isInPass_ = false;
  std::optional<WithoutGil> withoutGil_;
  std::list<Waiter> waiters_;
  std::vector<Ptr<void>> dropped_;
};

}  // namespace weft::python
