// The arithmetic of norms, for a team whose threads share out a row's octets.
#pragma once

#include "backend/cuda/octets.h"

namespace weft::kernel::cuda {

struct Moments {
  __device__ float normalized(float x) const { return (x - mean) * inverse; }
  float mean, inverse;
};

/// `ofRow(visit)` calls `visit(count, x)` for each octet that the thread has, with zeros after the
/// first `count` lanes.
template <class Row>
__device__ Moments momentsOf(const Row& ofRow, float columns, bool centered, float eps) {
  float mean = 0;
  if (centered) {
    ofRow([&](int /*count*/, const Octet& x) {
      for (int i = 0; i < kOctet; ++i) mean += x[i];
    });
    mean = teamSum(mean) / columns;
  }
  float squares = 0;
  ofRow([&](int count, const Octet& x) {
    for (int i = 0; i < kOctet; ++i) squares += i < count ? (x[i] - mean) * (x[i] - mean) : 0;
  });
  return {mean, 1 / sqrtf(teamSum(squares) / columns + eps)};
}

__device__ inline Octet normed(const Moments& moments, const Octet& x, const Octet& gamma,
                               const Octet& beta) {
  Octet y;
  for (int i = 0; i < kOctet; ++i) y[i] = fmaf(moments.normalized(x[i]), gamma[i], beta[i]);
  return y;
}

/// What the gradient of each `x` has to know of its whole row.
struct NormSlopes {
  __device__ void add(int count, const Octet& x, const Octet& gamma, const Octet& dy) {
    for (int i = 0; i < kOctet; ++i) {
      shift += i < count ? dy[i] * gamma[i] : 0;
      stretch += i < count ? dy[i] * gamma[i] * moments.normalized(x[i]) : 0;
    }
  }
  __device__ void finish(float columns, bool centered) {
    shift = centered ? teamSum(shift) / columns : 0;
    stretch = teamSum(stretch) / columns;
  }
  __device__ Octet gradient(const Octet& x, const Octet& gamma, const Octet& dy) const {
    Octet dx;
    for (int i = 0; i < kOctet; ++i)
      dx[i] = (dy[i] * gamma[i] - shift - moments.normalized(x[i]) * stretch) * moments.inverse;
    return dx;
  }

  Moments moments;
  float shift = 0;
  float stretch = 0;
};

}  // namespace weft::kernel::cuda
