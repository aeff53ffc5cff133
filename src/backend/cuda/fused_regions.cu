// A fused region is one program. A block takes a row through all of it, in registers and shared
// memory.
#include "backend/cuda/interpreter.h"

namespace weft::kernel::cuda {
namespace {

static_assert(kWidestRegionRow <= int64_t{kOctet} * RowWalk::kMostThreads);

/// The sums over all rows, of which each block has left its own part.
struct PartialSums {
  struct Sum {
    const float* partials;
    float* out;
    float scale;
    bool accumulate;
  };
  static constexpr int kMost = 8;

  Sum sums[kMost];
  int64_t parts, width;
};

constexpr int kSummingWarps = 16;

/// A block for each sum and each warp's width of columns. Its warps take the parts in turn.
__global__ void __launch_bounds__(kSummingWarps* kWarp)
    addPartials(const __grid_constant__ PartialSums all) {
  __shared__ float ofWarps[kSummingWarps][kWarp];
  const int64_t strips = divideUp(all.width, kWarp);
  const PartialSums::Sum& sum = all.sums[blockIdx.x / strips];
  const int64_t column = blockIdx.x % strips * kWarp + threadIdx.x;
  float total = 0;
  if (column < all.width) {
#pragma unroll 8
    for (int64_t part = threadIdx.y; part < all.parts; part += kSummingWarps)
      total += sum.partials[part * all.width + column];
  }
  ofWarps[threadIdx.y][threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y != 0 || column >= all.width) return;
  for (int warp = 1; warp < kSummingWarps; ++warp) total += ofWarps[warp][threadIdx.x];
  sum.out[column] = total * sum.scale + (sum.accumulate ? sum.out[column] : 0);
}

/// 0 if no step has rows.
int64_t widthOf(const FusedRegion& region) {
  for (const Step& step : region.steps) {
    if (const auto* norm = std::get_if<Norm>(&step)) return norm->columns;
    if (const auto* grad = std::get_if<NormGrad>(&step)) return grad->forward.columns;
    if (const auto* gather = std::get_if<Gather>(&step)) return gather->at.inner;
    if (const auto* sum = std::get_if<Reduce>(&step)) return sum->inner;
  }
  return 0;
}

/// Enough to fill any GPU, but so few that their partial sums are small beside the rows. It depends
/// on the shape alone, so sums repeat.
int64_t blocksFor(const FusedRegion& region, int64_t rows, int64_t threads) {
  constexpr int64_t kResidentThreads = 1 << 17;
  constexpr int64_t kRowsPerPartial = 8;
  const auto isSum = [](const Step& step) { return std::holds_alternative<Reduce>(step); };
  if (std::ranges::none_of(region.steps, isSum)) return std::min<int64_t>(rows, INT32_MAX);
  return std::min(divideUp(rows, kRowsPerPartial), kResidentThreads / threads);
}

}  // namespace

void run(Stream& stream, const FusedRegion& region) {
  const int64_t width = widthOf(region);
  const dim3 threads(roundedUp(divideUp(width, kOctet), kWarp));
  const int64_t rows = width == 0 ? 0 : region.units / width;
  const int64_t blocks = blocksFor(region, rows, threads.x);
  Assembler assembler(stream, region.units, &region);
  std::vector<PartialSums::Sum> sums;
  const auto add = [&]<class Kernel>(const Kernel& kernel) {
    if constexpr (std::is_same_v<Kernel, Reduce>) {
      float* partials = stream.scratch(blocks * width);
      assembler.addSum(assembler.add(kernel.source), partials);
      sums.push_back({partials, kernel.out, kernel.scale, kernel.accumulate});
    } else if constexpr (requires { assembler.add(kernel); }) {
      assembler.add(kernel);
    } else {
      throwError("a GPU's fused region has no such step");
    }
  };
  for (const Step& step : region.steps) std::visit(add, step);
  if (width == 0) return runFlat(assembler, region.units);

  launchProgram(assembler, RowWalk{rows, static_cast<int>(width)}, blocks, threads);
  for (size_t first = 0; first < sums.size(); first += PartialSums::kMost) {
    const auto count =
        static_cast<int64_t>(std::min<size_t>(sums.size() - first, PartialSums::kMost));
    PartialSums some{.parts = blocks, .width = width};
    std::copy_n(&sums[first], count, some.sums);
    launch(addPartials, {count * divideUp(width, kWarp), dim3(kWarp, kSummingWarps)}, some);
  }
}

void runAsFusedRegion(Stream& stream, const Step& step, int64_t count) {
  run(stream, FusedRegion{count, {&step, 1}});
}

}  // namespace weft::kernel::cuda
