// What the steps of a Program do. The interpreter and the compiled programs both call these, and so
// give the same bits.
#pragma once

#include "backend/cuda/bytecode.h"
#include "backend/cuda/functions.h"
#include "backend/cuda/norms.h"
#include "backend/layout.h"

namespace weft::kernel::cuda {

/// The `count` positions from `position` on.
struct Place {
  static constexpr bool kHasRows = false;
  int64_t position;
  int count;
};

/// The same in a block that takes whole rows, an octet for each thread.
struct RowPlace : Place {
  static constexpr bool kHasRows = true;
  int64_t row;
  int column, width;
  /// Among the block's rows.
  bool isFirst, isLast;
};

__device__ inline Type typeOf(Format format) {
  if (format == Format::Float32) return Type::float32;
  return format == Format::Float16 ? Type::float16 : Type::bfloat16;
}

__device__ __noinline__ inline int64_t offsetIn(const Layout& layout, int64_t position) {
  return layout.offsetOf(position);
}

__device__ inline Octet loadStrided(const float* data, const Layout& layout, int64_t position,
                                    int count) {
  if (count == 0) return {};
  const int64_t line = layout.innerExtent();
  const int64_t stride = layout.innerStride();
  if (stride >= 0 && stride <= 1 && position % line + count <= line) {
    const float* first = data + layout.offsetOf(position);
    return stride == 0 ? filledWith(*first) : loadFloats(first, count);
  }
  Octet octet;
  for (int i = 0; i < kOctet; ++i) octet[i] = i < count ? data[offsetIn(layout, position + i)] : 0;
  return octet;
}

/// An argument that no step gives.
template <class At>
__device__ __forceinline__ Octet loadInput(Argument::Source source, Format format,
                                           const Argument& argument, const Program& program,
                                           const Layout* layouts, const At& at) {
  using Source = Argument::Source;
  const auto* floats = static_cast<const float*>(argument.data);
  if (source == Source::Number) return filledWith(argument.number);
  if (source == Source::Scalar) return filledWith(*floats);
  if (source == Source::Strided) {
    return loadStrided(floats, layouts[argument.place], program.firstPosition + at.position,
                       at.count);
  }
  int64_t position = at.position;
  if constexpr (At::kHasRows) position = source == Source::Row ? at.column : position;
  return loadOctet(floats, typeOf(format), position, at.count);
}

__device__ inline Octet gatherRow(const Program& program, const ProgramStep& step,
                                  const RowPlace& at) {
  const uint32_t index = static_cast<const uint32_t*>(step.arguments[1].data)[at.row];
  const bool passes = program.indices.passes(index, step.extent);
  const auto* table = static_cast<const float*>(step.arguments[0].data);
  return loadFloats(table + int64_t{passes ? index : 0} * at.width + at.column,
                    passes ? at.count : 0);
}

/// Where a block leaves its part of a sum over the rows.
__device__ inline float* partialOf(const ProgramStep& step, const RowPlace& at) {
  return static_cast<float*>(step.out) + int64_t{blockIdx.x} * at.width + at.column;
}

/// A Norm or a NormGrad.
__device__ __forceinline__ Octet applyNorm(ProgramStep::Kind kind, bool centered, float eps,
                                           const RowPlace& at, const Octet& x, const Octet& gamma,
                                           const Octet& third) {
  const auto width = static_cast<float>(at.width);
  Octet own;
  for (int i = 0; i < kOctet; ++i) own[i] = i < at.count ? x[i] : 0;
  NormSlopes slopes{
      momentsOf([&](const auto& visit) { visit(at.count, own); }, width, centered, eps)};
  if (kind == ProgramStep::Kind::Norm) return normed(slopes.moments, x, gamma, third);
  slopes.add(at.count, x, gamma, third);
  slopes.finish(width, centered);
  return slopes.gradient(x, gamma, third);
}

}  // namespace weft::kernel::cuda
