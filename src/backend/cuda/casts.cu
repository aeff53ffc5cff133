// The kernels that work on every plain type.
#include "backend/cuda/elements.h"
#include "backend/cuda/stream.h"
#include "core/convert.h"

namespace weft::kernel::cuda {
namespace {

__device__ void castElement(const Cast& cast, int64_t i) {
  visitElementType(cast.fromType, [&]<class From>(From) {
    const auto value = widened(static_cast<const From*>(cast.from)[i]);
    visitElementType(cast.toType,
                     [&]<class To>(To) { static_cast<To*>(cast.to)[i] = converted<To>(value); });
  });
}

/// What a comparison gives where `a` is less, equal or greater, and where either is NaN.
struct Outcomes {
  bool less, equal, greater, unordered;
};

__device__ void compareElement(const Compare& compare, Outcomes on, int64_t i) {
  visitElementType(compare.type, [&]<class T>(T) {
    const auto a = widened(static_cast<const T*>(compare.a)[i]);
    const auto b = widened(static_cast<const T*>(compare.b)[i]);
    const bool holds = a < b ? on.less : (a > b ? on.greater : (a == b ? on.equal : on.unordered));
    static_cast<T*>(compare.out)[i] = converted<T>(holds ? 1.f : 0.f);
  });
}

}  // namespace

void run(Stream& stream, const Cast& cast) {
  if (cast.toType == cast.fromType)
    return stream.memory->copy(cast.to, cast.from, cast.count * sizeOf(cast.toType));
  if (!isPlain(cast.fromType) || !isPlain(cast.toType))
    throwError("cannot convert {} to {}", cast.fromType, cast.toType);
  forEach(cast.count, [=] __device__(int64_t i) { castElement(cast, i); });
}

void run(Stream& /*stream*/, const Compare& compare) {
  const auto holdsAt = [&](double order) { return evaluate(compare.fn, order, 0) != 0; };
  const Outcomes outcomes{holdsAt(-1), holdsAt(0), holdsAt(1), holdsAt(NAN)};
  forEach(compare.count, [=] __device__(int64_t i) { compareElement(compare, outcomes, i); });
}

}  // namespace weft::kernel::cuda
