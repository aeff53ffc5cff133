// From the operator names of the conformance file to calls of the public API.
#include "operators/conformance.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Builder = Expr (*)(Call&, const std::vector<Expr>&);
using functional::_1, functional::_2, functional::_3;

Expr keepIndices(Call& c, const Expr2& pair) {
  c.indices = get<1>(pair);
  return get<0>(pair);
}

Expr castInTurn(const Call& c, Expr y) {
  for (const size_t type : c.list<size_t>("types")) y = cast(y, static_cast<Type>(type));
  return y;
}

Expr sliceAsAsked(const Call& c, const Expr& a) {
  const int axis = c.integer("axis");
  if (c.has("index")) return slice(a, axis, c.integer("index"));
  const int begin = c.integer("begin");
  const int end = c.integer("end");
  return slice(a, axis,
               c.has("stride") ? Slice(begin, end, c.integer("stride")) : Slice(begin, end));
}

Expr productByHand(const Call& c, const std::vector<Expr>& x) {
  const auto forward = [](const Expr& out, const std::vector<Expr>& in) {
    Element(_1 = _2 * _3, out->val(), in[0]->val(), in[1]->val());
  };
  const auto backward = [](const Expr& out, const std::vector<Expr>& in) {
    for (const size_t i : {0, 1}) {
      if (in[i]->trainable()) Add(_1 * _2, in[i]->grad(), out->grad(), in[1 - i]->val());
    }
  };
  return c.flag("backward") ? lambda(x, x[0]->shape(), Type::float32, forward, backward)
                            : lambda(x, x[0]->shape(), Type::float32, forward);
}

Expr netClip(const Call& c, const Expr& x) {
  const Expr clipped = clipGradient(x, c.number("c"));
  return clipped + square(x);
}

Expr netViews(const Expr& x) {
  const Expr t = tanh(x);
  return slice(t, 0, Slice(1, Slice::END)) * slice(t, 0, Slice(0, -1)) +
         narrow(flatten(t), 0, 1, x->shape()[1]) + sum(t, 0);
}

Expr netMlp(const std::vector<Expr>& x) {
  const Expr h = tanh(affine(x[0], x[1], x[2]));
  return cross_entropy(affine(swish(checkpoint(h * sigmoid(h) + h)), x[3], x[4]), x[5]);
}

// clang-format off
#define OP(name, ...) \
  {#name, []([[maybe_unused]] Call& c, const std::vector<Expr>& x) -> Expr { return __VA_ARGS__; }}
#define UNARY(f) OP(f, f(x[0]))
#define ACTIVATION(f) OP(f, c.has("list") ? f(x) : f(x[0]))
#define BINARY(name, f) \
  OP(name, c.has("a") ? f(c.number("a"), x[0]) : c.has("b") ? f(x[0], c.number("b")) : f(x[0], x[1]))
/// `f(operands...)`, with `argument` added if the case gives it.
#define OPTIONAL(f, kind, argument, ...) \
  OP(f, c.has(#argument) ? f(__VA_ARGS__, c.kind(#argument)) : f(__VA_ARGS__))
#define REDUCTION(f) OP(f, weft::f(x[0], c.integer("ax")))
#define SCAN(f) \
  OP(f, c.has("reverse") ? f(x[0], c.integer("axis"), c.flag("reverse"), c.flag("exclusive")) \
                         : f(x[0], c.integer("axis")))
#define NORM(f) \
  OP(f, c.has("eps") ? f(x[0], x[1], x[2], c.number("eps")) \
        : x.size() == 3 ? f(x[0], x[1], x[2]) : x.size() == 2 ? f(x[0], x[1]) : f(x[0]))
#define PRODUCT(f, ...) \
  OP(f, c.has("scale") ? f(__VA_ARGS__, c.flag("transA"), c.flag("transB"), c.number("scale")) \
                       : f(__VA_ARGS__))
#define POOLING(f) \
  OP(f, c.has("padHeight") \
            ? f(x[0], c.integer("height"), c.integer("width"), c.integer("padHeight"), \
                c.integer("padWidth"), c.integer("strideHeight"), c.integer("strideWidth")) \
            : f(x[0], c.integer("height"), c.integer("width")))
#define SELECTION(f, ...) \
  OP(f, c.has("indices") ? f(__VA_ARGS__, c.list<IndexType>("indices")) : f(__VA_ARGS__, x[1]))

const std::map<std::string, Builder>& builders() {
  using namespace rnn;
  static const std::map<std::string, Builder> table{
      OP(neg, -x[0]),
      UNARY(exp), UNARY(log), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(square), UNARY(abs),
      UNARY(geluErf),
      OPTIONAL(sqrt, number, eps, x[0]),
      ACTIVATION(sigmoid), ACTIVATION(relu), ACTIVATION(leakyrelu), ACTIVATION(swish),
      ACTIVATION(gelu),
      OP(tanh, c.has("list") ? tanh(x) : x.size() == 2 ? tanh(x[0], x[1]) : tanh(x[0])),
      OP(prelu, c.has("list") ? prelu(x, c.number("alpha"))
                : c.has("alpha") ? prelu(x[0], c.number("alpha")) : prelu(x[0])),
      OP(plus, plus(x)),
      OP(clip, clip(x[0], c.number("c"))),
      OP(cast, castInTurn(c, x[0])),

      BINARY(add, operator+), BINARY(sub, operator-), BINARY(mul, operator*), BINARY(div, operator/),
      BINARY(pow, pow), BINARY(maximum, maximum), BINARY(minimum, minimum),
      BINARY(lt, lt), BINARY(le, le), BINARY(eq, eq), BINARY(ne, ne), BINARY(ge, ge), BINARY(gt, gt),
      OP(logaddexp, logaddexp(x[0], x[1])),

      OPTIONAL(sum, integer, ax, x[0]), OPTIONAL(mean, integer, ax, x[0]),
      REDUCTION(var), REDUCTION(std), REDUCTION(max), REDUCTION(min), REDUCTION(prod),
      REDUCTION(logsumexp),
      OPTIONAL(scalar_product, integer, ax, x[0], x[1]),
      OPTIONAL(weighted_average, integer, ax, x[0], x[1]),

      OP(topk, keepIndices(c, c.has("descending")
                                  ? topk(x[0], c.integer("k"), c.integer("axis"), c.flag("descending"))
                                  : topk(x[0], c.integer("k"), c.integer("axis")))),
      OP(sort, keepIndices(c, c.has("descending") ? sort(x[0], c.integer("axis"), c.flag("descending"))
                                                  : sort(x[0], c.integer("axis")))),
      OP(argmax, keepIndices(c, argmax(x[0], c.integer("axis")))),
      OP(argmin, keepIndices(c, argmin(x[0], c.integer("axis")))),
      OP(topkValues, topkValues(x[0], c.integer("k"), c.integer("axis"))),
      OP(topkIndices, topkIndices(x[0], c.integer("k"), c.integer("axis"))),
      SCAN(cumsum), SCAN(logcumsumexp),

      OP(softmax, x.size() == 2
                      ? (c.has("axis") ? softmax(x[0], x[1], c.integer("axis")) : softmax(x[0], x[1]))
                      : (c.has("axis") ? softmax(x[0], c.integer("axis")) : softmax(x[0]))),
      UNARY(logsoftmax),
      OPTIONAL(sparsemax, integer, axis, x[0]),
      OPTIONAL(cross_entropy, number, labelSmoothingAlpha, x[0], x[1]),
      OP(unlikelihood, unlikelihood(x[0], x[1])),
      NORM(layerNorm), NORM(rmsNorm),

      PRODUCT(dot, x[0], x[1]), PRODUCT(bdot, x[0], x[1]), PRODUCT(bdot_legacy, x[0], x[1]),
      PRODUCT(affine, x[0], x[1], x[2]), PRODUCT(affineWithRelu, x[0], x[1], x[2]),
      OPTIONAL(csr_dot, flag, transA, c.list("shape"), x[0], x[1], x[2], x[3]),
      OPTIONAL(dot_csr, flag, transB, x[0], c.list("shape"), x[1], x[2], x[3]),

      OP(reshape, reshape(x[0], c.list("shape"))),
      UNARY(flatten), UNARY(flatten_2d),
      UNARY(atleast_1d), UNARY(atleast_2d), UNARY(atleast_3d), UNARY(atleast_4d),
      OP(atleast_nd, atleast_nd(x[0], c.integer("rank"))),
      OPTIONAL(transpose, list, axes, x[0]),
      OP(swapAxes, swapAxes(x[0], c.integer("axis1"), c.integer("axis2"))),
      OPTIONAL(concatenate, integer, ax, x),
      OPTIONAL(repeat, integer, ax, x[0], c.integer("repeats")),
      OPTIONAL(shift, number, padValue, x[0], c.list("offsets")),
      OP(constant_like, constant_like(x[0], inits::fromValue(c.number("value")))),

      OP(gather, gather(x[0], c.integer("axis"), x[1])),
      OP(scatter, scatter(x[0], c.integer("axis"), x[1], x[2])),
      SELECTION(index_select, x[0], c.integer("axis")), SELECTION(rows, x[0]), SELECTION(cols, x[0]),
      OP(slice, sliceAsAsked(c, x[0])),
      OP(narrow, narrow(x[0], c.integer("axis"), c.integer("start"), c.integer("length"))),

      OP(highway, highway(x[0], x[1], x[2])),
      OP(highway_layer, highway("layer", x[0])),
      OP(dropout, x.size() == 2 ? dropout(x[0], x[1]) : dropout(x[0], c.number("p"))),
      OP(dropoutReluInplace, dropoutReluInplace(x[0], x[1])),
      OP(affineWithReluDropout, affineWithReluDropout(x[0], x[1], x[2])),
      OPTIONAL(gruOps, flag, final, x), OP(lstmOpsC, lstmOpsC(x)), OP(lstmOpsO, lstmOpsO(x)),

      POOLING(avg_pooling), POOLING(max_pooling),
      OPTIONAL(pooling_with_masking, flag, isEven, x[0], x[1], c.integer("width")),
      UNARY(convert2cudnnFormat), UNARY(convertFromcudnnFormat),

      UNARY(stopGradient), UNARY(checkpoint),
      OP(clipGradient, clipGradient(x[0], c.number("c"))),
      OP(choose, choose(x, c.integer("index"))),
      OP(callback, callback(x[0], [&c](const Expr& node) { c.callbacks += node->val() ? 1 : 0; })),
      OP(lambda, productByHand(c, x)),

      OP(net_stop, stopGradient(tanh(x[0])) * x[0]),
      OP(net_clip, netClip(c, x[0])),
      OP(net_views, netViews(x[0])),
      OP(net_mlp, netMlp(x)),
      OP(net_attention, bdot(softmax(bdot(x[0], x[1], false, true, c.number("scale")), x[3]), x[2])),
  };
  return table;
}
// clang-format on

}  // namespace

Expr buildOperator(const std::string& name, Call& call) {
  return builders().at(name)(call, call.x);
}

}  // namespace weft::test
