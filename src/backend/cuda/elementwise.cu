// Pointwise programs, alone and in front of a reduction; scans; random numbers.
#include "backend/cuda/elements.h"
#include "backend/cuda/program.h"
#include "backend/random_bits.h"

namespace weft::kernel::cuda {
namespace {

using std::abs, std::ceil, std::cos, std::erf, std::exp, std::expm1, std::floor, std::log;
using std::log1p, std::pow, std::round, std::sin, std::sqrt, std::tan, std::tanh;

__device__ float sigmoid(float x) { return 1 / (1 + exp(-x)); }

#define CONSTANT(number) static_cast<float>(number)
#define FN(Id, name, arity, label, value, ...)                                              \
  __device__ float apply##Id(float a, [[maybe_unused]] float b, [[maybe_unused]] float c) { \
    return value;                                                                           \
  }
#include "core/pointwise.def"

__device__ Quad apply(Fn fn, const Quad& a, const Quad& b, const Quad& c) {
  Quad y{};
  switch (fn) {
#define FN(Id, ...)                                                                         \
  case Fn::Id:                                                                              \
    for (int i = 0; i < 4; ++i) y.lanes[i] = apply##Id(a.lanes[i], b.lanes[i], c.lanes[i]); \
    break;
#include "core/pointwise.def"
  }
  return y;
}

__device__ Quad loadStrided(const float* data, const Layout& layout, int64_t position, int count) {
  const int64_t line = layout.innerExtent();
  if (position % line + count <= line)
    return loadQuad(data + layout.offsetOf(position), count, layout.innerStride());
  Quad quad;
  for (int i = 0; i < 4; ++i) quad.lanes[i] = i < count ? data[layout.offsetOf(position + i)] : 0;
  return quad;
}

/// Runs the program at up to four positions, and returns its last value there.
__device__ __noinline__ Quad interpret(const Program& program, int64_t position, int count) {
  using Source = Argument::Source;
  const auto* steps =
      reinterpret_cast<const ProgramStep*>(program.uploaded ? program.uploaded : program.inlined);
  const auto* layouts = reinterpret_cast<const Layout*>(steps + program.steps);
  Quad room[kSlots];
  Quad* const slots = room;  // or nvcc warns that a slot could be read first
  Quad previous{};
  const auto read = [&](const Argument& argument) -> Quad {
    switch (argument.source) {
      case Source::Previous:
        return previous;
      case Source::Slot:
        return slots[argument.place];
      case Source::Dense:
        return loadQuad(static_cast<const float*>(argument.data) + position, count);
      case Source::Float16:
        return loadWidened<float16>(argument.data, position, count);
      case Source::BFloat16:
        return loadWidened<bfloat16>(argument.data, position, count);
      case Source::Strided:
        return loadStrided(static_cast<const float*>(argument.data), layouts[argument.place],
                           program.firstPosition + position, count);
      default:
        return {{argument.number, argument.number, argument.number, argument.number}};
    }
  };
  for (const ProgramStep* step = steps; step != steps + program.steps; ++step) {
    const Quad a = read(step->arguments[0]);
    const Quad b = step->arity > 1 ? read(step->arguments[1]) : a;
    const Quad c = step->arity > 2 ? read(step->arguments[2]) : a;
    previous = apply(step->fn, a, b, c);
    if (step->form == Source::Float16) {
      roundAndStore<float16>(previous, step->out, position, count);
    } else if (step->form == Source::BFloat16) {
      roundAndStore<bfloat16>(previous, step->out, position, count);
    } else if (step->out) {
      storeQuad(static_cast<float*>(step->out) + position, count, previous);
    }
    if (step->slot >= 0) slots[step->slot] = previous;
  }
  return previous;
}

__device__ int upToFour(int64_t count) { return count < 4 ? static_cast<int>(count) : 4; }

__global__ void mapQuads(const __grid_constant__ Program program, int64_t count,
                         const float* condition) {
  const int64_t position = 4 * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  if (position >= count || (condition && *condition == 0)) return;
  interpret(program, position, upToFour(count - position));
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

constexpr int kWarpsPerBlock = kBlock / kWarp;
constexpr int kQuadsWidth = 4 * kWarp;

/// A warp for each part of a row.
__global__ void foldRows(const __grid_constant__ Program program, Folding f) {
  const int64_t task = int64_t{blockIdx.x} * kWarpsPerBlock + threadIdx.y;
  if (task >= f.outer * f.parts) return;
  const int64_t first = task % f.parts * f.partLength;
  const int64_t length = std::min(f.partLength, f.extent - first);
  float total = f.combine.identity;
  for (const int64_t quad : Share(divideUp(length, 4))) {
    const int count = upToFour(length - 4 * quad);
    const Quad values = interpret(program, task / f.parts * f.extent + first + 4 * quad, count);
    for (int i = 0; i < 4; ++i) total = i < count ? f.combine(total, values.lanes[i]) : total;
  }
  total = teamFold(total, f.combine);
  if (threadIdx.x == 0) f.put(task, total);
}

/// A block for each part of some columns, whose warps take the rows in turn.
__global__ void foldColumns(const __grid_constant__ Program program, Folding f) {
  __shared__ Quad ofWarps[kWarpsPerBlock][kWarp];
  const int64_t strips = divideUp(f.inner, kQuadsWidth);
  const int64_t task = blockIdx.x / strips;
  const int64_t column = blockIdx.x % strips * kQuadsWidth + 4 * threadIdx.x;
  const int count = upToFour(f.inner - column);
  const int64_t first = task % f.parts * f.partLength;
  const int64_t end = std::min(first + f.partLength, f.extent);
  const float identity = f.combine.identity;
  Quad totals{{identity, identity, identity, identity}};
  for (int64_t row = first + threadIdx.y; count > 0 && row < end; row += kWarpsPerBlock) {
    const Quad values =
        interpret(program, (task / f.parts * f.extent + row) * f.inner + column, count);
    for (int i = 0; i < 4; ++i) totals.lanes[i] = f.combine(totals.lanes[i], values.lanes[i]);
  }
  ofWarps[threadIdx.y][threadIdx.x] = totals;
  __syncthreads();
  if (static_cast<int>(threadIdx.y) >= count) return;
  float total = identity;
  for (const auto& warp : ofWarps) total = f.combine(total, warp[threadIdx.x].lanes[threadIdx.y]);
  f.put(task * f.inner + column + threadIdx.y, total);
}

void fold(Stream& stream, const Map& source, const Folding& f) {
  const int64_t tasks = f.outer * f.parts;
  launch(f.inner == 1 ? foldRows : foldColumns,
         f.inner == 1 ? divideUp(tasks, kWarpsPerBlock) : tasks * divideUp(f.inner, kQuadsWidth),
         dim3(kWarp, kWarpsPerBlock), encode(stream, source), f);
}

}  // namespace

void run(Stream& stream, const Map& map) {
  launch(mapQuads, divideUp(map.count, 4 * kBlock), dim3(kBlock), encode(stream, map), map.count,
         map.condition);
}

// Long lines are cut into enough parts to fill a GPU. That depends on the shape alone, and there
// are no atomic sums, so results repeat.
void run(Stream& stream, const Reduce& r) {
  if (r.outer * r.inner == 0) return;
  Folding whole{Folder(r.fold), r.outer, r.extent,     r.inner, 1,
                r.extent,       r.scale, r.accumulate, r.out};
  const int64_t wanted =
      r.inner == 1 ? 8192 / r.outer : 1024 / (r.outer * divideUp(r.inner, kQuadsWidth));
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
