// An exchange is work on its stream that ends only when all ranks have come to it, or at an abort.
// Data and signs of life travel in files, between processes too.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "emulation.h"
#include "nccl.h"

namespace {

namespace fs = std::filesystem;

void post(const std::string& file, const void* data, size_t bytes) {
  std::ofstream(file + ".part")
      .write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
  fs::rename(file + ".part", file);
}

template <class T>
std::vector<T> contentsOf(const std::string& file) {
  std::vector<T> values(fs::file_size(file) / sizeof(T));
  std::ifstream(file).read(reinterpret_cast<char*>(values.data()),
                           static_cast<std::streamsize>(values.size() * sizeof(T)));
  return values;
}

struct Group {
  std::string fileOf(const std::string& topic, int from) const {
    return address + topic + '-' + std::to_string(from);
  }

  bool allHavePosted(const std::string& topic) const {
    for (int other = 0; other < size; ++other) {
      if (!fs::exists(fileOf(topic, other))) return false;
    }
    return true;
  }

  /// Each rank's process and GPU.
  std::vector<int> placeOf(int other) const { return contentsOf<int>(fileOf("joined", other)); }

  std::string address;
  int rank, size;
  bool isAborted = false;
};

/// One rank's part in a sum at `root`, or in a broadcast from there.
struct Exchange {
  std::string fileOf(int from, int to) const {
    return group->fileOf(std::to_string(number) + '-' + std::to_string(to), from);
  }
  bool receivesFrom(int other) const { return sums ? group->rank == root : other == root; }

  bool operator()() {
    if (group->isAborted) return true;
    for (int other = 0; other < group->size && !hasSent; ++other) {
      const bool sends = sums ? other == root : group->rank == root;
      if (other != group->rank)
        post(fileOf(group->rank, other), values, sends ? count * sizeof(float) : 0);
    }
    hasSent = true;
    for (int other = 0; other < group->size; ++other) {
      if (other != group->rank && !fs::exists(fileOf(other, group->rank))) return false;
    }
    for (int other = 0; other < group->size; ++other) {
      if (other == group->rank) continue;
      const std::vector<float> got = contentsOf<float>(fileOf(other, group->rank));
      fs::remove(fileOf(other, group->rank));
      emulation::require(got.size() == (receivesFrom(other) ? count : 0),
                         "all ranks make the same exchanges");
      for (size_t i = 0; i < got.size(); ++i) values[i] = sums ? values[i] + got[i] : got[i];
    }
    return true;
  }

  std::shared_ptr<Group> group;
  size_t number;
  float* values;
  size_t count;
  int root;
  bool sums;
  bool hasSent = false;
};

}  // namespace

/// Only the kind that does not block. A call is in progress until the ranks have posted its topic.
struct ncclComm {
  ncclResult_t await(const std::string& next) {
    topic = next;
    const int place[] = {getpid(), emulation::currentGpu()};
    post(group->fileOf(topic, group->rank), place, sizeof place);
    return ncclInProgress;
  }

  // The first exchange connects the ranks, and so needs them all.
  ncclResult_t exchange(const void* from, void* to, size_t count, int root, cudaStream_t stream,
                        bool sums) {
    if (!topic.empty()) return ncclInvalidUsage;
    if (from != to || !stream || !emulation::isOnDevice(to, count * sizeof(float)))
      return ncclInvalidArgument;
    emulation::enqueue(stream,
                       Exchange{group, exchanges, static_cast<float*>(to), count, root, sums});
    return exchanges++ == 0 ? await("connected") : ncclSuccess;
  }

  std::shared_ptr<Group> group;
  std::string topic;
  size_t exchanges = 0;
};

const char* ncclGetErrorString(ncclResult_t status) {
  return status == ncclInvalidUsage ? "invalid usage" : "invalid argument";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "nccl-%u-", std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* group, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  emulation::require(config->blocking == 0,
                     "a blocking communicator may wait for ever for a rank that has failed");
  *group = new ncclComm{std::make_shared<Group>(Group{id.internal, rank, size})};
  return (*group)->await("joined");
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* status) {
  const Group& group = *comm->group;
  *status = comm->topic.empty() || group.allHavePosted(comm->topic) ? ncclSuccess : ncclInProgress;
  if (*status != ncclSuccess || std::exchange(comm->topic, "") != "joined") return ncclSuccess;
  for (int other = 0; other < group.size; ++other) {
    // No two ranks may share a GPU.
    if (other != group.rank && group.placeOf(other)[1] == group.placeOf(group.rank)[1])
      *status = ncclInvalidUsage;
  }
  return ncclSuccess;
}

// It returns only once the other ranks of the process have called it too.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  using namespace std::chrono_literals;
  const std::unique_ptr<ncclComm> ending(comm);
  Group& group = *comm->group;
  {
    const auto held = emulation::lock();
    group.isAborted = true;
  }
  comm->await("aborted");
  for (int other = 0, tries = 0; other < group.size; ++other) {
    if (!fs::exists(group.fileOf("joined", other)) || group.placeOf(other)[0] != getpid()) continue;
    for (; !fs::exists(group.fileOf("aborted", other)); std::this_thread::sleep_for(1ms))
      emulation::require(++tries < 5'000, "a rank waits for the others of its process to abort");
  }
  return ncclSuccess;
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t /*type*/,
                        ncclRedOp_t /*fold*/, int root, ncclComm_t group, cudaStream_t stream) {
  return group->exchange(from, to, count, root, stream, true);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t /*type*/,
                           int root, ncclComm_t group, cudaStream_t stream) {
  return group->exchange(from, to, count, root, stream, false);
}
