#include "backend/encodings.h"
#include "backend/indexing.h"
#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

double elementOf(reference::Reals reals, const Matrix& matrix, int64_t product, int64_t i,
                 int64_t j, Type operandType) {
  const int64_t at = product * matrix.batchStride + i * matrix.rowStride + j * matrix.columnStride;
  return reference::narrowed(reals.get(matrix.data, matrix.type, at), operandType);
}

void quantize(reference::Row& column, double range, double steps) {
  const auto [low, high] = std::ranges::minmax(column);
  const double middle = range > 0 ? reference::meanOf(column) : (low + high) / 2;
  for (double& value : column) value -= middle;
  const double deviation =
      std::sqrt(reference::dotOf(column, column) / static_cast<double>(column.size()));
  const double step = (range > 0 ? range * deviation : (high - low) / 2) / steps;
  for (double& value : column)
    value =
        middle + (step == 0 ? 0 : step * std::clamp(std::nearbyint(value / step), -steps, steps));
}

}  // namespace

void ReferenceKernels::run(const Gemm& g) {
  const Matrix b = g.packedB || g.weights ? Matrix{g.packedB ? g.packedB : g.weights, 1, g.k} : g.b;
  for (int64_t product = 0; product < g.batch; ++product) {
    std::vector<reference::Row> columns(g.n, reference::Row(g.k));
    for (int64_t j = 0; j < g.n; ++j) {
      for (int64_t p = 0; p < g.k; ++p)
        columns[j][p] = elementOf(reals_, b, product, p, j, g.operandType);
    }
    reference::Row row(g.k);
    for (int64_t i = 0; i < g.m; ++i) {
      for (int64_t p = 0; p < g.k; ++p)
        row[p] = elementOf(reals_, g.a, product, i, p, g.operandType);
      for (int64_t j = 0; j < g.n; ++j) {
        const double sum = reference::dotOf(row, columns[j]);
        const int64_t at = (product * g.m + i) * g.cRowStride + j;
        reals_.put(g.c, at,
                   g.alpha.exact * sum + (g.bias ? reals_.get(g.bias, j) : 0) +
                       (g.accumulate ? reals_.get(g.c, at) : 0));
      }
    }
  }
  if (g.activation == Fn::Identity) return;
  const Operand result{g.c};
  const Instruction activation{g.activation, {}, g.c};
  run(Map{g.m * g.n, {&result, 1}, {&activation, 1}});
}

// It keeps the values that the encoding can hold, and leaves the activations as they are.
void ReferenceKernels::run(const PackWeights& pack) {
  if (QuantizedMatrix::hasEncoding(pack.encoding)) {
    for (int64_t i = 0; i < pack.n * pack.k; ++i)
      reals_.put(pack.out, i, pack.quantized().at(i % pack.k, i / pack.k));
    return;
  }
  requireEncoding(pack.encoding, {kFloat32Weights, kFloat16Weights, kInt8Weights, kInt16Weights,
                                  kIntgemm8Weights, kIntgemm16Weights});
  reference::Row column(pack.k);
  for (int64_t j = 0; j < pack.n && pack.k > 0; ++j) {
    for (int64_t p = 0; p < pack.k; ++p) {
      column[p] = pack.multiplier != 0 ? pack.integerAt(p, j) / double{pack.multiplier}
                                       : elementOf(reals_, pack.b, 0, p, j, Type::float32);
      if (pack.encoding == kFloat16Weights)
        column[p] = static_cast<float>(
            float16(std::clamp(static_cast<float>(column[p]), -kLargestFloat16, kLargestFloat16)));
    }
    if (pack.multiplier == 0 && pack.encoding.kind == WeightEncoding::kInteger)
      quantize(column, pack.range, pack.encoding.bits == 8 ? kInt8Steps : kInt16Steps);
    reals_.putRow(pack.out, j * pack.k, column);
  }
}

void ReferenceKernels::run(const UnpackColumns& unpack) {
  checkIndices(unpack.columns, unpack.count, unpack.n);
  for (int64_t i = 0; i < unpack.count; ++i)
    reals_.putRow(unpack.out, i * unpack.k,
                  reals_.getRow(unpack.weights, unpack.columns[i] * unpack.k, unpack.k));
}

void ReferenceKernels::run(const Pack& pack) {
  for (int64_t j = 0; j < pack.n; ++j) {
    for (int64_t p = 0; p < pack.k; ++p) {
      reals_.put(pack.out, j * pack.k + p, elementOf(reals_, pack.b, 0, p, j, pack.operandType));
    }
  }
}

}  // namespace weft::kernel
