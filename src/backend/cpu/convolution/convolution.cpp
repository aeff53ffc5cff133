// Chooses how a convolution is computed.
#include "backend/cpu/convolution/direct.h"
#include "backend/cpu/convolution/winograd.h"

namespace weft::kernel {

int64_t stripsFor(int64_t rows, int64_t floatsPerRow, int64_t filterFloats,
                  const ThreadPool& pool) {
  constexpr int64_t kCachedFloats = 1 << 16;  // half of a small L2 cache
  // Filters that come from L3 for each strip take more rows to pay for.
  const int64_t fewest = (filterFloats > kCachedFloats ? 16 : 4) * kTileRows;
  const int64_t each = std::clamp(kCachedFloats / floatsPerRow, fewest, 32 * kTileRows);
  const auto threads = static_cast<int64_t>(pool.threads());
  return std::min(divideUp(divideUp(rows, each), threads) * threads, divideUp(rows, kTileRows));
}

int64_t CpuKernels::packedFloats(const PackFilters& pack) const {
  const Convolution& c = pack.convolution;
  if (Winograd::suits(c) && !pack.forInputGrad) return Winograd::packedFloats(*this, c);
  return DirectConvolution(simd_, c, pack.forInputGrad).packedFloats();
}

void CpuKernels::run(const PackFilters& pack) {
  const Convolution& c = pack.convolution;
  if (Winograd::suits(c) && !pack.forInputGrad)
    return Winograd(*this, simd_, pool_, c, Winograd::sideFor(c)).packFilters(pack.out);
  DirectConvolution(simd_, c, pack.forInputGrad).packFilters(pool_, pack.out);
}

void CpuKernels::run(const Convolution& c) {
  if (Winograd::suits(c)) return Winograd(*this, simd_, pool_, c, Winograd::sideFor(c)).convolve();
  DirectConvolution(simd_, c, false).run(pool_, c.x, c.out);
}

void CpuKernels::run(const InputGrad& grad) {
  DirectConvolution(simd_, grad.forward, true).run(pool_, grad.dy, grad.out);
}

}  // namespace weft::kernel
