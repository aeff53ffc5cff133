#include "exec/running/plan.h"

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
  if constexpr (std::is_same_v<Kernel, kernel::Pipeline>)
    copy.steps = descriptors_.copy(copy.steps);
  if constexpr (std::is_same_v<Kernel, kernel::TopKLogSoftmax>) {
    if (copy.product) copy.product = &descriptors_.copyOne(*copy.product);
  }
  steps_.push_back({launchErased<Kernel>, &copy});
}

#define X(Kernel) template void Plan::add(const kernel::Kernel&);
WEFT_KERNELS(X)
X(Pipeline)
#undef X
template void Plan::add(const IndexCheck&);
template void Plan::add(const Draw&);
template void Plan::add(const Pool::Mark&);

void Plan::addCall(std::function<void()> call) {
  steps_.push_back({launchErased<std::function<void()>>, &calls_.emplace_back(std::move(call))});
}

void Plan::blame(size_t first, ir::Node& node) {
  for (size_t i = first; i < steps_.size(); ++i) steps_[i].blamed = &node;
}

void Plan::run(Context& context) const {
  const FlushDenormals flush;
  for (const Step& step : steps_) {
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

void Plan::dropSteps() {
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
