// What carries a team's data. Each kind lives in a module, so that weft runs without its library.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::team {

class Link {
 public:
  virtual ~Link() = default;
  virtual void startSum(std::span<float> values, size_t to) = 0;
  virtual void startBroadcast(std::span<float> values, size_t from) = 0;
  /// Whether all that was started has arrived.
  virtual bool isDone() = 0;
};

/// The processes of a job, and the link between their own memories.
class Processes : public Link {
 public:
  virtual void sum(std::span<double> values) = 0;
  virtual void broadcast(std::string& bytes) = 0;

  size_t rank = 0;
  size_t size = 1;
  /// The same among those on this machine.
  size_t localRank = 0;
  size_t localSize = 1;
  /// The MPI that the module was built with.
  std::string library;
  bool allowsThreads = true;
  /// Then the process must not wait for the others as it ends.
  bool hasFailed = false;
};

class GpuLink : public Link {
 public:
  /// Gives up what has yet to arrive, without waiting. Any thread may call it, and the link's end
  /// does.
  virtual void abandon() = 0;
};

/// A worker's place among the GPUs of a team.
struct GpuPlace {
  size_t gpu, rank, size;
  /// All those of its process.
  std::vector<size_t> neighbours;
  /// Throws if another worker has failed. It is called before each step, and all through a wait.
  std::function<void()> poll;
};

class GpuLinks {
 public:
  virtual ~GpuLinks() = default;
  /// One worker makes it, and all `connect` to it at once.
  virtual std::string newAddress() = 0;
  virtual std::unique_ptr<GpuLink> connect(const std::string& address, const GpuPlace& place) = 0;
};

}  // namespace weft::team

/// What the modules export.
extern "C" weft::team::Processes* weftProcesses();
extern "C" weft::team::GpuLinks* weftGpuLinks();
