// Each task takes one strip through all the steps of a fused region, on its own thread.
#include <numeric>

#include "backend/cost.h"
#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/strip.h"

namespace weft::kernel {
namespace {

constexpr int64_t kStripsPerThread = 4;
// Each strip fetches a product's whole right operand from L3, which takes this many rows to pay
// for.
constexpr int64_t kProductRows = 16 * kTileRows;
// What one step reads and writes of a strip, so that the last few steps' arrays stay in L2.
constexpr int64_t kBytesPerStep = 128 << 10;

const Reduce* asColumnSum(const Step& step) {
  const Reduce* reduce = std::get_if<Reduce>(&step);
  return reduce && reduce->outer == 1 ? reduce : nullptr;
}

int64_t partialsOf(const Reduce& sum) {
  return divideUp(sum.extent, kRowsPerPartialSum) * sum.inner;
}

struct Strips {
  int64_t count;
  int64_t granule;
};

Strips chooseStrips(const FusedRegion& region, int64_t threads) {
  int64_t granule = 1;
  int64_t forCache = region.units;
  int64_t forProducts = 1;
  const auto alignRows = [&](int64_t rows) {
    granule =
        std::lcm(granule, kRowsPerPartialSum / std::gcd(kRowsPerPartialSum, rows / region.units));
  };
  for (const Step& step : region.steps) {
    const Gemm* gemm = std::get_if<Gemm>(&step);
    if (gemm && gemm->batch == 1) {
      alignRows(gemm->m);
      forProducts = std::max(forProducts, divideUp(kProductRows, gemm->m / region.units));
    }
    if (const Reduce* sum = asColumnSum(step)) alignRows(sum->extent);
    const int64_t bytes = std::visit([](const auto& kernel) { return costOf(kernel).bytes; }, step);
    forCache = std::min(forCache, kBytesPerStep / (bytes / region.units + 1));
  }
  const int64_t wanted = std::max(divideUp(region.units, std::max(forCache, forProducts)),
                                  threads > 1 ? kStripsPerThread * threads : 1);
  return {std::min(divideUp(wanted, threads) * threads, divideUp(region.units, granule)), granule};
}

}  // namespace

bool CpuKernels::suits(int64_t units, int64_t productRows) const {
  const int64_t strips = kStripsPerThread * static_cast<int64_t>(pool_.threads());
  return units >= 4 * strips && productRows >= strips * kProductRows / 2;
}

void CpuKernels::run(const FusedRegion& region) {
  const Strips strips = chooseStrips(region, static_cast<int64_t>(pool_.threads()));
  const int64_t capacity =
      divideUp(divideUp(region.units, strips.granule), strips.count) * strips.granule;

  static thread_local Scratch partialsScratch;
  int64_t partialCount = 0;
  for (const Step& step : region.steps) {
    if (const Reduce* sum = asColumnSum(step)) partialCount += partialsOf(*sum);
  }
  float* const allPartials = partialsScratch.take(partialCount);

  static ThreadPool noWorkers(1);
  CpuKernels here(simd_, noWorkers);
  pool_.run(strips.count, [&](int64_t index) {
    static thread_local Scratch temporaries;
    const Strip strip(region, evenPart(region.units, strips.granule, strips.count, index),
                      temporaries.take<uint8_t>(std::ssize(region.temporaries) * capacity),
                      capacity);
    float* partials = allPartials;
    for (const Step& step : region.steps) {
      if (const Reduce* sum = asColumnSum(step)) {
        here.foldChunks(strip.restricted(*sum),
                        partials + strip.before(sum->extent) / kRowsPerPartialSum * sum->inner);
        partials += partialsOf(*sum);
      } else {
        std::visit([&](const auto& kernel) { here.run(strip.restricted(kernel)); }, step);
      }
    }
  });

  Operand partials{allPartials};
  for (const Step& step : region.steps) {
    const Reduce* sum = asColumnSum(step);
    if (!sum) continue;
    Reduce rest = *sum;
    rest.source = {partialsOf(*sum), {&partials, 1}, {}};
    rest.extent = divideUp(sum->extent, kRowsPerPartialSum);
    run(rest);
    partials.data = elementAt(partials.data, partials.type, partialsOf(*sum));
  }
}

}  // namespace weft::kernel
