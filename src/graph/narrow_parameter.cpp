#include "graph/narrow_parameter.h"

#include "core/write_clock.h"
#include "graph/state.h"

namespace weft::detail {
namespace {

struct WideningHook final : ir::Hook {
  explicit WideningHook(NarrowForm narrow) : form(std::move(narrow)) {}

  bool isOpaque() const override { return false; }
  inits::Replay replay() const override { return inits::Replay::repeatsKernels; }
  void run(ir::Node& node) override {
    GraphState::of(node).context->launch(
        kernel::Cast{node.count, form.memory->data(), form.type, node.data, node.type});
  }

  NarrowForm form;
};

}  // namespace

void keepNarrow(ir::Node& parameter, NarrowForm form) {
  if (!std::exchange(parameter.isNarrow, true)) ++GraphState::of(parameter).narrowParameters;
  parameter.hook = std::make_unique<WideningHook>(std::move(form));
  parameter.dropValue();
  parameter.done = parameter.recorded = true;
  parameter.asOf = nextWriteTime();
}

const NarrowForm& narrowFormOf(const ir::Node& parameter) {
  return static_cast<const WideningHook&>(*parameter.hook).form;
}

void finishWidening(ir::Node& parameter) {
  std::exchange(parameter.hook, nullptr)->run(parameter);
  parameter.isNarrow = false;
  parameter.done = true;
  --GraphState::of(parameter).narrowParameters;
}

}  // namespace weft::detail
