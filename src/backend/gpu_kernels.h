// What a GPU's back end does beyond running one kernel after another.
#pragma once

#include <functional>

#include "backend/fused_region.h"

namespace weft::kernel {

inline constexpr size_t kMostSiblings = 3;

/// Kernels of which none reads another's result, and which may so share a launch. Products have
/// `weights` and the same left operand. Scatters have the same indices, and do not accumulate.
template <class Kernel>
struct Siblings {
  std::span<const Kernel> kernels;
};

/// Launches that can be repeated with one call.
class DeviceGraph {
 public:
  virtual ~DeviceGraph() = default;
  virtual void replay() = 0;
  /// Whether the same launches would have faster kernels by now.
  virtual bool isOutdated() const = 0;
};

/// Only such a back end is given the 16-bit arrays that some kernels allow "on a GPU".
class GpuKernels : public Kernels, public RegionRunner {
 public:
  using Kernels::run;
  using RegionRunner::run;
  virtual void run(const Siblings<Gemm>& products) = 0;
  virtual void run(const Siblings<Scatter>& scatters) = 0;

  /// What `launch` launches, which does not run now. Null if that cannot be recorded.
  virtual std::unique_ptr<DeviceGraph> record(const std::function<void()>& launch) = 0;
  /// As the Backend's.
  virtual size_t takeScratchPeak() = 0;

  RegionRunner* regionRunner() final { return this; }
  GpuKernels* onGpu() final { return this; }
};

}  // namespace weft::kernel
