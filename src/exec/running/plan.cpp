#include "exec/running/plan.h"

#include <algorithm>

#include "backend/indexing.h"
#include "core/processor.h"
#include "exec/context.h"

namespace weft::exec {
namespace {

template <class Kernel>
void launchStep(Context& context, const Kernel& kernel) {
  context.launch(kernel);
}
void launchStep(Context& /*context*/, const IndexCheck& check) {
  kernel::checkIndices(check.indices, check.count, check.extent);
}
void launchStep(Context& context, const Draw& draw) {
  context.launch(kernel::Random{draw.count, context.drawKey(), draw.out});
}
void launchStep(Context& /*context*/, const Pool::Mark& mark) { mark.apply(); }
void launchStep(Context& /*context*/, const std::function<void()>& call) { call(); }

template <class Kernel>
void launchErased(Context& context, const void* kernel) {
  launchStep(context, *static_cast<const Kernel*>(kernel));
}

}  // namespace

void Plan::own(kernel::Map& map) {
  const std::span<kernel::Operand> inputs = descriptors_.copy(map.inputs);
  for (kernel::Operand& input : inputs) {
    if (input.layout) input.layout = &descriptors_.copyOne(*input.layout);
  }
  map.inputs = inputs;
  map.program = descriptors_.copy(map.program);
}

template <class Kernel>
void Plan::add(const Kernel& kernel) {
  Kernel& copy = descriptors_.copyOne(kernel);
  if constexpr (std::is_same_v<Kernel, kernel::Map>) own(copy);
  if constexpr (std::is_same_v<Kernel, kernel::Reduce>) own(copy.source);
  if constexpr (std::is_same_v<Kernel, kernel::FusedRegion>)
    copy.steps = descriptors_.copy(copy.steps);
  if constexpr (std::is_same_v<Kernel, kernel::TopKLogSoftmax>) {
    if (copy.product) copy.product = &descriptors_.copyOne(*copy.product);
  }
  if constexpr (requires { copy.kernels; }) copy.kernels = descriptors_.copy(copy.kernels);
  bool isRecordable = !std::is_same_v<Kernel, IndexCheck> && !std::is_same_v<Kernel, Draw>;
  if constexpr (std::is_same_v<Kernel, Pool::Mark>) isRecordable = Pool::Mark::onlyFills();
  steps_.push_back({launchErased<Kernel>, &copy, isRecordable});
}

#define X(Kernel) template void Plan::add(const kernel::Kernel&);
WEFT_KERNELS(X)
X(FusedRegion)
X(Siblings<kernel::Gemm>)
X(Siblings<kernel::Scatter>)
#undef X
template void Plan::add(const IndexCheck&);
template void Plan::add(const Draw&);
template void Plan::add(const Pool::Mark&);

void Plan::addCall(std::function<void()> call) {
  steps_.push_back(
      {launchErased<std::function<void()>>, &calls_.emplace_back(std::move(call)), false});
}

void Plan::blame(size_t first, ir::Node& node) {
  for (size_t i = first; i < steps_.size(); ++i) steps_[i].blamed = &node;
}

void Plan::run(Context& context, std::span<const Step> steps) {
  const FlushDenormals flush;
  for (const Step& step : steps) {
    try {
      step.launch(context, step.kernel);
    } catch (const AllocationException&) {
      throw;
    } catch (const Error& error) {
      if (!step.blamed) throw;
      throwError("{}: {}", describe(*step.blamed), error.what());
    }
  }
}

void Plan::run(Context& context) const { run(context, steps_); }

void Plan::record(Context& context) {
  std::vector<Segment> segments;
  for (auto first = steps_.begin(); first != steps_.end();) {
    const auto end = std::find_if(first, steps_.end(), [&](const Step& step) {
      return step.isRecordable != first->isRecordable;
    });
    Segment& segment = segments.emplace_back(Segment{{first, end}});
    if (first->isRecordable && segment.steps.size() > 1)
      segment.deviceGraph = context.gpuKernels()->record([&] { run(context, segment.steps); });
    first = end;
  }
  segments_ = std::move(segments);
}

// Recording costs as much as several runs, so a plan has to come back first. That run also finds
// the kernels' algorithms and scratch memory, and any Error that names a node.
void Plan::replay(Context& context) {
  if (!context.gpuKernels() || context.isProfiled() || !hasRun_) {
    run(context);
    hasRun_ = true;
    return;
  }
  const auto isOutdated = [](const Segment& own) {
    return own.deviceGraph && own.deviceGraph->isOutdated();
  };
  if (segments_.empty() || std::ranges::any_of(segments_, isOutdated)) record(context);
  for (const auto& [steps, deviceGraph] : segments_)
    deviceGraph ? deviceGraph->replay() : run(context, steps);
}

void Plan::dropSteps() {
  segments_.clear();
  hasRun_ = false;
  for (Step& step : steps_) {
    if (step.blamed) keptNodes_.push_back(std::move(step.blamed));
  }
  steps_.clear();
}

void Plan::clear() {
  dropSteps();
  descriptors_.clear();
  calls_.clear();
  keptMemory_.clear();
  keptNodes_.clear();
}

}  // namespace weft::exec
