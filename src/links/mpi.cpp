// The module that links the processes of an MPI job.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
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

bool answerOf(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

/// Such as "Open MPI v4.1.4" or "MPICH Version: 4.0.2".
std::string libraryName() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  text.resize(std::strcspn(text.c_str(), ",\n"));
  std::ranges::replace(text, '\t', ' ');
  return text;
}

/// MPI ends the job itself if a call fails, so no status is checked.
class MpiProcesses final : public Processes {
 public:
  // A program may have started MPI itself. It then also ends it, and its calls and weft's must not
  // meet.
  MpiProcesses() {
    const bool isOwn = !answerOf(MPI_Initialized);
    int threading = 0;
    isOwn ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading)
          : MPI_Query_thread(&threading);
    allowsThreads = threading >= MPI_THREAD_SERIALIZED;
    library = libraryName();
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    findPlace(world_, rank, size);
    findPlace(machine, localRank, localSize);
    MPI_Comm_free(&machine);
    if (isOwn ? allowsThreads : threading == MPI_THREAD_MULTIPLE)
      std::thread([this] { keepMoving(); }).detach();
    if (!isOwn) return;
    // Finalizing waits for all. Without it, the launcher ends the others.
    on_exit(
        [](int status, void* self) {
          if (status == 0 && !static_cast<MpiProcesses*>(self)->hasFailed &&
              !answerOf(MPI_Finalized))
            MPI_Finalize();
        },
        this);
  }

  void startSum(std::span<float> values, size_t to) override {
    start([&](MPI_Request* request) {
      MPI_Ireduce(to == rank ? MPI_IN_PLACE : values.data(), to == rank ? values.data() : nullptr,
                  countOf(values.size()), MPI_FLOAT, MPI_SUM, countOf(to), world_, request);
    });
    started_.notify_one();
  }

  void startBroadcast(std::span<float> values, size_t from) override {
    start([&](MPI_Request* request) {
      MPI_Ibcast(values.data(), countOf(values.size()), MPI_FLOAT, countOf(from), world_, request);
    });
  }

  bool isDone() override {
    const std::lock_guard lock(mutex_);
    return advance();
  }

  void sum(std::span<double> values) override {
    complete([&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), countOf(values.size()), MPI_DOUBLE, MPI_SUM,
                     world_, request);
    });
  }

  void broadcast(std::string& bytes) override {
    const auto send = [&](void* data, size_t count) {
      complete([&](MPI_Request* request) {
        MPI_Ibcast(data, countOf(count), MPI_BYTE, 0, world_, request);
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

  MPI_Comm world_ = MPI_COMM_NULL;
  std::mutex mutex_;
  std::condition_variable started_;
  std::vector<MPI_Request> requests_;
};

}  // namespace
}  // namespace weft::team

weft::team::Processes* weftProcesses() {
  if (weft::team::answerOf(MPI_Finalized))
    weft::throwError("a team needs MPI, but the program has finalized it");
  static auto* processes = new weft::team::MpiProcesses;  // its thread outlives main
  return processes;
}
