#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace weft::server {

/// Gives each task a thread at once, so that no request waits for another's. The threads mostly
/// sleep, while the models' schedulers run their sentences in shared batches.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the tasks.
  ~Workers();

  /// The task must not throw. This throws 503 if the system has no thread left.
  void run(std::function<void()> task);

 private:
  struct Worker {
    std::function<void()> task;
    std::condition_variable wake;
    std::thread thread;
  };

  void work(Worker& worker);

  std::mutex mutex_;
  std::list<Worker> workers_;
  /// The last to finish is the first to go on, as its caches and its kernels' scratch are warm.
  std::vector<Worker*> idle_;
  bool isStopping_ = false;
};

}  // namespace weft::server
