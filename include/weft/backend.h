#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/device.h"
#include "weft/handles.h"
#include "weft/tensor.h"

namespace weft {

class Profile;

struct Config {
  /// Seeds the random stream of each graph at its `setDevice`. The clock by default.
  static size_t seed;
};

enum GemmType {
  Auto = 0,
  Float32 = 1,
  FbFp16Packed = 10,
  FbInt8Packed = 11,
  BFloat16 = 20,
  Int16Packed = 21,
  Float16 = 22,
  TensorFloat32 = 23,
  Int4Packed = 24
};

/// A graph's random stream. Its numbers do not depend on the thread count.
class RandomGenerator {
 public:
  virtual ~RandomGenerator() = default;
  /// Uniform on `[a, b)`.
  virtual void uniform(Tensor tensor, float a, float b) = 0;
  virtual void normal(Tensor tensor, float mean, float stddev) = 0;
  /// The whole state: a stream given an earlier state repeats the numbers from there on.
  virtual uint64_t getState() const = 0;
  virtual void setState(uint64_t state) = 0;
};

/// Where and how a graph computes.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DeviceId getDeviceId() const = 0;
  /// Make the GPU this thread's current one, and wait for its work. Both do nothing on the CPU.
  virtual void setDevice() {}
  virtual void synchronize() {}
  /// Calls `work`. What that sets in this graph's tensors travels to a GPU in one copy, just before
  /// the graph's next kernel or else at the end.
  virtual void gatherUploads(const std::function<void()>& work) { work(); }
  /// The most bytes that a GPU's kernels have used beside the workspace since the last call.
  virtual size_t takeScratchPeak() { return 0; }
  virtual Ptr<RandomGenerator> getRandomGenerator() = 0;

  /// The total number of threads, the caller's included. Results do not depend on it.
  /// At first, and for 0, `availableThreads()`.
  virtual void setThreads(size_t threads) = 0;
  virtual size_t getThreads() const = 0;

  /// One of `availableInstructionSets()`. At first the last of them, or `$WEFT_ISA`. A GPU has
  /// only `cuda`.
  virtual void setInstructionSet(const std::string& name) = 0;
  virtual std::string getInstructionSet() const = 0;

  /// Whether several nodes may run as one kernel. On at first, except for `reference`.
  virtual void setFusion(bool enabled) = 0;
  virtual bool getFusion() const = 0;

  /// Records every kernel in `profile` from now on; null stops that.
  virtual void setProfile(Ptr<Profile> profile) = 0;

  /// `float32` and `auto` mean full precision. With `bfloat16`, products round their operands to
  /// that type and sum in float32; a GPU does so for `float16` and `tf32` as well, and for the two
  /// 16-bit types also in attention. With `int8` (or
  /// `packed8`), `int16` or `packed16` (on a CPU also `float16`), a `dot` or `affine` that is built
  /// from now on converts a memoized right operand to that type, once.
  virtual void setGemmType(std::string name) = 0;
  virtual GemmType getGemmType() const = 0;
  /// Marian's switch for `affine`. It changes nothing: the GEMM type always counts.
  void setOptimized(bool optimized) { optimized_ = optimized; }
  bool isOptimized() const { return optimized_; }
  /// If not 0, integer weights span that many standard deviations around each column's mean.
  void setQuantizeRange(float range) { quantizeRange_ = range; }
  float getQuantizeRange() const { return quantizeRange_; }

  /// Whether its graph is inside `capture`.
  bool isCapturing() const { return isCapturing_; }

 protected:
  bool isCapturing_ = false;

 private:
  bool optimized_ = false;
  float quantizeRange_ = 0;
};

/// The cores that this process may use, by its affinity mask and its cgroup's quota.
size_t availableThreads();

/// 0 also without a driver, or without the CUDA back end. `setDevice` tells the reason.
size_t availableGpus();

/// The kernels that this machine can run, slowest first: `reference` (plain loops in double
/// precision), `portable`, and those of `avx2`, `avx512`, `avx512vnni` and `avx512bf16`, or of
/// `neon` and `neondot`, that the CPU has.
std::vector<std::string> availableInstructionSets();

}  // namespace weft
