// Pointwise programs, alone and in front of a reduction; scans; random numbers.
#include "backend/cuda/interpreter.h"
#include "core/random_bits.h"

namespace weft::kernel::cuda {
namespace {

Folder folderOf(Fold fold) { return {fold, identityOf(fold)}; }

void fold(Stream& stream, const Map& source, const Folding& f) {
  const dim3 threads(kWarp, kWalkingWarps);
  Assembler assembler(stream, source.count);
  assembler.add(source);
  const int64_t tasks = f.outer * f.parts;
  if (f.inner == 1)
    return launchProgram(assembler, RowFold{f}, divideUp(tasks, kWalkingWarps), threads);
  launchProgram(assembler, ColumnFold{f}, tasks * divideUp(f.inner, ColumnFold::kStripWidth),
                threads);
}

}  // namespace

void runFlat(Assembler& assembler, int64_t count, const float* condition) {
  constexpr int kThreads = FlatWalk::kMostThreads;
  launchProgram(assembler, FlatWalk{count, condition}, divideUp(count, int64_t{kOctet} * kThreads),
                dim3(kThreads));
}

void run(Stream& stream, const Map& map) {
  Assembler assembler(stream, map.count);
  assembler.add(map);
  runFlat(assembler, map.count, map.condition);
}

// Long lines are cut into enough parts to fill a GPU. That depends on the shape alone, and there
// are no atomic sums, so results repeat.
void run(Stream& stream, const Reduce& r) {
  if (r.outer * r.inner == 0) return;
  if (r.fold == Fold::Sum && r.outer == 1 && r.extent > 0 && isRegionRow(r.inner))
    return runAsFusedRegion(stream, r, r.source.count);
  Folding whole{folderOf(r.fold), r.outer, r.extent,     r.inner, 1,
                r.extent,         r.scale, r.accumulate, r.out};
  const int64_t wanted =
      r.inner == 1 ? 8192 / r.outer : 2048 / (r.outer * divideUp(r.inner, ColumnFold::kStripWidth));
  const int64_t step = r.inner == 1 ? 1024 : 64;
  const int64_t partLength = step * divideUp(r.extent, step * std::max<int64_t>(wanted, 1));
  if (partLength >= r.extent) return fold(stream, r.source, whole);

  const int64_t parts = divideUp(r.extent, partLength);
  auto* partials = stream.scratch(r.outer * parts * r.inner);
  fold(stream, r.source,
       {whole.folder, r.outer, r.extent, r.inner, parts, partLength, 1, false, partials});
  const Operand input{partials};
  whole.extent = whole.partLength = parts;
  fold(stream, {r.outer * parts * r.inner, {&input, 1}, {}}, whole);
}

void run(Stream& /*stream*/, const Scan& s) {
  const Folder combine = folderOf(s.fold);
  forEachRow(s.outer * s.inner, kWarp, [=] __device__(int64_t line) {
    const int64_t first = line / s.inner * s.extent * s.inner + line % s.inner;
    const int lane = static_cast<int>(threadIdx.x);
    float before = combine.identity;
    for (int64_t j = lane; j - lane < s.extent; j += kWarp) {
      const int64_t position = first + (s.reverse ? s.extent - 1 - j : j) * s.inner;
      float total = j < s.extent ? s.in[position] : combine.identity;
      for (int distance = 1; distance < kWarp; distance *= 2) {
        const float earlier = __shfl_up_sync(~0U, total, distance);
        if (lane >= distance) total = combine(earlier, total);
      }
      total = combine(before, total);
      const float neighbours = __shfl_up_sync(~0U, total, 1);
      if (j < s.extent) s.out[position] = s.exclusive ? (lane == 0 ? before : neighbours) : total;
      before = __shfl_sync(~0U, total, kWarp - 1);
    }
  });
}

void run(Stream& /*stream*/, const Random& random) {
  forEach(random.count, [=] __device__(int64_t i) { random.out[i] = randomUnit(random.key, i); });
}

}  // namespace weft::kernel::cuda
