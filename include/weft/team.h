// Workers that train one model together: the processes of an MPI job, and a thread for each GPU.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/device.h"
#include "weft/tensor.h"

namespace weft {

/// One worker's view. All workers must make the same exchanges in the same order.
class Team {
 public:
  /// Runs `work` for each of `devices`, which are the CPU or some GPUs, on a thread each. Under
  /// `mpirun` the team takes in every process, and those on one machine share out the GPUs. It
  /// returns when all are done. If one throws, the others stop at their next exchange.
  static void run(const std::vector<DeviceId>& devices,
                  const std::function<void(const Ptr<Team>&)>& work);

  /// A team of one.
  explicit Team(DeviceId device = CPU0);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  size_t rank() const;
  size_t size() const;
  DeviceId device() const;
  /// This process's share of its machine's cores.
  size_t threads() const;

  /// Replaces each value by its sum over the team.
  void sum(std::vector<double>& values);
  /// Gives all the bytes of rank 0.
  void broadcast(std::string& bytes);

  /// These two take float32 tensors on `device()`, which must be left alone until `wait()`. Only
  /// rank `to` gets the sum.
  void startSum(const Tensor& tensor, size_t to);
  void startBroadcast(const Tensor& tensor, size_t from);
  void wait();

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft
