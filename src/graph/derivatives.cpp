// Derivatives as expressions, all built by the reverse walk of exec/autodiff.h.
#include <algorithm>

#include "exec/autodiff.h"
#include "graph/operators/call.h"
#include "graph/state.h"
#include "weft/gradients.h"

namespace weft {
namespace {

using exec::Seed;
using ir::Ref;

/// One call that differentiates `y` by some inputs.
class Differentiation {
 public:
  Differentiation(const char* name, const Expr& y, const std::vector<Expr>& targets)
      : call(name), output(call.operand(y)) {
    for (const Expr& target : targets) inputs.push_back(call.operand(target));
    for (const Ref& input : inputs) {
      if (!isFloat(input->type) || !isFloat(output->type)) call.fail("only floats have gradients");
    }
    if (detail::GraphState::of(*output).running) call.fail("the graph is running");
    const bool isLeaf = output->op == ir::Op::Param || output->op == ir::Op::Constant;
    if (output->tape->inference || (!output->recorded && !isLeaf))
      call.fail("the steps to y are not on record: it needs a training graph");
    firstSerial_ = output->tape->nextSerial;
  }

  /// A tangent or cotangent for `node`, in the node's type.
  Ref directionFor(const Ref& node, const Expr& direction, const char* kind) {
    const Ref given = call.operand(direction);
    if (!isFloat(given->type)) call.fail("a {} must have a float type, not {}", kind, given->type);
    if (given->shape != node->shape) {
      call.fail("a {} has the shape {}, but must have {}", kind, bracketed(given->shape),
                bracketed(node->shape));
    }
    return ir::cast(given, node->type);
  }

  std::vector<Ref> pullBack(const Ref& cotangent) const {
    const Seed seed{output, cotangent};
    return exec::buildGradients({&seed, 1}, inputs);
  }

  // The gradients are linear in their cotangent, so differentiating them by the cotangent gives
  // the transposed map. Every gradient rule thus serves for both directions.
  Ref pushForward(std::span<const Ref> tangents) {
    if (!probe_) {
      // Unlike other zeros, a node of the host's is never merged with an equal one.
      const Ref zero =
          ir::computed<float>(*output->tape, {1}, {}, [](auto out, ir::Node&) { out[0] = 0; });
      probe_ = ir::expand(ir::cast(zero, output->type), output->shape);
      probed_ = pullBack(probe_);
    }
    std::vector<Seed> seeds;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (tangents[i]) seeds.push_back({probed_[i], tangents[i]});
    }
    return exec::buildGradients(seeds, {&probe_, 1})[0];
  }

  /// No step of a derivative counts as a root, and `y` counts only if there is no other root.
  std::vector<Expr> results(const std::vector<Ref>& derivatives) {
    const std::vector<Ref>& pending = output->tape->pending;
    for (size_t i = firstStep_; i < pending.size(); ++i) {
      if (pending[i]->serial >= firstSerial_) pending[i]->role = ir::RootRole::Never;
    }
    if (output->role == ir::RootRole::Candidate) output->role = ir::RootRole::LastResort;
    std::vector<Expr> exposed;
    for (const Ref& derivative : derivatives) {
      derivative->exposed = true;
      exposed.push_back(call.result(derivative));
    }
    return exposed;
  }

  Call call;
  const Ref output;
  std::vector<Ref> inputs;

 private:
  const size_t firstStep_ = output->tape->pending.size();
  uint64_t firstSerial_;
  /// A stand-in for the cotangent, and the inputs' gradients in terms of the stand-in.
  Ref probe_;
  std::vector<Ref> probed_;
};

/// Zeros like `node`, but for a 1 at that flat position.
Ref basisVector(const Ref& node, int position) {
  const Ref one = ir::full(*node->tape, node->type, {1}, 1);
  return ir::reshape(ir::pad(one, {0, position, 1}, toExtent(node->count)), node->shape);
}

/// For each input, its gradient by each element of the output.
std::vector<std::vector<Ref>> jacobianRows(const Differentiation& of) {
  std::vector<std::vector<Ref>> rows(of.inputs.size());
  for (int position = 0; position < of.output->count; ++position) {
    const std::vector<Ref> gradients = of.pullBack(basisVector(of.output, position));
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(gradients[i]);
  }
  return rows;
}

/// For each input, the output's derivative by each of the input's elements.
std::vector<std::vector<Ref>> jacobianColumns(Differentiation& of) {
  std::vector<std::vector<Ref>> columns(of.inputs.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    std::vector<Ref> tangents(columns.size());
    for (int position = 0; position < of.inputs[i]->count; ++position) {
      tangents[i] = basisVector(of.inputs[i], position);
      columns[i].push_back(of.pushForward(tangents));
    }
  }
  return columns;
}

}  // namespace

std::vector<Expr> grad(Expr y, const std::vector<Expr>& inputs) {
  Differentiation of("grad", y, inputs);
  return of.results(of.pullBack(ir::fullLike(of.output, 1)));
}

std::vector<Expr> vjp(Expr y, const std::vector<Expr>& inputs, Expr cotangent) {
  Differentiation of("vjp", y, inputs);
  return of.results(of.pullBack(of.directionFor(of.output, cotangent, "cotangent")));
}

Expr jvp(Expr y, const std::vector<Expr>& inputs, const std::vector<Expr>& tangents) {
  Differentiation of("jvp", y, inputs);
  if (inputs.empty() || tangents.size() != inputs.size())
    of.call.fail("there are {} inputs and {} tangents", inputs.size(), tangents.size());
  std::vector<Ref> directions;
  directions.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    directions.push_back(of.directionFor(of.inputs[i], tangents[i], "tangent"));
  return of.results({of.pushForward(directions)})[0];
}

std::vector<Expr> jacobian(Expr y, const std::vector<Expr>& inputs) {
  constexpr int64_t kMostPasses = 1 << 16;
  Differentiation of("jacobian", y, inputs);
  const Shape& ofOutput = of.output->shape;
  int64_t inputElements = 0;
  for (const Ref& input : of.inputs) {
    inputElements += input->count;
    if (const size_t rank = ofOutput.size() + input->shape.size(); rank > Shape::kMaxRank)
      of.call.fail("the result would have {} axes, of at most {}; flatten y", rank,
                   Shape::kMaxRank);
  }
  if (std::min(of.output->count, inputElements) > kMostPasses) {
    of.call.fail("y has {} elements and the inputs have {}, but one side must have at most {}",
                 of.output->count, inputElements, kMostPasses);
  }

  const bool byRows = of.output->count <= inputElements;
  std::vector<std::vector<Ref>> lines = byRows ? jacobianRows(of) : jacobianColumns(of);
  std::vector<Ref> jacobians;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Ref& input = of.inputs[i];
    Shape shape = ofOutput;
    shape.resize(ofOutput.size() + input->shape.size());
    std::ranges::copy(input->shape, shape.begin() + ofOutput.size());
    for (Ref& line : lines[i]) line = ir::reshape(line, {1, toExtent(line->count)});
    Ref matrix = lines[i].empty() ? ir::full(*input->tape, input->type, {0, 0}, 0)
                                  : ir::cast(ir::concat(lines[i], 0), input->type);
    jacobians.push_back(ir::reshape(byRows ? matrix : ir::swapAxes(matrix, 0, 1), shape));
  }
  return of.results(jacobians);
}

}  // namespace weft
