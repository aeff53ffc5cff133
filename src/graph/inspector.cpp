#include "graph/inspector.h"

#include <cmath>
#include <iostream>

#include "core/convert.h"
#include "graph/node_handle.h"
#include "ir/build.h"

namespace weft::detail {
namespace {

NonFinite findNonFiniteIn(const ir::Node& node) {
  return findNonFinite({*node.tape->space, node.data, node.type}, node.count);
}

std::string describeWithInputs(const ir::Node& node) {
  std::string text = describe(node);
  const char* separator = "; its inputs are ";
  for (const ir::Node* input : node.inputs())
    text += std::exchange(separator, ", ") + describe(*input);
  return text;
}

void print(const char* heading, const ir::Node& node, const ir::Node& value) {
  std::cerr << heading << node.handle->debug_message() << " op=" << node.handle->type() << '\n'
            << tensorOf(value)->debug();
}

/// A clock shows a GPU's work only once that is done.
template <class Recorder>
Recorder& whenIdle(const ir::Node& node, Recorder& recorder) {
  node.tape->space->synchronize();
  return recorder;
}

/// Appends a step of the backward pass that has an effect but no value.
void addStep(const ir::Node& near, std::span<const ir::Ref> inputs,
             std::function<void(ir::Node&)> effect) {
  ir::host(*near.tape, Type::float32, {0}, inputs, std::move(effect));
}

}  // namespace

NonFinite findNonFinite(const Elements& elements, size_t count) {
  NonFinite found;
  if (!isFloat(elements.type)) return found;
  HostView view(elements.space, elements.data, count * sizeOf(elements.type));
  visitPlainType(elements.type, [&]<class T>(T) {
    for (size_t i = 0; i < count; ++i) {
      const auto value = static_cast<double>(view.data<T>()[i]);
      found.hasNaN |= std::isnan(value);
      found.hasInfinity |= std::isinf(value);
    }
  });
  return found;
}

void Inspector::before(ir::Node& node) {
  const auto* notes = NodeAccess::notes(node);
  if (notes && notes->recorder) whenIdle(node, *notes->recorder).start(notes->recorderHash);
}

void Inspector::after(ir::Node& node) {
  const auto* notes = NodeAccess::notes(node);
  if (notes && notes->recorder)
    whenIdle(node, *notes->recorder).stop(notes->recorderHash, notes->recorderStops);
  if (!node.data) return;
  if (notes && notes->debugged) print("Debug: ", node, node);
  if (!throwsOnNaN || !node.trainable || !node.exposed) return;
  const NonFinite found = findNonFiniteIn(node);
  if (found.hasNaN || found.hasInfinity) {
    throwError("forward: {} in the value of {}", found.hasNaN ? "NaN" : "an infinity",
               describeWithInputs(node));
  }
}

void Inspector::beforeGradient(ir::Node& node) {
  if (node.exposed)
    blamed_ = &node;  // a root is, and the steps inside a call come before its result
  const auto* notes = NodeAccess::notes(node);
  if (notes && notes->debugged) {
    addStep(node, {&node.adjoint, 1},
            [&node](ir::Node& step) { print("Debug Grad: ", node, step.input(0)); });
  }
  if (notes && notes->recorder) {
    addStep(node, {}, [notes](ir::Node& step) {
      whenIdle(step, *notes->recorder).start(notes->recorderHash);
    });
  }
}

void Inspector::afterGradient(ir::Node& node) {
  const auto* notes = NodeAccess::notes(node);
  if (notes && notes->recorder && notes->recorderStops) {
    addStep(node, {}, [notes](ir::Node& step) {
      whenIdle(step, *notes->recorder).stop(notes->recorderHash, true);
    });
  }
  if (!throwsOnNaN) return;
  for (ir::Node* input : node.inputs()) {
    if (!input->exposed || !input->adjoint) continue;
    addStep(node, {&input->adjoint, 1}, [input, blamed = blamed_](ir::Node& step) {
      if (!findNonFiniteIn(step.input(0)).hasNaN) return;
      throwError("backward: NaN in the gradient of {}, put there by {}", describe(*input),
                 describeWithInputs(*blamed));
    });
  }
}

}  // namespace weft::detail
