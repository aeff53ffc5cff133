// Nodes without a kernel of their own.
#include <numeric>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

class FunctionHook final : public Hook {
 public:
  FunctionHook(std::function<void(Node&)> compute, bool isConstant)
      : compute_(std::move(compute)), isConstant_(isConstant) {}
  void run(Node& node) override { compute_(node); }
  inits::Replay replay() const override {
    return isConstant_ ? inits::Replay::keepsValues : inits::Replay::appliesAgain;
  }

 private:
  std::function<void(Node&)> compute_;
  bool isConstant_;
};

}  // namespace

const OpRow kParamRow{.label = "param"};
const OpRow kConstantRow{.label = "const"};
const OpRow kHostRow{.label = "host"};
const OpRow kUserRow{.label = "user",
                     .differentiate = [](Gradient& g) { g.node.hook->differentiate(g); },
                     .saves = always<~Saves{0}>};

const OpRow kOutputRow{.label = "output"};

Ref outputOf(const Ref& node, int number, Type type, const Shape& shape) {
  if (Node* existing = node->output(number)) return existing;
  Ref output = node->tape->add(Op::Output, type, shape, {node}, OutputArgs{number});
  output->role = RootRole::Transparent;
  output->nextOutput = std::exchange(node->nextOutput, output.get());
  return output;
}

Ref host(Tape& tape, Type type, const Shape& shape, std::span<const Ref> inputs,
         std::function<void(Node&)> compute) {
  Ref node = new Node(tape, Op::Host, type, shape);
  node->setInputs(inputs);
  node->hook = std::make_unique<FunctionHook>(std::move(compute), inputs.empty());
  return tape.append(std::move(node), false);
}

Ref passThrough(const Ref& a, std::unique_ptr<Hook> hook) {
  Ref node = new Node(*a->tape, Op::User, a->type, a->shape);
  node->setInputs({&a, 1});
  node->trainable = a->trainable;
  node->hook = std::move(hook);
  return a->tape->append(std::move(node), false);
}

Ref positions(const Ref& like, int axis) {
  return computed<IndexType>(*like->tape, like->shape.fromAxes({axis}), {},
                             [](auto out, Node&) { std::iota(out.begin(), out.end(), 0); });
}

}  // namespace weft::ir
