// The operators. Shapes broadcast as in NumPy, axes may be negative, and a mistake throws where
// the node is built. docs/reference/operators.md has the details.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft {

using ActivationFunction = Expr(Expr);
using LambdaNodeCallback = std::function<void(Expr)>;
using LambdaNodeFunctor = std::function<void(Expr out, const std::vector<Expr>& in)>;

// Elementwise, one operand

Expr operator-(Expr a);
Expr exp(Expr a);
Expr log(Expr a);
/// `exp(a) - 1` and `log(1 + a)`, accurate near 0.
Expr expm1(Expr a);
Expr log1p(Expr a);
Expr log2(Expr a);
Expr log10(Expr a);
Expr erf(Expr a);
Expr sin(Expr a);
Expr cos(Expr a);
Expr tan(Expr a);
Expr asin(Expr a);
Expr acos(Expr a);
Expr atan(Expr a);
Expr sinh(Expr a);
Expr cosh(Expr a);
/// The square root of `a + eps`.
Expr sqrt(Expr a, double eps = 0);
/// `1 / sqrt(a)`.
Expr rsqrt(Expr a);
Expr square(Expr a);
Expr abs(Expr a);
Expr sigmoid(Expr a);
/// `log(sigmoid(a))`, without underflow.
Expr logsigmoid(Expr a);
Expr tanh(Expr a);
Expr relu(Expr a);
/// `a` if positive, else `alpha * a`; `leakyrelu` has 0.01.
Expr prelu(Expr a, double alpha = 0.01);
Expr leakyrelu(Expr a);
/// `a` if positive, else `alpha * expm1(a)`.
Expr elu(Expr a, double alpha = 1);
/// `a * sigmoid(a)`.
Expr swish(Expr a);
/// `a * sigmoid(1.702 * a)`; `geluErf` is the exact form, and `geluTanh` GPT-2's.
Expr gelu(Expr a);
Expr geluErf(Expr a);
Expr geluTanh(Expr a);
/// `log(1 + exp(a))`.
Expr softplus(Expr a);
/// `a` clamped to `[-c, c]`; 0 means no clipping.
Expr clip(Expr a, double c);
/// `minimum(maximum(a, low), high)`. An infinite bound leaves its side open.
Expr clamp(Expr a, double low, double high);
/// These five have no gradient. `round` takes a half to the even neighbour, and the `sign` of NaN
/// is 0, as in PyTorch.
Expr floor(Expr a);
Expr ceil(Expr a);
Expr trunc(Expr a);
Expr round(Expr a);
Expr sign(Expr a);
/// 1 or 0 in `a`'s type, which may be any plain type.
Expr isnan(Expr a);
Expr isinf(Expr a);
Expr isfinite(Expr a);
/// Replaces NaN and the infinities, which by default become the type's largest and lowest number.
Expr nan_to_num(Expr a, double nan = 0, std::optional<double> posinf = {},
                std::optional<double> neginf = {});
/// To a float: nearest, ties to even. Float to integer: toward zero, saturating, NaN to 0.
Expr cast(Expr a, Type type = Type::float32);

// The same functions of the sum of a list

Expr plus(const std::vector<Expr>& terms);
Expr tanh(const std::vector<Expr>& terms);
Expr sigmoid(const std::vector<Expr>& terms);
Expr relu(const std::vector<Expr>& terms);
Expr prelu(const std::vector<Expr>& terms, double alpha = 0.01);
Expr leakyrelu(const std::vector<Expr>& terms);
Expr swish(const std::vector<Expr>& terms);
Expr gelu(const std::vector<Expr>& terms);
template <class... More>
Expr tanh(Expr a, Expr b, More... more) {
  return tanh(std::vector<Expr>{a, b, more...});
}

// Elementwise, two operands, either of which may be a number

#define WEFT_BINARY_OPERATOR(name) \
  Expr name(Expr a, Expr b);       \
  Expr name(Expr a, double b);     \
  Expr name(double a, Expr b)

WEFT_BINARY_OPERATOR(operator+);
WEFT_BINARY_OPERATOR(operator-);
WEFT_BINARY_OPERATOR(operator*);
WEFT_BINARY_OPERATOR(operator/);
WEFT_BINARY_OPERATOR(pow);
/// Python's `a // b`, which has no gradient, and `a % b`, which has the sign of `b`.
WEFT_BINARY_OPERATOR(floor_divide);
WEFT_BINARY_OPERATOR(remainder);
/// As in C: the remainder with the sign of `a`, the angle of the point `(b, a)`, and its distance.
WEFT_BINARY_OPERATOR(fmod);
WEFT_BINARY_OPERATOR(atan2);
WEFT_BINARY_OPERATOR(hypot);
/// At a tie `b` gets the gradient; against a number, the Expr does.
WEFT_BINARY_OPERATOR(maximum);
WEFT_BINARY_OPERATOR(minimum);
/// 1 or 0 in the operands' type, with no gradient. An integer is compared with a number exactly.
WEFT_BINARY_OPERATOR(lt);
WEFT_BINARY_OPERATOR(le);
WEFT_BINARY_OPERATOR(eq);
WEFT_BINARY_OPERATOR(ne);
WEFT_BINARY_OPERATOR(ge);
WEFT_BINARY_OPERATOR(gt);

#undef WEFT_BINARY_OPERATOR

/// `log(exp(a) + exp(b))` without overflow.
Expr logaddexp(Expr a, Expr b);

/// `a` where the condition, which may have any plain type, is not 0, and `b` elsewhere.
Expr where(Expr condition, Expr a, Expr b);
Expr where(Expr condition, Expr a, double b);
Expr where(Expr condition, double a, Expr b);

// Reductions: the axis stays, with extent 1

Expr sum(Expr a, int ax = 0);
Expr mean(Expr a, int ax = 0);
Expr sum(Expr a, const Shape::Axes& axes);
Expr mean(Expr a, const Shape::Axes& axes);
/// Of all elements, with shape `{1}`.
Expr sumAll(Expr a);
Expr meanAll(Expr a);
/// Both divide by the extent, not by one less.
Expr var(Expr a, int ax);
Expr std(Expr a, int ax);
/// Tied elements share the gradient equally.
Expr max(Expr a, int ax);
Expr min(Expr a, int ax);
Expr prod(Expr a, int ax);
Expr logsumexp(Expr a, int ax);
/// `sum(a * b, ax)`.
Expr scalar_product(Expr a, Expr b, int ax = 0);
/// `scalar_product(in, weights, ax) / sum(weights, ax)`.
Expr weighted_average(Expr in, Expr weights, int ax = 0);

// Ranking and scans

/// The `k` largest (or smallest) values in order, and their uint32 positions. Equal values come
/// in the order of their positions.
Expr2 topk(Expr a, int k, int axis, bool descending = true);
Expr topkValues(Expr a, int k, int axis, bool descending = true);
Expr topkIndices(Expr a, int k, int axis, bool descending = true);
/// For a search: `topk(logsoftmax(logits), k, -1)`, in which the columns that are not 0 in the row
/// `excluded`, unless that is null, get minus infinity after the softmax. It has no gradient. Right
/// after a product with constant weights it takes the logits as they come, and never stores them.
///
/// `asked` is null, or lists columns for each row. They count as excluded among the best, and
/// follow those in the results with their own scores. A column that is out of range has the logit
/// 0, so its score is what the softmax adds to each logit of the row.
Expr2 topkLogSoftmax(Expr logits, int k, Expr excluded = nullptr, Expr asked = nullptr);
/// A NaN wins in both, as it does in `max` and `min`.
Expr2 argmax(Expr a, int axis);
Expr2 argmin(Expr a, int axis);
Expr2 sort(Expr a, int axis, bool descending = true);
/// Running sums and products. `reverse` starts at the far end; `exclusive` leaves out the element
/// itself.
Expr cumsum(Expr a, int axis, bool reverse = false, bool exclusive = false);
Expr cumprod(Expr a, int axis, bool reverse = false, bool exclusive = false);
Expr logcumsumexp(Expr a, int axis, bool reverse = false, bool exclusive = false,
                  bool fast = false);

// Softmax, losses and normalization

Expr softmax(Expr a, int axis = -1);
/// Positions where the mask is 0 give 0, unless all of a row are, which is then uniform. They get
/// no gradient.
Expr softmax(Expr a, Expr zeroOneMask, int axis = -1);
Expr logsoftmax(Expr a);
Expr logsoftmax(Expr a, int axis);
Expr sparsemax(Expr a, int axis = -1);
/// One loss per row of the last axis; `indices` holds one label per row.
Expr cross_entropy(Expr logits, Expr indices, double labelSmoothingAlpha = 0,
                   Type outputType = Type::float32);
struct CrossEntropyOptions {
  double smoothing = 0;
  /// Rows with this label get no loss and no gradient. A negative one wraps around, as in a cast.
  std::optional<int64_t> ignoredLabel;
};
Expr cross_entropy(Expr logits, Expr indices, const CrossEntropyOptions& options);
/// One loss per element. The targets broadcast to the first operand's shape.
Expr squaredError(Expr predictions, Expr targets);
Expr binaryCrossEntropy(Expr logits, Expr targets);
/// `-log(1 - softmax(row)[label])`.
Expr unlikelihood(Expr logits, Expr indices);
/// Over the last axis. A null `gamma` is 1 and a null `beta` is 0.
Expr layerNorm(Expr x, Expr gamma = nullptr, Expr beta = nullptr, double eps = 1e-9);
Expr rmsNorm(Expr x, Expr gamma = nullptr, Expr beta = nullptr, double eps = 1e-9);

// Matrix products: `scale * op(a) * op(b)`, where `op` swaps the last two axes if its flag is set

/// `b` is one matrix; `a` may have leading axes.
Expr dot(Expr a, Expr b, bool transA = false, bool transB = false, double scale = 1);
/// `dot` plus a row of biases, which `scale` does not touch.
Expr affine(Expr a, Expr b, Expr bias, bool transA = false, bool transB = false, double scale = 1);
Expr affineDefault(Expr a, Expr b, Expr bias, bool transA = false, bool transB = false,
                   double scale = 1);
Expr affineWithRelu(Expr a, Expr b, Expr bias, bool transA = false, bool transB = false,
                    double scale = 1);
/// `rows(b, indices)` in the precision that `dot(a, b, false, true)` gives `b`. It reads that
/// product's packed form, so that a table of embeddings that is also an output layer is kept only
/// once.
Expr packedRows(Expr b, Expr indices);
/// One product per index of the leading axes, which broadcast.
Expr bdot(Expr a, Expr b, bool transA = false, bool transB = false, double scale = 1);
/// Product `i` takes matrix `i` of `a` and matrix `i` modulo their number of `b`.
Expr bdot_legacy(Expr a, Expr b, bool transA = false, bool transB = false, double scale = 1);
/// Sums of products in Einstein's notation, as in PyTorch: `einsum("bij,bjk->bik", {a, b})`. A
/// result without axes has the shape `{1}`, and an operand of that shape may go without subscripts.
Expr einsum(const std::string& equation, const std::vector<Expr>& operands);
/// `op(S) * B` and `A * op(S)`, for a matrix `S` of that shape in compressed sparse rows.
Expr csr_dot(const Shape& shape, Expr values, Expr indices, Expr offsets, Expr B,
             bool transA = false);
Expr dot_csr(Expr A, const Shape& shape, Expr values, Expr indices, Expr offsets,
             bool transB = false);

// Shape

/// The same elements, without a copy.
Expr reshape(Expr a, Shape shape);
Expr flatten(Expr a);
Expr flatten_2d(Expr a);
/// Puts 1s in front, up to that rank.
Expr atleast_nd(Expr a, size_t rank);
Expr atleast_1d(Expr a);
Expr atleast_2d(Expr a);
Expr atleast_3d(Expr a);
Expr atleast_4d(Expr a);
/// Swaps the last two axes.
Expr transpose(Expr a);
/// Axis `i` of the result is `a`'s axis `axes[i]`.
Expr transpose(Expr a, const std::vector<int>& axes);
Expr swapAxes(Expr a, int axis1, int axis2);
Expr concatenate(const std::vector<Expr>& parts, int ax = 0);
/// Joins equal shapes along a new axis, which is `ax` of the result.
Expr stack(const std::vector<Expr>& parts, int ax = 0);
/// Slices of those extents, or that many equal ones. A part that stays unused is not a root.
std::vector<Expr> split(Expr a, int ax, const std::vector<int>& extents);
std::vector<Expr> split(Expr a, int ax, std::initializer_list<int> extents);
std::vector<Expr> split(Expr a, int ax, int parts);
/// `a` with that many positions of `value` at the two ends of an axis.
Expr pad(Expr a, int ax, int before, int after, double value = 0);
/// That many whole copies, concatenated.
Expr repeat(Expr a, size_t repeats, int ax = 0);
/// Each position that many times in a row: `1 2` becomes `1 1 2 2`.
Expr repeat_interleave(Expr a, size_t repeats, int axis);
Expr broadcast_to(Expr a, const Shape& shape);
/// The positions of an axis in reverse order.
Expr flip(Expr a, int axis);
/// The positions of an axis move on by `offset`, and those that pass one end enter at the other.
Expr roll(Expr a, int offset, int axis);
/// `y[i] = a[i - offsets]` axis by axis, and `padValue` where that falls outside.
Expr shift(Expr a, Shape offsets, double padValue = 0);
/// A constant with `a`'s graph, shape and type.
Expr constant_like(Expr a, const Ptr<inits::NodeInitializer>& init);
template <class T>
Expr constant_like(Expr a, std::vector<T> values) {
  return constant_like(std::move(a), inits::fromVector(std::move(values)));
}

// Selection: where a position is selected several times, its gradients add up

/// `y[..., j, ...] = a[..., indices[..., j, ...], ...]`; `indices` broadcasts on the other axes.
Expr gather(Expr a, int axis, Expr indices);
/// A copy of `a` with `source` written at `indices`. Of repeated indices the last wins.
Expr scatter(Expr a, int axis, Expr indices, Expr source);
/// `a` plus each element of `source` at its index; `indices` broadcasts on the other axes.
Expr scatter_add(Expr a, int axis, Expr indices, Expr source);
/// A new last axis of `classes` zeros, with a 1 at each index. Any integer type serves as indices.
Expr one_hot(Expr indices, int classes, Type type = Type::float32);
/// Zeros above, or below, a diagonal of the last two axes. Diagonal 0 is the main one, and those
/// above it are positive.
Expr tril(Expr a, int diagonal = 0);
Expr triu(Expr a, int diagonal = 0);
/// The elements `[i, i + offset]` of two axes, as a new last axis in place of the two.
Expr diagonal(Expr a, int offset = 0, int axis1 = -2, int axis2 = -1);
/// Whole slices along `axis`; `rows` and `cols` are the first and the last axis.
Expr index_select(Expr a, int axis, Expr indices);
Expr index_select(Expr a, int axis, const std::vector<IndexType>& indices);
Expr rows(Expr a, Expr indices);
Expr rows(Expr a, const std::vector<IndexType>& indices);
Expr cols(Expr a, Expr indices);
Expr cols(Expr a, const std::vector<IndexType>& indices);
// Without these, `{0}` could also be a null Expr.
Expr index_select(Expr a, int axis, std::initializer_list<IndexType> indices);
Expr rows(Expr a, std::initializer_list<IndexType> indices);
Expr cols(Expr a, std::initializer_list<IndexType> indices);
/// The axis stays. A slice that is contiguous in memory is not copied.
Expr slice(Expr a, int axis, Slice s);
Expr slice(Expr a, int axis, int index);
Expr narrow(Expr a, int axis, size_t start, size_t length);

// Gates, dropout and recurrent cells

/// `sigmoid(t) * a + (1 - sigmoid(t)) * b`.
Expr highway(Expr a, Expr b, Expr t);
/// A highway layer with parameters `<prefix>_highway_d1_W`, `_d1_b`, `_d2_W` and `_d2_b`.
Expr highway(std::string prefix, Expr x);
/// `x * mask`; a null mask is allowed.
Expr dropout(Expr x, Expr mask);
/// Draws a new mask, of `x`'s shape, of the given one, or over the given axes. Inference mode does
/// not turn it off: pass 0.
Expr dropout(Expr x, float p);
Expr dropout(Expr x, float p, Shape shape);
Expr dropout(Expr x, float p, std::initializer_list<int> shape);
Expr dropout(Expr x, float p, const Shape::Axes& axes);
/// `relu(dropout(...))`.
Expr dropoutReluInplace(Expr x, Expr mask = nullptr);
Expr dropoutReluInplace(Expr x, float p);
Expr dropoutReluInplace(Expr x, float p, Shape shape);
Expr dropoutReluInplace(Expr x, float p, std::initializer_list<int> shape);
Expr dropoutReluInplace(Expr x, float p, const Shape::Axes& axes);
/// `relu(affine(x, W, bias))`, then dropout with a mask over the last two axes.
Expr affineWithReluDropout(Expr x, Expr W, Expr bias, float p = 0);

/// `nodes` is `{state, xW, sU, b}` or `{state, xW, sU, b, mask}`; masked rows keep their state.
namespace rnn {
/// The gates are reset, update and candidate.
Expr gruOps(const std::vector<Expr>& nodes, bool final = false);
/// An LSTM's first two gates. Marian has the forget gate first, and PyTorch the input gate. The
/// candidate and the output gate follow in both.
enum class GateOrder { forgetFirst, inputFirst };
/// The new cell.
Expr lstmOpsC(const std::vector<Expr>& nodes, GateOrder order = GateOrder::forgetFirst);
/// The output, given the new cell as `state`.
Expr lstmOpsO(const std::vector<Expr>& nodes);
}  // namespace rnn

// Pooling

/// `x` is `{batch, channels, rows, columns}`. Padding counts as zeros in the mean, and never wins
/// the maximum.
Expr avg_pooling(Expr x, int height, int width, int padHeight = 0, int padWidth = 0,
                 int strideHeight = 1, int strideWidth = 1);
Expr max_pooling(Expr x, int height, int width, int padHeight = 0, int padWidth = 0,
                 int strideHeight = 1, int strideWidth = 1);
/// The maxima of runs of `width` columns of `x * mask`; `isEven` leaves out the last column.
Expr pooling_with_masking(Expr x, Expr mask, int width, bool isEven = false);
/// `{T, B, E}` to `{B, 1, T, E}`, and back.
Expr convert2cudnnFormat(Expr x);
Expr convertFromcudnnFormat(Expr x);

// Control

Expr stopGradient(Expr a);
/// The same value; passes back the gradient clamped to `[-c, c]`.
Expr clipGradient(Expr a, double c);
/// These mark `a` and return it.
Expr debug(Expr a, const std::string& message = "");
Expr checkpoint(Expr a);
Expr removeAsRoot(Expr a);
/// `nodes[index]`; the others no longer count as roots.
Expr choose(std::vector<Expr> nodes, size_t index);
/// Passes `a` through, and calls `f(a)` once it has its value.
Expr callback(Expr a, LambdaNodeCallback f);
/// A node that `forward` fills and whose `backward` adds to its trainable inputs' gradients.
/// A non-zero `hash` promises that equal hashes on the same inputs compute the same.
Expr lambda(const std::vector<Expr>& inputs, Shape shape, Type type, LambdaNodeFunctor forward,
            size_t hash = 0);
Expr lambda(const std::vector<Expr>& inputs, Shape shape, Type type, LambdaNodeFunctor forward,
            LambdaNodeFunctor backward, size_t hash = 0);

}  // namespace weft
