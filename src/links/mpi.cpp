// The module that links the processes of an MPI job.
#include <mpi.h>

#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "team/link.h"
#include "weft/error.h"

namespace weft::team {
namespace {

using namespace std::chrono_literals;

int countOf(size_t count) {
  if (count > INT_MAX) throwError("MPI cannot send {} elements at once", count);
  return static_cast<int>(count);
}

/// MPI ends the job itself if a call fails, so no status is checked.
class MpiProcesses final : public Processes {
 public:
  MpiProcesses() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    if (threading < MPI_THREAD_SERIALIZED) throwError("this MPI does not allow threads");
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    findPlace(MPI_COMM_WORLD, rank, size);
    findPlace(machine, localRank, localSize);
    MPI_Comm_free(&machine);
    std::thread([this] { keepMoving(); }).detach();
    // Finalizing waits for all. Without it, the launcher ends the others.
    on_exit(
        [](int status, void* self) {
          if (status == 0 && !static_cast<MpiProcesses*>(self)->hasFailed) MPI_Finalize();
        },
        this);
  }

  void startSum(std::span<float> values, size_t to) override {
    start([&](MPI_Request* request) {
      MPI_Ireduce(to == rank ? MPI_IN_PLACE : values.data(), to == rank ? values.data() : nullptr,
                  countOf(values.size()), MPI_FLOAT, MPI_SUM, countOf(to), MPI_COMM_WORLD, request);
    });
    started_.notify_one();
  }

  void startBroadcast(std::span<float> values, size_t from) override {
    start([&](MPI_Request* request) {
      MPI_Ibcast(values.data(), countOf(values.size()), MPI_FLOAT, countOf(from), MPI_COMM_WORLD,
                 request);
    });
  }

  bool isDone() override {
    const std::lock_guard lock(mutex_);
    return advance();
  }

  void sum(std::span<double> values) override {
    complete([&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), countOf(values.size()), MPI_DOUBLE, MPI_SUM,
                     MPI_COMM_WORLD, request);
    });
  }

  void broadcast(std::string& bytes) override {
    const auto send = [&](void* data, size_t count) {
      complete([&](MPI_Request* request) {
        MPI_Ibcast(data, countOf(count), MPI_BYTE, 0, MPI_COMM_WORLD, request);
      });
    };
    size_t length = bytes.size();
    send(&length, sizeof length);
    bytes.resize(length);
    send(bytes.data(), length);
  }

 private:
  static void findPlace(MPI_Comm group, size_t& own, size_t& all) {
    int number = 0;
    MPI_Comm_rank(group, &number);
    own = number;
    MPI_Comm_size(group, &number);
    all = number;
  }

  template <class Call>
  void start(const Call& call) {
    const std::lock_guard lock(mutex_);
    MPI_Request request = MPI_REQUEST_NULL;
    call(&request);
    requests_.push_back(request);
  }

  // A long wait is for a rank that validates or saves, and which can use the core.
  template <class Call>
  void complete(const Call& call) {
    start(call);
    const auto patience = std::chrono::steady_clock::now() + 100ms;
    while (!isDone()) {
      std::this_thread::yield();
      if (std::chrono::steady_clock::now() > patience) std::this_thread::sleep_for(100us);
    }
  }

  bool advance() {
    int done = 0;
    MPI_Testall(countOf(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) requests_.clear();
    return done != 0;
  }

  // MPI moves data only during its calls, and the program's thread is busy with the backward pass.
  [[noreturn]] void keepMoving() {
    for (;;) {
      std::this_thread::sleep_for(1ms);
      std::unique_lock lock(mutex_);
      started_.wait(lock, [&] { return !requests_.empty(); });
      advance();
    }
  }

  std::mutex mutex_;
  std::condition_variable started_;
  std::vector<MPI_Request> requests_;
};

}  // namespace
}  // namespace weft::team

weft::team::Processes* weftProcesses() {
  static auto* processes = new weft::team::MpiProcesses;  // its thread outlives main
  return processes;
}
