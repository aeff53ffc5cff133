#include "workers.h"

#include <system_error>

#include "messages.h"

namespace weft::server {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    isStopping_ = true;
  }
  for (Worker& worker : workers_) {
    worker.wake.notify_one();
    worker.thread.join();
  }
}

void Workers::run(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    Worker& added = workers_.emplace_back();
    try {
      added.thread = std::thread(&Workers::work, this, std::ref(added));
    } catch (const std::system_error& error) {
      workers_.pop_back();
      refuse(Status::unavailable, "The server cannot start a thread: {}", error.what());
    }
    idle_.push_back(&added);
  }
  Worker& worker = *idle_.back();
  idle_.pop_back();
  worker.task = std::move(task);
  lock.unlock();
  worker.wake.notify_one();
}

void Workers::work(Worker& worker) {
  std::unique_lock lock(mutex_);
  for (;;) {
    worker.wake.wait(lock, [&] { return isStopping_ || worker.task; });
    if (!worker.task) return;
    lock.unlock();
    std::exchange(worker.task, nullptr)();
    lock.lock();
    idle_.push_back(&worker);
  }
}

}  // namespace weft::server
