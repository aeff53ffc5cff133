// Brings a product into a form for which cuBLASLt has a fast kernel, and does what that leaves.
#include "backend/cuda/products.h"
#include "backend/cuda/weights.h"

namespace weft::kernel::cuda {
namespace {

// Some of its kernels have the batch on an axis of the grid that ends there.
constexpr int64_t kLargestBatch = 65535;

Lines fromMatrix(Lines m, int64_t first) {
  m.data = static_cast<const char*>(m.data) + first * m.batchStride * m.elementSize();
  return m;
}

/// `to = from + bias`, plus `to` if it `keeps` that. `from` may be `to`, and it and `bias` may have
/// no data.
void deliver(const Lines& to, const Lines& from, int64_t batch, const Lines& bias, bool keeps) {
  const int64_t octets = divideUp(to.length, kOctet);
  forEach(batch * to.count * octets, [=] __device__(int64_t task) {
    const int64_t column = task % octets * kOctet;
    const int64_t row = task / octets % to.count;
    const int64_t matrix = task / octets / to.count;
    const int count = upToOctet(to.length - column);
    const int64_t source = matrix * from.batchStride + row * from.lead + column;
    const int64_t target = matrix * to.batchStride + row * to.lead + column;
    Octet sum = loadOctet(from.data, from.type, from.data ? source : 0, from.data ? count : 0);
    const Octet added = bias.data ? loadOctet(bias.data, bias.type, column, count) : Octet{};
    const Octet kept = keeps ? loadOctet(to.data, to.type, target, count) : Octet{};
    for (int i = 0; i < kOctet; ++i) sum[i] = sum[i] + added[i] + kept[i];
    storeOctet(const_cast<void*>(to.data), to.type, target, count, sum);
  });
}

Lines biasOf(const Gemm& g) { return {g.bias, g.biasType, true, 1, g.n, padded(g.n), 0}; }

void multiplyByBlas(Stream& stream, const Gemm& g, const Lines& c, RowEnds ends) {
  const Type operandType = g.weights ? floatTypeOf(g.encoding) : g.operandType;
  const Type storage = storageTypeOf(stream, operandType);
  const bool usesTf32 = g.allowsTf32 && stream.gpu.isAmpereOrLater;
  const Lines left = linesOf(g.a, g.m, g.k);
  const Lines right =
      g.weights ? floatWeights(stream, g.weights, g.k, g.n, g.encoding) : linesOf(g.b, g.k, g.n);

  // Only the extents that run along memory in some matrix need padding.
  const bool pads = storage != Type::float32 || usesTf32;
  const uint32_t alignment = pads ? sizeof(Quad) : 1;
  const int64_t m = pads && !left.areRows ? padded(g.m) : g.m;
  const int64_t n = pads ? padded(g.n) : g.n;
  const int64_t k = pads && (left.areRows || !right.areRows) ? padded(g.k) : g.k;
  const Lines a = fitted(stream, left, g.batch, operandType, m, k, alignment);
  const Lines b = g.weights   ? right.resized(k, n)
                  : g.packedB ? packedLayout(stream, right, operandType, g.packedB).resized(k, n)
                              : fitted(stream, right, g.batch, operandType, k, n, alignment);

  Lines result = c.resized(m, n);
  // cuBLASLt takes a bias only in the type of the result, and this one must not be rounded.
  const bool hasResultType =
      c.type == Type::float32 || (c.type == storage && (!g.bias || g.biasType == storage));
  const bool isDirect = hasResultType && m == g.m && (n == g.n || ends == RowEnds::kAreSpare) &&
                        c.alignment() >= alignment;
  if (!isDirect) {
    result = {nullptr,      hasResultType ? c.type : Type::float32, true, m, n, padded(n),
              m * padded(n)};
    result.data = stream.scratch(g.batch * result.floats());
  }
  const void* bias =
      g.bias ? fitted(stream, biasOf(g), 1, result.type, 1, n, sizeof(Quad)).data : nullptr;
  for (int64_t first = 0; first < g.batch; first += kLargestBatch) {
    const auto batch = static_cast<int32_t>(std::min(kLargestBatch, g.batch - first));
    const bool hasBias =
        runBlas(stream, {fromMatrix(a, first), fromMatrix(b, first), fromMatrix(result, first),
                         batch, bias, g.alpha, g.accumulate && isDirect ? 1.f : 0.f, usesTf32});
    if (!isDirect || (bias && !hasBias)) {
      deliver(fromMatrix(c, first), fromMatrix(result, first), batch, hasBias ? Lines{} : biasOf(g),
              g.accumulate && !isDirect);
    }
  }
}

}  // namespace

void multiply(Stream& stream, const Gemm& g, RowEnds ends) {
  if (g.batch * g.m * g.n == 0 || multipliesWeights(stream, {&g, 1})) return;
  const Lines c{g.c, g.cType, true, g.m, g.n, g.cRowStride, g.batch > 1 ? g.m * g.cRowStride : 0};
  g.k == 0 ? deliver(c, {.type = Type::float32}, g.batch, biasOf(g), g.accumulate)
           : multiplyByBlas(stream, g, c, ends);
  if (g.activation == Fn::Identity) return;
  const Operand input{.data = g.c, .type = g.cType};
  const Instruction instruction{g.activation, {}, g.c, g.cType};
  run(stream, Map{g.m * g.n, {&input, 1}, {&instruction, 1}});
}

void run(Stream& stream, const Gemm& gemm) { multiply(stream, gemm, RowEnds::kAreUsed); }

void run(Stream& stream, const Siblings<Gemm>& products) {
  if (multipliesWeights(stream, products.kernels)) return;
  for (const Gemm& gemm : products.kernels) {
    stream.endScratch();
    run(stream, gemm);
  }
}

}  // namespace weft::kernel::cuda
