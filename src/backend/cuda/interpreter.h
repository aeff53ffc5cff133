// Runs a Program in a kernel.
#pragma once

#include "backend/cuda/functions.h"
#include "backend/cuda/norms.h"
#include "backend/cuda/program.h"

namespace weft::kernel::cuda {

/// The `count` positions from `position` on.
struct Place {
  int64_t position;
  int count;
};

/// The same in a block that takes whole rows, an octet for each thread.
struct RowPlace : Place {
  int64_t row;
  int column, width;
  /// Among the block's rows.
  bool isFirst, isLast;
};

__device__ inline Type typeOf(Format format) {
  if (format == Format::Float32) return Type::float32;
  return format == Format::Float16 ? Type::float16 : Type::bfloat16;
}

/// Half of a slot. The threads' halves lie side by side, so that they share no bank.
__device__ inline Quad& slotHalf(int slot, int half) {
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  return reinterpret_cast<Quad*>(
      dynamicShared)[(2 * slot + half) * blockDim.x * blockDim.y + thread];
}

__device__ inline Octet loadSlot(int slot) {
  const Quad low = slotHalf(slot, 0);
  const Quad high = slotHalf(slot, 1);
  return joined(low, high);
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
    const float* first = data + offsetIn(layout, position);
    return stride == 0 ? filledWith(*first) : loadFloats(first, count);
  }
  Octet octet;
  for (int i = 0; i < kOctet; ++i) octet[i] = i < count ? data[offsetIn(layout, position + i)] : 0;
  return octet;
}

__device__ inline Moments momentsOf(const ProgramStep& step, const RowPlace& at, const Octet& x) {
  Octet own;
  for (int i = 0; i < kOctet; ++i) own[i] = i < at.count ? x[i] : 0;
  return momentsOf([&](const auto& visit) { visit(at.count, own); }, static_cast<float>(at.width),
                   step.centered, step.eps);
}

/// A step that is no function. A sum also stores itself.
__device__ inline Octet applyToRow(const Program& program, const ProgramStep& step,
                                   const RowPlace& at, const Octet& a, const Octet& b,
                                   const Octet& c) {
  using Kind = ProgramStep::Kind;
  if (step.kind == Kind::Gather) {
    const uint32_t index = static_cast<const uint32_t*>(step.arguments[1].data)[at.row];
    if (!program.indices.passes(index, step.extent)) return {};
    const auto* table = static_cast<const float*>(step.arguments[0].data);
    return loadFloats(table + int64_t{index} * at.width + at.column, at.count);
  }
  if (step.kind == Kind::Sum) {
    float* partial = static_cast<float*>(step.out) + int64_t{blockIdx.x} * at.width + at.column;
    Octet sum{};
    if (!at.isFirst) sum = step.slot >= 0 ? loadSlot(step.slot) : loadFloats(partial, at.count);
    for (int i = 0; i < kOctet; ++i) sum[i] += a[i];
    if (at.isLast || step.slot < 0) storeFloats(partial, at.count, sum);
    return sum;
  }
  NormSlopes slopes{momentsOf(step, at, a)};
  if (step.kind == Kind::Norm) return normed(slopes.moments, a, b, c);
  slopes.add(at.count, a, b, c);
  slopes.finish(static_cast<float>(at.width), step.centered);
  return slopes.gradient(a, b, c);
}

/// Runs the program at a Place or a RowPlace, and returns its last value there. The lanes past the
/// count hold anything.
template <class At>
__device__ Octet interpret(const Program& program, const At& at) {
  using Source = Argument::Source;
  using Kind = ProgramStep::Kind;
  constexpr bool kHasRows = std::is_same_v<At, RowPlace>;
  const auto* steps =
      reinterpret_cast<const ProgramStep*>(program.uploaded ? program.uploaded : program.inlined);
  const auto* layouts = reinterpret_cast<const Layout*>(steps + program.steps);
  Octet previous{};
  const auto read = [&](const Argument argument) -> Octet {
    const auto* floats = static_cast<const float*>(argument.data);
    int64_t position = at.position;
    switch (argument.source) {
      case Source::Number:
        return filledWith(argument.number);
      case Source::Previous:
        return previous;
      case Source::Slot:
        return loadSlot(argument.place);
      case Source::Scalar:
        return filledWith(*floats);
      case Source::Strided:
        return loadStrided(floats, layouts[argument.place], program.firstPosition + position,
                           at.count);
      case Source::Row:
        if constexpr (kHasRows) position = at.column;
        break;
      case Source::Dense:
        break;
    }
    return loadOctet(floats, typeOf(argument.format), position, at.count);
  };
  for (const ProgramStep* step = steps; step != steps + program.steps; ++step) {
    const Octet a = step->arity > 0 ? read(step->arguments[0]) : previous;
    const Octet b = step->arity > 1 ? read(step->arguments[1]) : a;
    const Octet c = step->arity > 2 ? read(step->arguments[2]) : a;
    const Type type = typeOf(step->format);
    if (step->kind == Kind::Function) {
      previous = roundedTo(type, apply(step->fn, a, b, c));
    } else if constexpr (kHasRows) {
      previous = applyToRow(program, *step, at, a, b, c);
    }
    if (step->out && step->kind != Kind::Sum)
      storeOctet(step->out, type, at.position, at.count, previous);
    if (step->slot < 0) continue;
    for (int half = 0; half < 2; ++half) slotHalf(step->slot, half) = halfOf(previous, half);
  }
  return previous;
}

}  // namespace weft::kernel::cuda
