#include "backend/reference/reference_kernels.h"

namespace weft::kernel {
namespace {

double elementOf(reference::Reals reals, const Matrix& matrix, int64_t product, int64_t i,
                 int64_t j, bool rounds) {
  const int64_t at = product * matrix.batchStride + i * matrix.rowStride + j * matrix.columnStride;
  return reference::factor(reals.get(matrix.data, at), rounds);
}

}  // namespace

void ReferenceKernels::run(const Gemm& g) {
  const Matrix b = g.packedB ? Matrix{g.packedB, 1, g.k} : g.b;
  for (int64_t product = 0; product < g.batch; ++product) {
    for (int64_t i = 0; i < g.m; ++i) {
      for (int64_t j = 0; j < g.n; ++j) {
        double sum = 0;
        for (int64_t p = 0; p < g.k; ++p) {
          sum += elementOf(reals_, g.a, product, i, p, g.rounds) *
                 elementOf(reals_, b, product, p, j, g.rounds);
        }
        const int64_t at = (product * g.m + i) * g.cRowStride + j;
        reals_.put(g.c, at,
                   g.alpha * sum + (g.bias ? reals_.get(g.bias, j) : 0) +
                       (g.accumulate ? reals_.get(g.c, at) : 0));
      }
    }
  }
}

void ReferenceKernels::run(const Pack& pack) {
  for (int64_t j = 0; j < pack.n; ++j) {
    for (int64_t p = 0; p < pack.k; ++p) {
      reals_.put(pack.out, j * pack.k + p, elementOf(reals_, pack.b, 0, p, j, pack.rounds));
    }
  }
}

}  // namespace weft::kernel
