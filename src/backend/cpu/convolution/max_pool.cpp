#include <cmath>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {

void CpuKernels::run(const MaxPool& pool) {
  const int64_t n = pool.channels;
  pool_.runRanges(
      pool.windows.count(), pool.windows.taps() * (n / 4 + 10), [&](int64_t begin, int64_t end) {
        for (int64_t window = begin; window < end; ++window) {
          float* out = pool.out + window * n;
          simd_.fill(out, -INFINITY, n);
          pool.windows.forEachTap(window, [&](int64_t, int64_t pixel) {
            simd_.pointwise[static_cast<int>(Fn::Max)](out, out, pool.x + pixel * n, nullptr, n);
          });
        }
      });
}

// Windows of one image overlap, so only the images are shared out.
void CpuKernels::run(const MaxPoolGrad& grad) {
  const MaxPool& pool = grad.forward;
  const int64_t n = pool.channels;
  Windows image = pool.windows;
  image.images = 1;
  pool_.runRanges(pool.windows.images, image.count() * image.taps() * (n / 2 + 10),
                  [&](int64_t begin, int64_t end) {
                    static thread_local Scratch scratch;
                    float* unclaimed = scratch.take(n);
                    for (int64_t window = begin * image.count(); window < end * image.count();
                         ++window) {
                      if (window % image.count() == 0)
                        simd_.fill(grad.out + window / image.count() * image.pixels() * n, 0,
                                   image.pixels() * n);
                      std::copy_n(grad.dy + window * n, n, unclaimed);
                      pool.windows.forEachTap(window, [&](int64_t, int64_t pixel) {
                        simd_.claimAtMaximum(pool.x + pixel * n, pool.out + window * n, n,
                                             unclaimed, grad.out + pixel * n);
                      });
                    }
                  });
}

}  // namespace weft::kernel
