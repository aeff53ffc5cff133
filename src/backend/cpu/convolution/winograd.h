// 3 x 3 convolutions by Winograd's F(2x2, 3x3): 16 products over tiles of 2 x 2 results, with 4
// multiplications a result in place of 9.
#pragma once

#include <array>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"

namespace weft::kernel {

class Winograd {
 public:
  static constexpr int kNarrowSide = 2;

  /// These do not depend on the number of images, so neither do an image's bits.
  static bool suits(const Convolution& c);
  static bool suitsFilterGrad(const Convolution& c);
  static int sideFor(const Convolution& c);

  /// `side` is that of a tile of results. The filters' gradient needs the narrow one.
  Winograd(CpuKernels& kernels, const Routines& simd, ThreadPool& pool, const Convolution& c,
           int side);

  static int64_t packedFloats(const CpuKernels& kernels, const Convolution& c);
  void packFilters(float* out) const;
  void convolve() const;
  void differentiateFilters(const float* dy, float* out) const;

 private:
  struct Planes;

  /// Fills the `planes` with a row for each of the `tiles`, from the windows `over` `images`.
  void transformTiles(SquareTransform transform, const Windows& over, const float* images,
                      int64_t channels, Range tiles, const Planes& planes) const;
  /// Where each tap of one input channel's filters lies.
  template <class T>
  std::array<T*, 9> tapsOf(T* filters, int64_t input) const;

  CpuKernels& kernels_;
  const Routines& simd_;
  ThreadPool& pool_;
  const Convolution& c_;
  int points_;
  const WinogradTransforms& transforms_;
  /// The tiles, as windows over the input and over the result.
  Windows overInput_, overResult_;
};

}  // namespace weft::kernel
