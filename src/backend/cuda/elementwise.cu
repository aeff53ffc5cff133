// Pointwise programs, alone and in front of a reduction; scans; random numbers.
#include "backend/cuda/interpreter.h"
#include "backend/random_bits.h"

namespace weft::kernel::cuda {
namespace {

// The kernels also say how few blocks may share a multiprocessor, or ptxas would spill to fit more.
constexpr int kMapWarps = 4;

__global__ void __launch_bounds__(kMapWarps* kWarp, 5)
    mapOctets(const __grid_constant__ Program program, int64_t count, const float* condition) {
  const int64_t position = kOctet * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  if (position >= count || (condition && *condition == 0)) return;
  interpret(program, Place{position, upToOctet(count - position)});
}

struct Folder {
  explicit Folder(Fold kind) : fold(kind), identity(identityOf(kind)) {}

  __device__ float operator()(float a, float b) const {
    if (fold == Fold::Sum) return a + b;
    if (fold == Fold::Product) return a * b;
    if (fold == Fold::LogSumExp) return applyLogAddExp(a, b, 0);
    return fold == Fold::Max ? applyMax(a, b, 0) : applyMin(a, b, 0);
  }

  Fold fold;
  float identity;
};

/// Folds `[outer, extent, inner]` into `[outer, parts, inner]`.
struct Folding {
  __device__ void put(int64_t position, float total) const {
    out[position] = total * scale + (accumulate ? out[position] : 0);
  }

  Folder combine;
  int64_t outer, extent, inner, parts, partLength;
  float scale;
  bool accumulate;
  float* out;
};

constexpr int kStripWidth = kOctet * kWarp;

/// A warp for each part of a row.
__global__ void __launch_bounds__(kMapWarps* kWarp, 4)
    foldRows(const __grid_constant__ Program program, Folding f) {
  const int64_t task = int64_t{blockIdx.x} * kMapWarps + threadIdx.y;
  if (task >= f.outer * f.parts) return;
  const int64_t first = task % f.parts * f.partLength;
  const int64_t start = task / f.parts * f.extent + first;
  float total = f.combine.identity;
  forEachOctet(std::min(f.partLength, f.extent - first), [&](int64_t at, int count) {
    const Octet values = interpret(program, Place{start + at, count});
    for (int i = 0; i < kOctet; ++i) total = i < count ? f.combine(total, values[i]) : total;
  });
  total = teamFold(total, f.combine);
  if (threadIdx.x == 0) f.put(task, total);
}

/// A block for each part of some columns, whose warps take the rows in turn.
__global__ void __launch_bounds__(kMapWarps* kWarp, 4)
    foldColumns(const __grid_constant__ Program program, Folding f) {
  __shared__ float ofWarps[kMapWarps][kStripWidth];
  const int64_t strips = divideUp(f.inner, kStripWidth);
  const int64_t task = blockIdx.x / strips;
  const int64_t strip = blockIdx.x % strips * kStripWidth;
  const int64_t column = strip + kOctet * threadIdx.x;
  const int count = upToOctet(f.inner - column);
  const int64_t first = task % f.parts * f.partLength;
  const int64_t end = std::min(first + f.partLength, f.extent);
  const int64_t start = task / f.parts * f.extent * f.inner + column;
  Octet totals = filledWith(f.combine.identity);
  for (int64_t row = first + threadIdx.y; count > 0 && row < end; row += kMapWarps) {
    const Octet values = interpret(program, Place{start + row * f.inner, count});
    for (int i = 0; i < kOctet; ++i) totals[i] = f.combine(totals[i], values[i]);
  }
  for (int i = 0; i < kOctet; ++i) ofWarps[threadIdx.y][kOctet * threadIdx.x + i] = totals[i];
  __syncthreads();
  for (unsigned j = threadIdx.y * kWarp + threadIdx.x; j < kStripWidth && strip + j < f.inner;
       j += kMapWarps * kWarp) {
    float total = f.combine.identity;
    for (const auto& warp : ofWarps) total = f.combine(total, warp[j]);
    f.put(task * f.inner + strip + j, total);
  }
}

void fold(Stream& stream, const Map& source, const Folding& f) {
  const dim3 threads(kWarp, kMapWarps);
  Assembler assembler(stream, source.count);
  assembler.add(source);
  const Program program = assembler.finish(threads);
  const int64_t tasks = f.outer * f.parts;
  const int64_t blocks =
      f.inner == 1 ? divideUp(tasks, kMapWarps) : tasks * divideUp(f.inner, kStripWidth);
  launch(f.inner == 1 ? foldRows : foldColumns, {blocks, threads, program.sharedBytes(threads)},
         program, f);
}

}  // namespace

void runFlat(Assembler& assembler, int64_t count, const float* condition) {
  const dim3 threads(kMapWarps * kWarp);
  const Program program = assembler.finish(threads);
  launch(mapOctets, {divideUp(count, kOctet * threads.x), threads, program.sharedBytes(threads)},
         program, count, condition);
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
  if (r.fold == Fold::Sum && r.outer == 1 && r.extent > 0 && isPipelineRow(r.inner))
    return runAsPipeline(stream, r, r.source.count);
  Folding whole{Folder(r.fold), r.outer, r.extent,     r.inner, 1,
                r.extent,       r.scale, r.accumulate, r.out};
  const int64_t wanted =
      r.inner == 1 ? 8192 / r.outer : 2048 / (r.outer * divideUp(r.inner, kStripWidth));
  const int64_t step = r.inner == 1 ? 1024 : 64;
  const int64_t partLength = step * divideUp(r.extent, step * std::max<int64_t>(wanted, 1));
  if (partLength >= r.extent) return fold(stream, r.source, whole);

  const int64_t parts = divideUp(r.extent, partLength);
  auto* partials = stream.scratch(r.outer * parts * r.inner);
  fold(stream, r.source,
       {whole.combine, r.outer, r.extent, r.inner, parts, partLength, 1, false, partials});
  const Operand input{partials};
  whole.extent = whole.partLength = parts;
  fold(stream, {r.outer * parts * r.inner, {&input, 1}, {}}, whole);
}

void run(Stream& /*stream*/, const Scan& s) {
  const Folder combine(s.fold);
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
