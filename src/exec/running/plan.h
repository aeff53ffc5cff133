#pragma once

#include <functional>
#include <list>
#include <vector>

#include "backend/gpu_kernels.h"
#include "core/pool.h"
#include "exec/running/bump_allocator.h"
#include "ir/node.h"

namespace weft::exec {

class Context;

/// An Error unless all indices lie below `extent`. It stands before a fused region, which could not
/// say whose indices they are.
struct IndexCheck {
  const uint32_t* indices;
  int64_t count, extent;
};

/// Random numbers with a fresh key of the context's stream at each run.
struct Draw {
  int64_t count;
  float* out;
};

/// Kernels in the order in which they run, with every address settled. Running them allocates
/// nothing, and neither does filling a plan that has been cleared.
class Plan final : public Pool::Observer {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Takes a kernel, Siblings, a FusedRegion, an IndexCheck or a Draw, and copies all that
  /// describes it.
  template <class Kernel>
  void add(const Kernel& kernel);
  void addCall(std::function<void()> call);
  /// Makes `map` point to a copy of its program that lasts as long as the plan.
  void own(kernel::Map& map);
  /// An Error in a step from number `first` on names `node`.
  void blame(size_t first, ir::Node& node);

  /// What the steps read must last until they have run.
  void keep(MemoryPiece::PtrType memory) { keptMemory_.push_back(std::move(memory)); }
  void keep(ir::Ref node) { keptNodes_.push_back(std::move(node)); }

  size_t size() const { return steps_.size(); }
  void run(Context& context) const;
  /// The same for a plan that runs many times. A GPU records its kernels, and then launches all
  /// those between two steps of the host with one call.
  void replay(Context& context);
  /// Forgets the steps, but not the programs and the memory that it was given.
  void dropSteps();
  void clear();

  /// Memory is handed out and taken back long before the steps run, so poisoning it is a step too.
  void mark(const Pool::Mark& mark) override { add(mark); }

 private:
  struct Step {
    void (*launch)(Context& context, const void* kernel);
    const void* kernel;
    /// Whether it only launches work, and the same at every run.
    bool isRecordable;
    ir::Ref blamed;
  };
  /// Some steps in a row, and their CUDA graph or null.
  struct Segment {
    std::span<const Step> steps;
    UPtr<kernel::DeviceGraph> deviceGraph;
  };

  static void run(Context& context, std::span<const Step> steps);
  void record(Context& context);

  std::vector<Step> steps_;
  std::vector<Segment> segments_;
  bool hasRun_ = false;
  BumpAllocator descriptors_;
  std::list<std::function<void()>> calls_;
  std::vector<MemoryPiece::PtrType> keptMemory_;
  std::vector<ir::Ref> keptNodes_;
};

}  // namespace weft::exec
