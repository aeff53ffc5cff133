// One loop per row of pointwise.def, and the other loops over flat arrays.

#define FN(Id, name, arity, label, value, ...)                                                     \
  Vec valueOf##Id(Vec a, [[maybe_unused]] Vec b, [[maybe_unused]] Vec c) { return value; }         \
  WEFT_LOOP void loop##Id(float* out, const float* a, const float* b, const float* c, int64_t n) { \
    applyToArrays<arity, valueOf##Id>(out, a, b, c, n);                                            \
  }

template <int arity, Vec (*function)(Vec, Vec, Vec)>
void applyToArrays(float* out, const float* a, const float* b, const float* c, int64_t n) {
  forEachStepUnrolled(n, [=](auto step) {
    step.put(out, function(step.get(a), arity > 1 ? step.get(b) : Vec{},
                           arity > 2 ? step.get(c) : Vec{}));
  });
}

#define CONSTANT(number) static_cast<float>(number)
#include "core/pointwise.def"

// A chain of small nodes waits for each result in turn, so the last one stays in its register.
// The others are whole vectors in memory, as a load must wait long for a masked store.
WEFT_LOOP void runShort(const ShortProgram& shared) {
  const ShortProgram program = shared;
  const auto count = static_cast<int>(program.count);
  Vec last{};
  for (int64_t i = 0; i < program.length; ++i) {
    const Instruction& instruction = program.instructions[i];
    const auto argument = [&](int slot) {
      const int64_t result = instruction.arguments[slot] - program.inputCount;
      if (result < 0) return loadFirst(program.inputs[instruction.arguments[slot]], count);
      return result == i - 1 ? last : load(program.results + result * kLanes);
    };
    switch (instruction.fn) {
#define FN(Id, name, arity, ...)                                       \
  case Fn::Id:                                                         \
    last = valueOf##Id(argument(0), (arity) > 1 ? argument(1) : Vec{}, \
                       (arity) > 2 ? argument(2) : Vec{});             \
    break;
#include "core/pointwise.def"
    }
    store(program.results + i * kLanes, last);
    if (!instruction.out) continue;
    float* out = static_cast<float*>(instruction.out) + program.first;
    count == kLanes ? store(out, last) : storeFirst(out, count, last);
  }
}

WEFT_LOOP void fill(float* out, float value, int64_t n) {
  forEachStep(n, [=](auto step) { step.put(out, splat(value)); });
}

/// Calls `body` with the fold's function of two floats, or of two vectors.
template <class Body>
auto withFunctionOf(Fold kind, const Body& body) {
  switch (kind) {
    case Fold::Product:
      return body([](auto a, auto b) { return a * b; });
    case Fold::Max:
      return body([](auto a, auto b) { return (a > b || a != a) ? a : b; });
    case Fold::Min:
      return body([](auto a, auto b) { return (a < b || a != a) ? a : b; });
    default:
      return body([](auto a, auto b) { return a + b; });
  }
}

WEFT_LOOP float fold(Fold kind, float identity, const float* in, int64_t n) {
  if (kind == Fold::Sum) return sumOver(n, [=](auto step) { return step.get(in); });
  return withFunctionOf(kind, [=](const auto& combine) {
    Vec total = splat(identity);
    forEachStep(n, [&](auto step) { total = combine(total, step.padded(step.get(in), identity)); });
    return combineLanes(total, combine);
  });
}

WEFT_LOOP void foldRows(const RowFold& shared) {
  RowFold f = shared;
  withFunctionOf(f.fold, [&](const auto& combine) {
    if (f.blocks == 1 && f.rows == 1 && f.continues) {
      return forEachStepUnrolled(
          f.columns, [&](auto step) { step.put(f.out, combine(step.get(f.out), step.get(f.in))); });
    }
    if (f.columns == 1 && !f.continues) {
      // Pairs of neighbours are the gradient of an image that was doubled.
      for (; f.rows == 2 && f.blocks >= 4; f.blocks -= 4, f.in += 8, f.out += 4) {
        const Quad low = load<Quad>(f.in), high = load<Quad>(f.in + 4);
        const Quad first = combine(f.identity - Quad{}, shuffle<0, 2, 4, 6>(low, high));
        store(f.out, combine(first, shuffle<1, 3, 5, 7>(low, high)));
      }
      for (; f.blocks > 0; --f.blocks) {
        float total = f.identity;
        for (int64_t i = 0; i < f.rows; ++i) total = combine(total, *f.in++);
        *f.out++ = total;
      }
    }
    for (; f.blocks > 0; --f.blocks, f.in += f.rows * f.columns, f.out += f.columns) {
      forEachStep(f.columns, [&](auto step) {
        Vec total = f.continues ? step.get(f.out) : splat(f.identity);
        for (int64_t i = 0; i < f.rows; ++i) total = combine(total, step.get(f.in + i * f.columns));
        step.put(f.out, total);
      });
    }
  });
}

WEFT_LOOP void random(float* out, uint64_t key, int64_t first, int64_t n) {
  while (n > 0) {
    const auto low = static_cast<uint32_t>(first);
    const auto high = static_cast<uint32_t>(first >> 32);
    const int64_t run = smaller(n, (int64_t{1} << 32) - low);
    forEachStep(run, [=](auto step) {
      const Words bits =
          randomBits(key, laneNumbers() + static_cast<uint32_t>(low + step.at), high);
      step.put(out,
               __builtin_convertvector(__builtin_bit_cast(Ints, bits), Vec) * kRandomBitsToUnit);
    });
    out += run;
    first += run;
    n -= run;
  }
}

WEFT_LOOP int64_t findAbove(const float* in, int64_t n, float sign, float bound) {
  int64_t at = 0;
  for (; at + kLanes <= n; at += kLanes) {
    if (const uint32_t lanes = lanesAbove(sign * load(in + at), splat(bound)))
      return at + __builtin_ctz(lanes);
  }
  while (at < n && sign * in[at] <= bound) ++at;
  return at;
}

WEFT_LOOP void claimAtMaximum(const float* x, const float* highest, int64_t n, float* unclaimed,
                              float* sums) {
  forEachStep(n, [=](auto step) {
    const auto isBelow = step.get(x) < step.get(highest);
    const Vec share = step.get(unclaimed);
    step.put(sums, step.get(sums) + (isBelow ? 0 : share));
    step.put(unclaimed, isBelow ? share : 0);
  });
}
