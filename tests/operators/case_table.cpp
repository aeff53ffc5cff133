// To test a new operator, add a line: CASE(expression over a, b, c, d, e; the operands' shapes).
#include "operators/case_table.h"

#include "support/graphs.h"
#include "weft/weft.h"

// clang-format off
#define CASE(expression, ...)                                  \
  Case{#expression,                                            \
       [](const Operands& operands) -> Expr {                  \
         [[maybe_unused]] const auto& [a, b, c, d, e] = operands; \
         return expression;                                    \
       },                                                      \
       {__VA_ARGS__}}
// clang-format on

namespace weft::test {
namespace {

using functional::_1, functional::_2, functional::_3;

Input positive(const char* shape) { return {shape, 0.5f, 2}; }
/// For operands of products, whose results would otherwise saturate what follows.
Input small(const char* shape) { return {shape, -0.5f, 0.5f}; }

Input mask(const char* shape) {
  Input input(shape);
  input.kind = Input::Kind::Mask;
  return input;
}

Input below(char bound, const char* shape) {
  Input input(shape);
  input.kind = Input::Kind::Index;
  input.bound = bound;
  return input;
}

/// The layout of a sparse matrix with one entry per value: rows of every length, some empty.
Expr offsetsFor(const Expr& values, int rows) {
  const int entries = values->shape().elements();
  Indices offsets = randomIndices(rows + 1, 7, entries + 1);
  std::ranges::sort(offsets);
  offsets.front() = 0;
  offsets.back() = entries;
  return values->graph()->indices(offsets);
}

/// The rows of `q` and `k` cut into two sequences of unequal length.
AttentionLayout twoSequences(const Expr& q, const Expr& k) {
  const auto queries = static_cast<IndexType>(q->shape()[0]);
  const auto keys = static_cast<IndexType>(k->shape()[0]);
  return {q->graph(), {queries / 3, queries - queries / 3}, {keys / 3, keys - keys / 3}};
}

void multiply(const Expr& out, const std::vector<Expr>& in) {
  Element(_1 = _2 * _3, out->val(), in[0]->val(), in[1]->val());
}

void multiplyBackward(const Expr& out, const std::vector<Expr>& in) {
  for (const size_t i : {0, 1}) {
    if (in[i]->trainable()) Add(_1 * _2, in[i]->grad(), out->grad(), in[1 - i]->val());
  }
}

std::vector<Case> unary() {
  return {
      CASE(-a, "BRC"),
      CASE(exp(a), "BRC"),
      CASE(log(a), positive("BRC")),
      CASE(sin(a), "BRC"),
      CASE(cos(a), "BRC"),
      CASE(tan(a), {"BRC", -1, 1}),
      CASE(sqrt(a), positive("BRC")),
      CASE(sqrt(a, 3), "BRC"),
      CASE(square(a), "BRC"),
      CASE(abs(a), "BRC"),
      CASE(sigmoid(a), "BRC"),
      CASE(tanh(a), "BRC"),
      CASE(relu(a), "BRC"),
      CASE(prelu(a, 0.3f), "BRC"),
      CASE(leakyrelu(a), "BRC"),
      CASE(swish(a), "BRC"),
      CASE(gelu(a), "BRC"),
      CASE(geluErf(a), "BRC"),
      CASE(clip(a, 1), "BRC"),
      CASE(softplus(a), "BRC"),
      CASE(log1p(a), {"BRC", -0.5f, 2}),
      CASE(expm1(a), "BRC"),
      CASE(erf(a), "BRC"),
      CASE(geluTanh(a), "BRC"),
  };
}

std::vector<Case> sums() {
  return {
      CASE(plus({a, b, c}), "BRC", "BRC", "C"), CASE(tanh(a, b, c), "BRC", "R1", "C"),
      CASE(tanh({a, b, a}), "BRC", "C"),        CASE(sigmoid({a, b}), "BRC", "C"),
      CASE(relu({a, b}), "BRC", "C"),           CASE(prelu({a, b}, 0.3f), "BRC", "C"),
      CASE(leakyrelu({a, b}), "BRC", "C"),      CASE(swish({a, b}), "BRC", "C"),
      CASE(gelu({a, b}), "BRC", "C"),
  };
}

std::vector<Case> binary() {
  return {
      CASE(a + b, "BRC", "BRC"),
      CASE(a - b, "BRC", "BRC"),
      CASE(a * b, "BRC", "BRC"),
      CASE(a / b, positive("BRC"), positive("BRC")),
      CASE(2 + a + 3, "BRC"),
      CASE(2 - a - 3, "BRC"),
      CASE(2 * a * 3, "BRC"),
      CASE(2 / a / 3, positive("BRC")),
      CASE(pow(a, b), positive("BRC"), positive("BRC")),
      CASE(pow(a, 3), "BRC"),
      CASE(pow(a, -0.5f), positive("BRC")),
      CASE(pow(1.5f, a), "BRC"),
      CASE(logaddexp(a, b), "BRC", "BRC"),
      CASE(maximum(a, b), "BRC", "BRC"),
      CASE(minimum(a, b), "BRC", "BRC"),
      CASE(maximum(a, 0.5f) + minimum(-0.5f, a), "BRC"),
      CASE(lt(a, b) * a + le(a, 0.5f), "BRC", "BRC"),
      CASE(gt(a, b) * a + ge(0.5f, b), "BRC", "BRC"),
      CASE(eq(b, c) * a + ne(b, 0), "BRC", mask("BRC"), mask("C")),
  };
}

std::vector<Case> broadcasts() {
  return {
      CASE(a + b, "BRC", "C"),
      CASE(a - b, "BR1", "BRC"),
      CASE(a * b, "BRC", "1"),
      CASE(a * b, "B1C", "R1"),
      CASE(a / b, "BRC", positive("B11")),
      CASE(a * b, "B1R1", "B2RC"),
      CASE(maximum(a, b), "R1", "1C"),
      CASE(logaddexp(a, b), "C", "BR1"),
      CASE(a * b, "21B1R1C2", "121211C1"),
      CASE(tanh(a * b + c) * sigmoid(a - c) + exp(-square(a)) / (2 + abs(b)), "BRC", "C", "R1"),
  };
}

std::vector<Case> reductions() {
  return {
      CASE(sum(a), "BRC"),
      CASE(sum(a, 1), "BRC"),
      CASE(sum(a, -1), "BRC"),
      CASE(mean(flatten(a)), "BRC"),
      CASE(mean(a, 1), "BRC"),
      CASE(var(a, 1), "BRC"),
      CASE(var(a, -1), "BRC"),
      CASE(weft::std(a, 1), "BRC"),
      CASE(weft::std(a, -1), "BRC"),
      CASE(max(a, 1), "BRC"),
      CASE(max(a, -1), "BRC"),
      CASE(min(a, 0), "BRC"),
      CASE(min(a, -1), "BRC"),
      CASE(prod(a, 0), "BRC"),
      CASE(prod(a, -1), {"BRC", 0.8f, 1.2f}),
      CASE(prod(a * b, 0), "3RC", mask("3RC")),
      CASE(logsumexp(a, 1), "BRC"),
      CASE(logsumexp(a, -1), "BRC"),
      CASE(scalar_product(a, b, -1), "BRC", "BRC"),
      CASE(scalar_product(a, b, 1), "BRC", "R1"),
      CASE(weighted_average(a, b, 1), "BRC", positive("BR1")),
      CASE(sum(exp(a - max(a, -1)) * b, -1), "BRC", "C"),
      CASE(sum(tanh(a) * b, 0), "RC", "R1"),
      CASE(sum(a, 4), "1B1RC121"),
  };
}

std::vector<Case> normalizers() {
  return {
      CASE(softmax(a), "BRC"),
      CASE(softmax(a, 0), "BRC"),
      CASE(softmax(a, 1), "BRC"),
      CASE(softmax(a, b), "BRC", mask("C")),
      CASE(softmax(a, b, 1), "BRC", mask("R1")),
      CASE(logsoftmax(a), "BRC"),
      CASE(cross_entropy(a, b), "BRC", below('C', "BR")),
      CASE(cross_entropy(a * 2, b, 0.1f), "BRC", below('C', "BR1")),
      CASE(layerNorm(a), "BRC"),
      CASE(layerNorm(a, b), "BRC", "C"),
      CASE(layerNorm(a, b, c, 0.1f), "BRC", "1C", "1C"),
      CASE(layerNorm(a, b, c), "BRC", "1", "1"),
      CASE(layerNorm(a, nullptr, b), "BRC", "C"),
      CASE(layerNorm(a + b, c) + a, "BRC", "BRC", "C"),
      CASE(rmsNorm(a), "BRC"),
      CASE(rmsNorm(a, b), "BRC", "C"),
      CASE(rmsNorm(a, b, c, 0.1f), "BRC", "1C", "1C"),
      CASE(rmsNorm(a, b, c), "BRC", "1", "1"),
  };
}

std::vector<Case> products() {
  return {
      CASE(dot(a, b), small("BRK"), small("KC")),
      CASE(dot(a, b), small("K"), small("1KC")),
      CASE(dot(a, b, true, false, 0.5f), small("BKR"), small("KC")),
      CASE(dot(a, b, false, true), small("BRK"), small("CK")),
      CASE(dot(a, b, true, true), small("KR"), small("CK")),
      CASE(dot(a, a, false, true), small("RK")),
      CASE(dot(transpose(a), transpose(b)), small("KR"), small("CK")),
      CASE(affine(a, b, c), small("BRK"), small("KC"), "1C"),
      CASE(affine(a, b, c, true, true, 2), small("KR"), small("CK"), "C"),
      CASE(affineDefault(a, b, c), small("RK"), small("KC"), "C"),
      CASE(affineWithRelu(a, b, c), small("BRK"), small("KC"), "C"),
      CASE(swish(affine(a, b, c)) + d, small("BRK"), small("KC"), "C", "BRC"),
      CASE(tanh(dot(a, b) + dot(c, b)), small("RK"), small("KC"), small("RK")),
      CASE(bdot(a, b), small("BRK"), small("BKC")),
      CASE(bdot(a, b, true, false, 0.5f), small("BKR"), small("KC")),
      CASE(bdot(a, b, false, true), small("B1RK"), small("2CK")),
      CASE(bdot(a, b, true, true), small("1KR"), small("BCK")),
      CASE(bdot(a, a, true, false), small("BRK")),
      CASE(bdot_legacy(a, b), small("2BRK"), small("BKC")),
      CASE(bdot_legacy(a, b, true, true, 2), small("BKR"), small("CK")),
      CASE(bdot(softmax(bdot(a, b, false, true, 0.3f), d), c), "BRK", "BCK", "BCK", mask("C")),
  };
}

std::vector<Case> sparseProducts() {
  return {
      CASE(csr_dot({7, c->shape()[0]}, a, b, offsetsFor(a, 7), c), "H", below('R', "H"), "RC"),
      CASE(csr_dot({c->shape()[0], 7}, a, b, offsetsFor(a, c->shape()[0]), c, true), "H",
           below('7', "H"), "RC"),
      CASE(dot_csr(c, {c->shape()[2], 7}, a, b, offsetsFor(a, c->shape()[2])), "H", below('7', "H"),
           "BRC"),
      CASE(dot_csr(c, {7, c->shape()[2]}, a, b, offsetsFor(a, 7), true), "H", below('C', "H"),
           "BRC"),
  };
}

std::vector<Case> shapes() {
  return {
      CASE(reshape(a, {a->shape()[2], a->shape()[1], a->shape()[0]}), "BRC"),
      CASE(flatten(a), "BRC"),
      CASE(flatten_2d(a), "BRC"),
      CASE(atleast_1d(a) + atleast_2d(a) * atleast_3d(a), "C"),
      CASE(atleast_4d(a) * atleast_nd(a, 8), "RC"),
      CASE(transpose(a), "BRC"),
      CASE(transpose(a, {2, 0, 1}), "BRC"),
      CASE(transpose(a, {0, 2, 1, 3}), "BR2C"),
      CASE(transpose(a, {7, 0, 5, 1, 3, 2, -2, 4}), "1B1R1C21"),
      CASE(transpose(a) * a, "RR"),
      CASE(swapAxes(a, 0, -2), "BRC"),
      CASE(concatenate({a, b}), "BRC", "BRC"),
      CASE(concatenate({a, b, a}, 1), "BRC", "B1C"),
      CASE(concatenate({exp(a), b}, -1), "BRC", "BRK"),
      CASE(repeat(a, 3), "RC"),
      CASE(repeat(a, 2, -1), "BRC"),
      CASE(shift(a, {1}), "BRC"),
      CASE(shift(a, {0, -1, 2}, 0.5f), "BRC"),
      CASE(constant_like(a, inits::uniform()) * a, "BRC"),
      CASE(convert2cudnnFormat(a), "RBC"),
      CASE(convertFromcudnnFormat(a), "B1RC"),
  };
}

std::vector<Case> selections() {
  return {
      CASE(gather(a, -1, b), "BRC", below('C', "BRK")),
      CASE(gather(a, 1, b), "BRC", below('R', "1KC")),
      CASE(gather(a, 0, b), "BRC", below('B', "311")),
      CASE(scatter(a, -1, b, c), "BRC", below('C', "BRK"), "BRK"),
      CASE(scatter(a, 1, b, c), "BRC", below('R', "BRC"), "BRC"),
      CASE(index_select(a, 1, b), "BRC", below('R', "K")),
      CASE(rows(a, b), "RC", below('R', "H")),
      CASE(rows(a, {1, 0, 1}), "BRC"),
      CASE(cols(a, b), "BRC", below('C', "K")),
      CASE(slice(a, 0, -1), "BRC"),
      CASE(slice(a, 1, Slice(1, Slice::END)), "BRC"),
      CASE(slice(a, -1, Slice(1, -1, 2)), "BRC"),
      CASE(slice(a, -1, Slice(-1, Slice::END, -1)), "BRC"),
      CASE(slice(a, 0, Slice(1, Slice::END)) * slice(a, 0, Slice(0, -1)), "RC"),
      CASE(tanh(narrow(flatten(a), 0, 1, a->shape().elements() - 2)), "BRC"),
      CASE(overwriteRows(a, a->graph()->indices({2, 0}), b), "RC", "2C"),
      CASE(a * writeRows(a->graph()->ones(a->shape(), a->value_type()), a->graph()->indices({2, 0}),
                         a->graph()->zeros({2, a->shape()[1]}, a->value_type())),
           "RC"),
      CASE(packedRows(a, a->graph()->indices({2, 0, 2})), "RC"),
      CASE(overwrite(a, 0, 1, b), "RC", "2C"),
      CASE(overwrite(exp(a), -1, 2, b), "BRC", "BR3"),
  };
}

std::vector<Case> rankings() {
  return {
      CASE(get<0>(topk(a, 3, -1)), "BRC"),
      CASE(get<0>(topk(a, 2, 1, false)), "BRC"),
      CASE(topkValues(a, 1, 0), "BRC"),
      CASE(gather(b, -1, topkIndices(a, 2, -1)), "BRC", "BRC"),
      CASE(get<0>(argmax(a, -1)), "BRC"),
      CASE(gather(b, 1, get<1>(argmin(a, 1))), "BRC", "BRC"),
      CASE(get<0>(sort(a, -1)), "BRC"),
      CASE(cumsum(a, -1), "BRC"),
      CASE(cumsum(a, 1, true), "BRC"),
      CASE(cumsum(a, 0, false, true), "BRC"),
      CASE(cumsum(a, -1, true, true), "BRC"),
      CASE(logcumsumexp(a, -1), "BRC"),
      CASE(logcumsumexp(a, 1, true), "BRC"),
      CASE(maximum(logcumsumexp(a, -1, false, true), -9), "BRC"),
      CASE(maximum(logcumsumexp(a, 1, true, true), -9), "BRC"),
      CASE(sparsemax(a), "BRC"),
      CASE(sparsemax(a, 1), "BRC"),
      CASE(unlikelihood(a, b), "BRC", below('C', "BR")),
  };
}

std::vector<Case> layers() {
  return {
      CASE(highway(a, b, c), "BRC", "BRC", "BRC"),
      CASE(highway(a, b, c), "BRC", "C", "R1"),
      CASE(highway("gate", a), "RC"),
      CASE(dropout(a, b), "BRC", mask("RC")),
      CASE(dropout(a, 0.3f), "BRC"),
      CASE(dropout(tanh(a), 0.3f, Shape::Axes{0, -1}) + a, "BRC"),
      CASE(dropoutReluInplace(a, b), "BRC", mask("BRC")),
      CASE(dropoutReluInplace(a, 0.3f) + a, "BRC"),
      CASE(affineWithReluDropout(a, b, c, 0.3f), small("BRK"), small("KC"), "1C"),
      CASE(rnn::gruOps({a, b, c, d}), "RC", "RG", "RG", "1G"),
      CASE(rnn::gruOps({a, b, c, d, e}, true), "BRC", "BRG", "BRG", "G", mask("BR1")),
      CASE(rnn::lstmOpsC({a, b, c, d}), "RC", "RH", "RH", "1H"),
      CASE(rnn::lstmOpsC({a, b, c, d, e}), "RC", "RH", "RH", "H", mask("R1")),
      CASE(rnn::lstmOpsO({a, b, c, d, e}), "RC", "RH", "RH", "1H", mask("R1")),
      CASE(avg_pooling(a, 2, 3), "B1RC"),
      CASE(avg_pooling(a, 3, 2, 1, 1, 2, 3), "1BRC"),
      CASE(max_pooling(a, 2, 3), "B1RC"),
      CASE(maxPool2d(a, 3, {2, 1, Channels::last}), "BR4C"),
      CASE(max_pooling(a, 3, 2, 1, 1, 2, 3), "1BRC"),
      CASE(pooling_with_masking(a, b, 2), "BRC", mask("B1C")),
      CASE(pooling_with_masking(a, b, 3, true), "BRC", mask("B1C")),
  };
}

std::vector<Case> everyday() {
  return {
      CASE(where(c, a, b), "BRC", "C", mask("R1")),
      CASE(where(b, a, 2) * where(b, 3, a), "BRC", mask("BRC")),
      CASE(sum(a, {0, -1}), "BRC"),
      CASE(mean(a, {1, 2}), "BRC2"),
      CASE(sumAll(a * 0.125f), {"BRC", 0, 0.25f}),
      CASE(meanAll(a), positive("BRC")),
      CASE(logsoftmax(a, 1), "BRC"),
      CASE(stack({a, b, a}, 1), "BRC", "BRC"),
      CASE(split(a, -1, 3)[0] * split(a, -1, 3)[2], "RG"),
      CASE(split(a, 0, {1, 2})[1], "3RC"),
      CASE(pad(a, 1, 2, 1, 0.5f), "BRC"),
      CASE(squaredError(a, b), "BRC", "C"),
      CASE(binaryCrossEntropy(a, b), "BRC", {"BRC", 0, 1}),
      CASE(cross_entropy(a, b, {.smoothing = 0.1f, .ignoredLabel = 1}), "RC", below('C', "R")),
      CASE(rotaryEmbedding(a, {.heads = 2, .firstPosition = 3}), "BRH"),
      CASE(rotaryEmbedding(a, {.base = 20, .interleaved = true}), "RH"),
  };
}

std::vector<Case> mathematics() {
  return {
      CASE(log2(a) + log10(a) * rsqrt(a), positive("BRC")),
      CASE(asin(a) * acos(a), {"BRC", -0.8f, 0.8f}),
      CASE(atan(a) + sinh(a) * cosh(a * 0.5f), "BRC"),
      CASE(logsigmoid(a) + elu(a, 0.7f), "BRC"),
      CASE(atan2(a, b) + atan2(0.5f, a), "BRC", positive("C")),
      CASE(hypot(a, b) + hypot(a, 1), "BRC", positive("R1")),
      CASE(clamp(a, -0.5f, 1), "BRC"),
      CASE((floor(b * 1.5f) + ceil(b * 0.5f) + trunc(b * -2.5f) + round(b * 2.5f)) * a, "BRC",
           mask("RC")),
      CASE(sign(a) * square(a), "BRC"),
      CASE(nan_to_num(a) * isfinite(a) + isnan(a) + isinf(a), "BRC"),
      CASE(remainder(a, b) + fmod(a, b), {"BRC", -1.9f, -1.6f}, {"C", 1, 1.5f}),
      CASE(floor_divide(a, b) * a, {"BRC", -1.9f, -1.6f}, {"C", 1, 1.5f}),
      CASE(cumprod(a, -1), {"BRC", 0.8f, 1.2f}),
      CASE(cumprod(a * b, 0, true), "5RC", mask("5RC")),
      CASE(cumprod(a * b, 1, false, true), "R4C", mask("R4C")),
  };
}

std::vector<Case> arrangements() {
  return {
      CASE(tril(a) + triu(a, 2), "BRC"),
      CASE(diagonal(a, 1), "BRC"),
      CASE(diagonal(a, -1, 2, 0), "BRC"),
      CASE(flip(a, 1) * roll(a, -2, -1), "BRC"),
      CASE(repeat_interleave(a, 2, 1), "BRC"),
      CASE(broadcast_to(a, b->shape()) * b, "R1", "BRC"),
      CASE(scatter_add(a, -1, b, c), "BRC", below('C', "BRK"), "BRK"),
      CASE(scatter_add(a, 0, b, c), "RC", below('R', "K1"), "KC"),
      CASE(one_hot(b, a->shape()[2], a->value_type()) * a, "BRC", below('C', "BR")),
      CASE(einsum("brk,bck->rbc", {a, b}), small("BRK"), small("BCK")),
      CASE(einsum("...k,kc,...c", {a, b, c}), small("BRK"), small("KC"), small("RC")),
      CASE(einsum("rbr,c->cb", {a, b}), small("RBR"), "C"),
  };
}

std::vector<Case> convolutions() {
  constexpr Channels kLast = Channels::last;
  return {
      CASE(conv1d(a, b, c, {.padding = 2}), small("BCR"), small("KC3"), "K"),
      CASE(conv1d(a, b, nullptr, {2, 3, 2, 1, kLast}), small("BRC"), small("4C2")),
      CASE(conv2d(a, b, c, {.padding = 1}), small("B2RC"), small("3233"), "3"),
      CASE(conv2d(a, b, nullptr, {.padding = 1, .channels = kLast}), small("B34C"), small("KC33")),
      CASE(conv2d(a, b, nullptr, {{2, 3}, {2, 1}, {2, 1}, 3}), small("BG3R"), small("6C32")),
      CASE(conv2d(a, b, nullptr, {2, 1, 1, 3, kLast}), small("BRC3"), small("3133")),
      CASE(conv2d(a, b), small("BC2R"), small("KC11")),
      CASE(avgPool2d(a, 2, {.padding = 1, .channels = kLast}), "BR3C"),
      CASE(batchNorm(a, b, c, {.eps = 0.1f}), "BCR", "C", "C"),
      CASE(batchNorm(a, nullptr, nullptr, {0.1f, kLast}), "BRC"),
      CASE(batchNorm(a, b, c, d, e), "BC2R", "C", "C", "C", positive("C")),
      CASE(get<0>(channelMoments(a)) + get<1>(channelMoments(a)), "BCR"),
      CASE(convTranspose1d(a, b, c, {2, 1, 1}), small("BCR"), small("C43"), "4"),
      CASE(convTranspose2d(a, b, c, {.stride = 2, .padding = 1}), small("BC2R"), small("C344"),
           "3"),
      CASE(convTranspose2d(a, b, nullptr, {{1, 3}, {1, 0}, 1, 2, 3, kLast}), small("1R2G"),
           small("G232")),
      CASE(interpolate(a, {.scale = {2}}), "B2RC"),
      CASE(interpolate(a, {.size = {4, 7}, .mode = Interpolation::nearestExact}), "B2RC"),
      CASE(interpolate(a, {{}, {1.5, 0.5}, Interpolation::linear, false, kLast}), "BR4C"),
      CASE(interpolate(a, {{9}, {}, Interpolation::cubic, true}), "BCR"),
      CASE(groupNorm(a, 3, b, c, {.eps = 0.1f}), "BGR", "G", "G"),
      CASE(groupNorm(a, 2, nullptr, nullptr, {0.1f, kLast}), "BRC4"),
  };
}

std::vector<Case> attentions() {
  return {
      CASE(attention(a, b, c), "BRC", "BKC", "BKC"),
      CASE(attention(a, b, c, {.heads = 3, .keyHeads = 1, .mask = d}), "BRG", "BKC", "BKC", "B1RK"),
      CASE(attention(a, b, c,
                     {.heads = 4, .causal = true, .dropout = 0.3f, .keyHeads = 2, .mask = d}),
           "BR8", "BR4", "BR4", "41R"),
      CASE(attention(a, b, c, {.heads = 2, .mask = d, .cap = 1.5f}), "BR4", "BK4", "BK4", "RK"),
      CASE(packedAttention(a, b, c, twoSequences(a, b)), "RC", "KC", "KC"),
      CASE(packedAttention(a, b, c, {a->graph(), {2, 1}, {1, 3}}, {.heads = 3, .mask = d}), "3G",
           "4G", "4G", "323"),
      CASE(packedAttention(a, b, c, {a->graph(), {1, 2}, {2, 1}}, {.mask = d}), "3C", "3C", "3C",
           "2112"),
      CASE(packedAttention(a, b, c, twoSequences(a, b), {.heads = 3, .scale = 0.2f}), "RG", "KG",
           "KG"),
      CASE(packedAttention(a, b, c, twoSequences(a, b), {.heads = 4, .causal = true}), "RH", "RH",
           "RH"),
      CASE(packedAttention(a, b, c, twoSequences(a, b), {.heads = 4, .window = 2}), "RH", "RH",
           "RH"),
      CASE(packedAttention(a, b, c, twoSequences(a, b), {.heads = 3, .dropout = 0.3f}), "RG", "KG",
           "KG"),
      CASE(packedAttention(a, b, c, twoSequences(a, b), {.causal = true, .dropout = 0.3f}), "RC",
           "RC", "RC"),
  };
}

std::vector<Case> control() {
  return {
      CASE(exp(checkpoint(tanh(a))), "BRC"),
      CASE(removeAsRoot(exp(a)), "BRC"),
      CASE(choose({exp(a), tanh(b)}, 1), "C", "BRC"),
      CASE(callback(tanh(a), [](const Expr&) {}), "BRC"),
      CASE(clipGradient(a, 100), "BRC"),
      CASE(cast(cast(a, Type::float64), a->value_type()), "BRC"),
      CASE(lambda({a, b}, a->shape(), a->value_type(), multiply, multiplyBackward), "BRC", "BRC"),
  };
}

std::vector<Case> alteredGradients() {
  return {
      CASE(get<0>(topkLogSoftmax(a, 2)) * b, "BRC", "BR2"),
      CASE(stopGradient(tanh(a)) * a, "BRC"),
      CASE(clipGradient(a, 0.5f) + square(a), "BRC"),
      CASE(cast(cast(a, Type::float16), a->value_type()), "BRC"),
      CASE(cast(cast(a, Type::bfloat16), a->value_type()), "BRC"),
      CASE(cast(cast(a, Type::int8), a->value_type()) * a, "BRC"),
      CASE(lambda({a, b}, a->shape(), a->value_type(), multiply) + a, "BRC", "BRC"),
  };
}

}  // namespace

const std::vector<Family>& caseTable() {
  static const std::vector<Family> table{
      {"unary", Derivatives::Second, unary()},
      {"sums", Derivatives::Second, sums()},
      {"binary", Derivatives::Second, binary()},
      {"broadcasts", Derivatives::Second, broadcasts()},
      {"reductions", Derivatives::Second, reductions()},
      {"normalizers", Derivatives::Second, normalizers()},
      {"products", Derivatives::Second, products()},
      {"shapes", Derivatives::Second, shapes()},
      {"selections", Derivatives::Second, selections()},
      {"sparseProducts", Derivatives::Second, sparseProducts()},
      {"rankings", Derivatives::Second, rankings()},
      {"layers", Derivatives::Second, layers()},
      {"attention", Derivatives::Second, attentions()},
      {"everyday", Derivatives::Second, everyday()},
      {"mathematics", Derivatives::Second, mathematics()},
      {"arrangements", Derivatives::Second, arrangements()},
      {"convolutions", Derivatives::Second, convolutions()},
      {"control", Derivatives::First, control()},
      {"alteredGradients", Derivatives::Altered, alteredGradients()},
  };
  return table;
}

}  // namespace weft::test
