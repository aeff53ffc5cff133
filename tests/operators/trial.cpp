#include "operators/trial.h"

#include "weft/weft.h"

namespace weft::test {
namespace {

std::string operandName(size_t i) { return "operand" + std::to_string(i); }

}  // namespace

Trial::Trial(const Case& row, Extents extents, const Settings& settings, const Wiring& wiring)
    : case_(row),
      extents_(extents),
      wiring_(wiring),
      graph_(makeGraph(settings)),
      randomState_(graph_->getBackend()->getRandomGenerator()->getState()) {
  graph_->setDefaultElementType(wiring.type);
  for (const Input& input : row.inputs) {
    std::vector<int> axes;
    for (const char axis : input.shape) axes.push_back(extentOf(axis));
    const auto count = shapes_.emplace_back(axes).elements<size_t>();
    const uint64_t seed = shapes_.size();
    if (input.kind == Input::Kind::Trainable) {
      data_.push_back(randomFloats(count, seed, input.low, input.high));
      continue;
    }
    const bool isMask = input.kind == Input::Kind::Mask;
    Indices whole = randomIndices(count, seed, isMask ? 2 : std::max(extentOf(input.bound), 1));
    if (isMask && count > 0) whole.front() = 1;  // a softmax needs one open position
    data_.emplace_back(whole.begin(), whole.end());
  }
}

int Trial::extentOf(char axis) const {
  const size_t letter = std::string_view("BRCKGH").find(axis);
  const auto [b, r, c, k] = extents_;
  return letter == std::string_view::npos ? axis - '0'
                                          : std::array{b, r, c, k, 3 * c, 4 * c}.at(letter);
}

void Trial::roundOperands(Type type) {
  for (Floats& values : data_) {
    for (float& value : values) {
      value = type == Type::float16 ? float{float16(value)} : float{bfloat16(value)};
    }
  }
}

Expr Trial::makeOperand(size_t i) {
  const Input::Kind kind = case_.inputs[i].kind;
  const auto init = inits::fromVector(data_[i]);
  if (kind == Input::Kind::Index) return graph_->constant(shapes_[i], init, Type::uint32);
  // On an inference graph, a result of parameters alone would take the memoized path.
  if (kind == Input::Kind::Mask || (i == 0 && graph_->isInference())) {
    return graph_->constant(shapes_[i], init);
  }
  return graph_->param(operandName(i), shapes_[i], init, wiring_.onlyTrainable.value_or(i) != i);
}

Expr Trial::build(Operands& leaves) {
  graph_->clear();
  graph_->getBackend()->getRandomGenerator()->setState(randomState_);
  Operands operands;
  for (size_t i = 0; i < case_.inputs.size(); ++i) {
    const auto first = static_cast<size_t>(std::ranges::find(case_.inputs, case_.inputs[i]) -
                                           case_.inputs.begin());
    if (wiring_.aliased && first < i) {
      operands[i] = operands[first];
      continue;
    }
    operands[i] = makeOperand(i);
    if (case_.inputs[i].kind != Input::Kind::Trainable) continue;
    leaves[i] = operands[i];
    if (wiring_.shared) operands[i] = -(-operands[i]);
  }

  // One user comes before the operator and one after, so that its gradient is neither the first
  // nor the last to arrive.
  std::vector<Expr> terms;
  const auto addUsers = [&](float weight) {
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (wiring_.shared && leaves[i]) terms.push_back(total(operands[i] * weight));
    }
  };
  addUsers(kSharedGradient / 3);
  const Expr y = case_.build(operands);
  if (weights_.empty()) weights_ = randomFloats(y->shape(), 0);
  const Expr weighted = y * constant_like(y, weights_);
  addUsers(2 * kSharedGradient / 3);
  if (wiring_.shared) plus(terms) + total(weighted);
  return y;
}

GradientCheckResult Trial::check() {
  return checkGradients(graph_,
                        [&] {
                          Operands leaves;
                          const Expr y = build(leaves);
                          return y * constant_like(y, weights_);
                        },
                        {.maxElements = 20});
}

Outcome Trial::run(bool reset) {
  Operands leaves;
  Outcome outcome{.value = test::run(build(leaves))};
  if (graph_->isInference()) return outcome;
  graph_->backward(reset);
  for (size_t i = 0; i < case_.inputs.size(); ++i) {
    outcome.gradients.push_back(leaves[i] ? valuesOf(leaves[i]->grad()) : Floats{});
  }
  return outcome;
}

double Trial::lossAt(size_t operand, size_t position, float step) {
  const Expr parameter = graph_->get(operandName(operand));
  parameter->val()->set(position, data_[operand][position] + step);
  Operands leaves;
  const double loss = innerProduct(test::run(build(leaves)), weights_);
  parameter->val()->set(position, data_[operand][position]);
  return loss;
}

}  // namespace weft::test
