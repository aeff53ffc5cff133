// Gates, dropout and recurrent cells.
#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

Term blend(const Term& gate, const Term& open, const Term& closed) {
  return gate * open + (1 - gate) * closed;
}

const Shape& shapeOf(const char* name, const Expr& x) { return usableCore(name, x).shape; }

/// The operands of a recurrent cell, in float32.
class Cell {
 public:
  Cell(const char* name, const std::vector<Expr>& nodes, int gates) : call_(name) {
    if (nodes.size() != 4 && nodes.size() != 5)
      call_.fail("needs 4 or 5 nodes, not {}", nodes.size());
    std::vector<Ref> in;
    in.reserve(nodes.size());
    for (const Expr& node : nodes) in.push_back(ir::asFloat(call_.floats(node)));
    state = in[0];
    const int width = toExtent(int64_t{gates} * state->shape.back());
    const auto hasRowsOf = [&](const Ref& node, int columns) {
      const int rank = std::max(rankOf(node->shape), rankOf(state->shape));
      return withRank(node->shape, rank) == withRank(withExtent(state->shape, -1, columns), rank);
    };
    if (!hasRowsOf(in[1], width) || !hasRowsOf(in[2], width))
      call_.fail("xW and sU need the state's rows and {} columns", width);
    if (in[3]->count != width || in[3]->shape.back() != width || in[3]->shape.size() > 2)
      call_.fail("b must be one row of {}", width);
    if (in.size() == 5 && !hasRowsOf(in[4], 1))
      call_.fail("the mask needs the state's rows and one column");
    xW = ir::reshape(in[1], withExtent(state->shape, -1, width));
    sU = ir::reshape(in[2], xW->shape);
    b = ir::reshape(in[3], {width});
    if (in.size() == 5) mask_ = ir::detach(ir::reshape(in[4], withExtent(state->shape, -1, 1)));
  }

  Term block(const Ref& gates, int i) const {
    return ir::slice(gates, ir::lastAxis(gates), i * state->shape.back(), state->shape.back());
  }
  Term gate(int i) const {
    const Term input = block(xW, i);
    return input + block(sU, i) + block(b, i);
  }
  Term masked(const Term& next) const { return mask_ ? where(Term(mask_), next, state) : next; }
  Expr result(const Term& value, const char* label) { return call_.rounded(value, label); }

  Ref state, xW, sU, b;

 private:
  Call call_;
  Ref mask_;
};

}  // namespace

Expr highway(Expr a, Expr b, Expr t) {
  Call call("highway");
  const Ref open = ir::asFloat(call.floats(a));
  const Ref closed = ir::asFloat(call.floats(b));
  const Term gate = ir::asFloat(call.floats(t));
  call.broadcast(call.broadcast(open->shape, closed->shape), gate->shape);
  return call.rounded(blend(sigmoid(gate), open, closed), "highway");
}

Expr highway(std::string prefix, Expr x) {
  Call call("highway");
  const int width = call.floats(x)->shape.back();
  const auto dense = [&](const std::string& name) {
    const Expr weights = call.graph().ensureParam(prefix + name + "_W", {width, width},
                                                  inits::glorotUniform(), x->value_type());
    return affine(x, weights,
                  call.graph().ensureParam(prefix + name + "_b", {1, width}, inits::zeros(),
                                           x->value_type()));
  };
  const Expr gate = dense("_highway_d1");
  return call.result(&coreOf(highway(relu(dense("_highway_d2")), x, gate)));
}

Expr dropout(Expr x, Expr mask) {
  usableCore("dropout", x);
  return mask ? std::move(x) * std::move(mask) : x;
}

Expr dropout(Expr x, float p, Shape shape) {
  Call call("dropout");
  const Term input = call.floats(x);
  if (p == 0) return call.result(input);
  const Ref mask = call.floats(call.graph().dropoutMask(p, shape, input->type));
  call.broadcast(input->shape, mask->shape);
  return call.result(input * mask);
}

Expr dropout(Expr x, float p) { return dropout(x, p, shapeOf("dropout", x)); }
Expr dropout(Expr x, float p, std::initializer_list<int> shape) {
  return dropout(std::move(x), p, Shape(shape));
}
Expr dropout(Expr x, float p, const Shape::Axes& axes) {
  return dropout(x, p, shapeOf("dropout", x).fromAxes(axes));
}

Expr dropoutReluInplace(Expr x, Expr mask) { return relu(dropout(std::move(x), std::move(mask))); }
Expr dropoutReluInplace(Expr x, float p) { return relu(dropout(std::move(x), p)); }
Expr dropoutReluInplace(Expr x, float p, Shape shape) {
  return relu(dropout(std::move(x), p, shape));
}
Expr dropoutReluInplace(Expr x, float p, std::initializer_list<int> shape) {
  return relu(dropout(std::move(x), p, shape));
}
Expr dropoutReluInplace(Expr x, float p, const Shape::Axes& axes) {
  return relu(dropout(std::move(x), p, axes));
}

Expr affineWithReluDropout(Expr x, Expr W, Expr bias, float p) {
  Call call("affineWithReluDropout");
  const Shape::Axes lastTwo =
      call.floats(x)->shape.size() > 1 ? Shape::Axes{-2, -1} : Shape::Axes{-1};
  return call.result(
      &coreOf(dropout(affineWithRelu(x, std::move(W), std::move(bias)), p, lastTwo)));
}

Expr rnn::gruOps(const std::vector<Expr>& nodes, bool final) {
  Cell cell("gruOps", nodes, 3);
  const Term reset = sigmoid(cell.gate(0));
  const Term update = sigmoid(cell.gate(1));
  const Term recurrent = cell.block(cell.sU, 2);
  const Term bias = cell.block(cell.b, 2);
  const Term gated = final ? reset * (recurrent + bias) : reset * recurrent + bias;
  const Term candidate = tanh(cell.block(cell.xW, 2) + gated);
  return cell.result(cell.masked(blend(update, cell.state, candidate)), "GRU-ops");
}

Expr rnn::lstmOpsC(const std::vector<Expr>& nodes, GateOrder order) {
  Cell cell("lstmOpsC", nodes, 4);
  const int forgetGate = order == GateOrder::forgetFirst ? 0 : 1;
  const Term kept = sigmoid(cell.gate(forgetGate)) * cell.state;
  const Term input = sigmoid(cell.gate(1 - forgetGate));
  return cell.result(cell.masked(kept + input * tanh(cell.gate(2))), "LSTM-cell-ops");
}

Expr rnn::lstmOpsO(const std::vector<Expr>& nodes) {
  Cell cell("lstmOpsO", nodes, 4);
  const Term output = sigmoid(cell.gate(3));
  return cell.result(output * tanh(Term(cell.state)), "LSTM-output-ops");
}

}  // namespace weft
