// Data leaves when an exchange starts, and arrives no sooner than a query asks for it, so that
// starting too early and waiting too late both show. It travels in files, between processes too.
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "nccl.h"

struct Arrival {
  std::string file;
  float* to;
  size_t count;
  bool adds;
};

struct EmulatedStream {
  std::deque<Arrival> awaited;
};

struct ncclComm {
  std::string fileOf(int from, int to) const {
    return address + std::to_string(exchanges) + '-' + std::to_string(from) + '-' +
           std::to_string(to);
  }

  void send(int to, const void* values, size_t count) const {
    const std::string file = fileOf(rank, to);
    std::ofstream(file + ".part")
        .write(static_cast<const char*>(values), static_cast<std::streamsize>(count * 4));
    std::filesystem::rename(file + ".part", file);
  }

  ncclResult_t exchange(const void* from, void* to, size_t count, int root, cudaStream_t stream,
                        bool sums) {
    if (from != to || !stream || !emulation::isOnDevice(to, count * 4)) return ncclInvalidArgument;
    for (int other = 0; other < size; ++other) {
      if (other == rank || (rank != root && other != root)) continue;
      if (sums == (rank == root)) {
        stream->awaited.push_back({fileOf(other, rank), static_cast<float*>(to), count, sums});
      } else {
        send(other, from, count);
      }
    }
    ++exchanges;
    return ncclSuccess;
  }

  std::string address;
  int rank, size;
  size_t exchanges = 0;
};

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "invalid argument"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "nccl-%u-", std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* group, int size, ncclUniqueId id, int rank) {
  *group = new ncclComm{id.internal, rank, size};
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t group) {
  delete group;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*group*/, ncclResult_t* status) {
  return *status = ncclSuccess;
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t /*type*/,
                        ncclRedOp_t /*fold*/, int root, ncclComm_t group, cudaStream_t stream) {
  return group->exchange(from, to, count, root, stream, true);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t /*type*/,
                           int root, ncclComm_t group, cudaStream_t stream) {
  return group->exchange(from, to, count, root, stream, false);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new EmulatedStream;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  for (; !stream->awaited.empty(); stream->awaited.pop_front()) {
    const auto& [file, to, count, adds] = stream->awaited.front();
    if (access(file.c_str(), R_OK) != 0) return cudaErrorNotReady;
    emulation::require(std::filesystem::file_size(file) == count * 4,
                       "all ranks make the same exchanges");
    std::vector<float> values(count);
    std::ifstream(file).read(reinterpret_cast<char*>(values.data()),
                             static_cast<std::streamsize>(count * 4));
    std::filesystem::remove(file);
    for (size_t i = 0; i < count; ++i) to[i] = adds ? to[i] + values[i] : values[i];
  }
  return cudaSuccess;
}

// Kernels run as they are launched, so there is nothing to wait for.
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/,
                                unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* /*event*/, unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return cudaSuccess; }
