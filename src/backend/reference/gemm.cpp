#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

double elementOf(const Matrix& matrix, int64_t product, int64_t i, int64_t j, bool rounds) {
  const float value =
      matrix.data[product * matrix.batchStride + i * matrix.rowStride + j * matrix.columnStride];
  return rounds ? static_cast<float>(bfloat16(value)) : value;
}

}  // namespace

void ReferenceKernels::run(const Gemm& g) {
  const Matrix b = g.packedB ? Matrix{g.packedB, 1, g.k} : g.b;
  for (int64_t product = 0; product < g.batch; ++product) {
    for (int64_t i = 0; i < g.m; ++i) {
      for (int64_t j = 0; j < g.n; ++j) {
        double sum = 0;
        for (int64_t p = 0; p < g.k; ++p) {
          sum += elementOf(g.a, product, i, p, g.rounds) * elementOf(b, product, p, j, g.rounds);
        }
        float& c = g.c[(product * g.m + i) * g.cRowStride + j];
        c = static_cast<float>(g.alpha * sum + (g.bias ? g.bias[j] : 0) + (g.accumulate ? c : 0));
      }
    }
  }
}

void ReferenceKernels::run(const Pack& pack) {
  for (int64_t j = 0; j < pack.n; ++j) {
    for (int64_t p = 0; p < pack.k; ++p) {
      pack.out[j * pack.k + p] = static_cast<float>(elementOf(pack.b, 0, p, j, pack.rounds));
    }
  }
}

}  // namespace weft::kernel
