// Dense, batched and sparse matrix products.
#include <algorithm>

#include "core/stored_weights.h"
#include "graph/operators/call.h"
#include "graph/state.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

struct Options {
  bool transA, transB;
  double scale;
  bool keepsPrecision = false;
  WeightEncoding encoding = kLosslessWeights;
  float quantizeRange = 0;
};

int64_t matricesIn(const Shape& shape) {
  return extentProduct(shape, 0, std::max(rankOf(shape) - 2, 0));
}

/// `shape` with its last two extents replaced.
Shape withMatrix(const Shape& shape, int rows, int columns) {
  return withExtent(shape.size() > 1 ? withExtent(shape, -2, rows) : shape, -1, columns);
}

/// The product over the leading axes of `batchShape`, whose last two are ignored. Each operand has
/// all those matrices, or one.
Ref multiply(const Call& call, const Ref& a, const Ref& b, const Ref& bias, const Options& options,
             const Shape& batchShape) {
  const Shape left = withRank(a->shape, 2);
  const int m = left[options.transA ? -1 : -2];
  const int k = left[options.transA ? -2 : -1];
  const int otherK = b->shape[options.transB ? -1 : -2];
  const int n = b->shape[options.transB ? -2 : -1];
  if (k != otherK) call.fail("the inner sizes {} and {} differ", k, otherK);
  if (bias && (bias->count != n || bias->shape.back() != n))
    call.fail("the bias must be one row of {}", n);

  ir::GemmArgs args{toExtent(matricesIn(batchShape)),
                    m,
                    n,
                    k,
                    options.scale,
                    options.transA,
                    options.transB,
                    options.encoding,
                    options.quantizeRange};
  if (!options.transA && matricesIn(b->shape) == 1) {
    args.m = toExtent(int64_t{m} * args.batch);
    args.batch = 1;
  }
  return ir::gemm(a, b, bias, args, withMatrix(batchShape, m, n));
}

WeightEncoding encodingOf(const exec::Context& context, const ir::Node& weights) {
  return storedEncodingOf(weights.type)
      .value_or(weights.memoized ? context.arithmetic().weights : kLosslessWeights);
}

Ref dense(Call& call, const Expr& a, const Expr& b, const Expr* bias, Options options) {
  Ref x = call.floats(a);
  const Ref y = call.weights(b);
  const Ref row = bias ? call.parameter(*bias) : nullptr;
  if (y->shape.size() < 2 || matricesIn(y->shape) != 1) call.fail("b must be one matrix; see bdot");
  if (x->shape.size() < 2 && options.transA) call.fail("a vector cannot be transposed");
  const exec::Context& context = *detail::GraphState::of(*y).context;
  if (!options.keepsPrecision || isIntgemm(y->type)) options.encoding = encodingOf(context, *y);
  if (options.encoding != kLosslessWeights) {
    options.quantizeRange = context.getQuantizeRange();
    if (std::exchange(options.transA, false))
      x = ir::swapAxes(x, rankOf(x->shape) - 2, rankOf(x->shape) - 1);
  }
  return multiply(call, x, y, row, options, x->shape);
}

Ref batched(const Call& call, const Ref& a, const Ref& b, const Options& options) {
  const Shape joint = call.broadcast(withMatrix(a->shape, 1, 1), withMatrix(b->shape, 1, 1));
  const auto spread = [&](const Ref& x) {
    const int64_t own = matricesIn(x->shape);
    return own == 1 || own == matricesIn(joint)
               ? x
               : ir::expand(x, withMatrix(joint, x->shape[-2], x->shape[-1]));
  };
  const Ref left = spread(a);
  return multiply(call, left, spread(b), nullptr, options, joint);
}

Ref matrices(Call& call, const Expr& expr) {
  Ref x = call.floats(expr);
  if (x->shape.size() < 2) call.fail("both operands need at least two axes");
  return x;
}

/// The row of each entry of a matrix in compressed sparse rows.
Ref rowNumbers(const char* name, const Ref& offsets, int entries) {
  return ir::computed<IndexType>(
      *offsets->tape, {entries}, {&offsets, 1}, [name](auto rows, ir::Node& node) {
        HostView view = ir::valueOnHost(node.input(0));
        const std::span starts(view.data<IndexType>(), node.input(0).count);
        if (starts.front() != 0 || starts.back() != node.count || !std::ranges::is_sorted(starts)) {
          throwError("{}: the offsets must rise from 0 to the {} entries", name, node.count);
        }
        for (size_t row = 0; row + 1 < starts.size(); ++row) {
          std::fill(rows.begin() + starts[row], rows.begin() + starts[row + 1], row);
        }
      });
}

struct Sparse {
  const Shape& shape;
  const Expr& values;
  const Expr& indices;
  const Expr& offsets;
};

// Each entry picks a slice of the dense operand by one of its coordinates, and adds it to the
// result at the other.
Expr sparseProduct(const char* name, const Sparse& sparse, const Expr& denseOperand, int ax,
                   bool picksByRow) {
  Call call(name);
  const Ref values = call.floats(sparse.values);
  const Ref columns = call.indices(sparse.indices);
  const Ref offsets = call.indices(sparse.offsets);
  const Ref x = call.floats(denseOperand);
  const Shape& shape = sparse.shape;
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    call.fail("{} is not the shape of a matrix", bracketed(shape));
  if (values->shape.size() != 1 || values->shape != columns->shape)
    call.fail("values and indices must be vectors of one length");
  if (offsets->shape.size() != 1 || offsets->count - 1 != shape[0])
    call.fail("{} rows need a vector of one more offsets", shape[0]);
  if (ax == 0 && x->shape.size() != 2) call.fail("the dense operand must be a matrix");
  const int axis = x->shape.axis(ax);
  const int inner = shape[picksByRow ? 0 : 1];
  if (x->shape[axis] != inner) call.fail("the inner sizes {} and {} differ", inner, x->shape[axis]);

  const Ref rows = rowNumbers(name, offsets, values->shape[0]);
  const Shape alongAxis = withExtent(x->shape.fromAxes({}), axis, values->shape[0]);
  const Term picked = ir::select(ir::asFloat(x), axis, picksByRow ? rows : columns);
  const Term scaled = picked * ir::reshape(ir::asFloat(values), alongAxis);
  const Ref places = ir::reshape(picksByRow ? columns : rows, alongAxis);
  return call.rounded(ir::scatterAdd(scaled, axis, places, shape[picksByRow ? 1 : 0]), "csr_dot");
}

}  // namespace

Expr dot(Expr a, Expr b, bool transA, bool transB, double scale) {
  Call call("dot");
  return call.result(dense(call, a, b, nullptr, {transA, transB, scale}), "dot");
}

Expr affine(Expr a, Expr b, Expr bias, bool transA, bool transB, double scale) {
  Call call("affine");
  return call.result(dense(call, a, b, &bias, {transA, transB, scale}), "affine");
}

Expr affineDefault(Expr a, Expr b, Expr bias, bool transA, bool transB, double scale) {
  Call call("affineDefault");
  return call.result(dense(call, a, b, &bias, {transA, transB, scale, true}), "affine");
}

Expr affineWithRelu(Expr a, Expr b, Expr bias, bool transA, bool transB, double scale) {
  Call call("affineWithRelu");
  return call.result(relu(Term(dense(call, a, b, &bias, {transA, transB, scale}))));
}

Expr packedRows(Expr b, Expr indices) {
  Call call("packedRows");
  const Ref table = call.weights(b);
  const Ref chosen = call.indices(indices);
  if (table->shape.size() != 2 || chosen->shape.size() != 1)
    call.fail("needs a matrix and a vector of indices");
  const exec::Context& context = *detail::GraphState::of(*table).context;
  const bool isPacked = table->memoized && table->tape->inference && table->type == Type::float32 &&
                        context.arithmetic().operandType != Type::bfloat16;
  if (!isPacked && !isIntgemm(table->type))
    return call.result(ir::select(table, 0, chosen), "packedRows");
  const WeightEncoding encoding = encodingOf(context, *table);
  const float range = encoding == kLosslessWeights ? 0 : context.getQuantizeRange();
  return call.result(ir::packedRows(chosen, table,
                                    {1, chosen->shape[0], table->shape[0], table->shape[1], 1,
                                     false, true, encoding, range}),
                     "packedRows");
}

Expr bdot(Expr a, Expr b, bool transA, bool transB, double scale) {
  Call call("bdot");
  const Ref x = matrices(call, a);
  return call.result(batched(call, x, matrices(call, b), {transA, transB, scale}), "bdot");
}

Expr bdot_legacy(Expr a, Expr b, bool transA, bool transB, double scale) {
  Call call("bdot_legacy");
  const Ref x = matrices(call, a);
  const Ref y = matrices(call, b);
  const int count = toExtent(matricesIn(x->shape));
  const int cycle = toExtent(matricesIn(y->shape));
  if (cycle == 0 || count % cycle != 0)
    call.fail("b's {} matrices do not divide a's {}", cycle, count);
  const Options options{transA, transB, scale};
  if (cycle == count || cycle == 1)
    return call.result(multiply(call, x, y, nullptr, options, x->shape), "bdot_legacy");
  const Ref cycled = ir::expand(ir::reshape(y, {cycle, y->shape[-2], y->shape[-1]}),
                                {count / cycle, cycle, y->shape[-2], y->shape[-1]});
  return call.result(multiply(call, x, cycled, nullptr, options, x->shape), "bdot_legacy");
}

Expr csr_dot(const Shape& shape, Expr values, Expr indices, Expr offsets, Expr B, bool transA) {
  return sparseProduct("csr_dot", {shape, values, indices, offsets}, B, 0, transA);
}

Expr dot_csr(Expr A, const Shape& shape, Expr values, Expr indices, Expr offsets, bool transB) {
  return sparseProduct("dot_csr", {shape, values, indices, offsets}, A, -1, !transB);
}

}  // namespace weft
