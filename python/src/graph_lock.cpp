#include "graph_lock.h"

#include <pthread.h>

#include <map>

#include "held_objects.h"

namespace weft::python {
namespace {

/// The lock that each waiting thread waits for.
std::map<std::thread::id, const GraphLock*>& awaitedLocks() {
  static auto& locks = *new std::map<std::thread::id, const GraphLock*>;
  return locks;
}

}  // namespace

void GraphLock::prepareForForks() {
  pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

void GraphLock::requireThatWaitingEnds() const {
  const std::thread::id self = std::this_thread::get_id();
  if (owner_ == self)
    throwError("the graph is in the middle of a pass, so a NumPy operator cannot use it");
  if (forksOfOwner_ != forks)
    throwError("another thread was using the graph when this process was forked");
  if (WithoutGil::isCutOff(owner_))
    throwError("the interpreter is exiting, and has stopped a thread that was using the graph");
  for (const GraphLock* lock = this;;) {
    const auto next = awaitedLocks().find(lock->owner_);
    if (next == awaitedLocks().end() || next->second->forksOfOwner_ != forks) return;
    lock = next->second;
    if (lock->owner_ == self)
      throwError("two threads each use a graph and wait for the other's, which would never end");
  }
}

void GraphLock::waitForOwner() {
  requireThatWaitingEnds();
  const std::thread::id self = std::this_thread::get_id();
  // The promise lives in the list until `handOver` has kept it.
  const std::future<void> turn = waiters_.emplace_back(Waiter{self, {}}).turn.get_future();
  awaitedLocks()[self] = this;
  try {
    WithoutGil others;
    while (turn.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) others.poll();
  } catch (...) {
    awaitedLocks().erase(self);
    waiters_.remove_if([&](const Waiter& waiter) { return waiter.thread == self; });
    if (depth_ > 0 && owner_ == self) unlock();
    throw;
  }
}

// The lock goes straight to the first waiter. A training loop would otherwise take it again before
// the waiter has had the GIL.
void GraphLock::handOver() noexcept {
  std::exchange(dropped_, {});
  if (forksOfOwner_ != forks) waiters_.clear();
  if (waiters_.empty()) return;
  takeFor(waiters_.front().thread);
  awaitedLocks().erase(owner_);
  waiters_.front().turn.set_value();
  waiters_.pop_front();
}

GraphLock::Pass::Pass(GraphLock& lock) : lock_(lock) {
  lock.isInPass_ = true;
  lock.withoutGil_.emplace();
}

GraphLock::Pass::~Pass() {
  lock_.withoutGil_.reset();
  lock_.isInPass_ = false;
  releaseObjects();
}

GraphLock::Callback::Callback(GraphLock& lock, Access access)
    : lock_(lock), wasInPass_(lock.isInPass_), wasWithoutGil_(lock.withoutGil_.has_value()) {
  lock.withoutGil_.reset();
  lock.isInPass_ = access == leavesGraphAlone;
}

GraphLock::Callback::~Callback() {
  lock_.isInPass_ = wasInPass_;
  if (wasWithoutGil_) lock_.withoutGil_.emplace();
}

}  // namespace weft::python
