#include "backend/cuda/weights.h"
#include "backend/encodings.h"

namespace weft::kernel::cuda {
namespace {

__device__ double weightAt(const PackWeights& pack, int64_t row, int64_t column) {
  if (pack.multiplier != 0) return pack.integerAt(row, column) / double{pack.multiplier};
  return pack.floats()[row * pack.b.rowStride + column * pack.b.columnStride];
}

/// The values that a quantized column can hold.
struct ColumnGrid {
  __device__ ColumnGrid(const PackWeights& pack, int64_t column)
      : steps(pack.encoding.bits == 8 ? kInt8Steps : kInt16Steps) {
    double low = INFINITY;
    double negatedHigh = INFINITY;
    double sum = 0;
    for (const int64_t row : Share(pack.k)) {
      const double value = weightAt(pack, row, column);
      low = fmin(low, value);
      negatedHigh = fmin(negatedHigh, -value);
      sum += value;
    }
    low = teamMin(low);
    const double high = -teamMin(negatedHigh);
    const auto count = static_cast<double>(pack.k);
    const double mean = teamSum(sum) / count;
    middle = pack.range > 0 || mean != mean ? mean : (low + high) / 2;
    double squares = 0;
    for (const int64_t row : Share(pack.k)) {
      const double offset = weightAt(pack, row, column) - middle;
      squares += offset * offset;
    }
    step =
        (pack.range > 0 ? pack.range * sqrt(teamSum(squares) / count) : (high - low) / 2) / steps;
  }

  __device__ double stepsTo(double value) const {
    return step == 0 ? 0 : fmax(-steps, fmin(steps, nearbyint((value - middle) / step)));
  }

  double steps, middle, step;
};

void copyQuantized(Stream& stream, const QuantizedMatrix& matrix, const IntegerWeights& to) {
  stream.memory->copy(to.words, matrix.column(0), matrix.n * to.columnWords * sizeof(uint32_t));
  stream.memory->copy(to.means, matrix.means(), (2 * matrix.k + matrix.n) * sizeof(float));
}

void packBytes(const PackWeights& pack, const IntegerWeights& to) {
  forEachRow(pack.n, pack.k, [=] __device__(int64_t column) {
    auto* bytes = reinterpret_cast<uint8_t*>(to.words + column * to.columnWords);
    const auto store = [&](double step, double middle, const auto& integerAt) {
      for (const int64_t row : Share(roundedUp(pack.k, kSpanDepth)))
        bytes[row] = kByteOfZero + (row < pack.k ? static_cast<int>(integerAt(row)) : 0);
      if (threadIdx.x != 0) return;
      to.steps[column] = static_cast<float>(step);
      to.middles[column] = static_cast<float>(middle);
    };
    if (pack.multiplier != 0)
      return store(1.0 / pack.multiplier, 0,
                   [&](int64_t row) { return pack.integerAt(row, column); });
    const ColumnGrid grid(pack, column);
    store(grid.step, grid.middle,
          [&](int64_t row) { return grid.stepsTo(weightAt(pack, row, column)); });
  });
}

void packFloats(const PackWeights& pack, const Lines& to) {
  const Type type = floatTypeOf(pack.encoding);
  const bool hasGrids = pack.multiplier == 0 && pack.encoding.kind == WeightEncoding::kInteger;
  forEachRow(to.count, to.lead, [=] __device__(int64_t column) {
    const auto store = [&](const auto& valueAt) {
      forEachOctet(to.lead, [&](int64_t first, int count) {
        Octet values{};
        for (int i = 0; column < pack.n && i < upToOctet(pack.k - first); ++i)
          values[i] = static_cast<float>(valueAt(weightAt(pack, first + i, column)));
        storeOctet(pack.out, to.type, column * to.lead + first, count, roundedTo(type, values));
      });
    };
    if (hasGrids && column < pack.n) {
      const ColumnGrid grid(pack, column);
      return store([&](double value) { return grid.middle + grid.step * grid.stepsTo(value); });
    }
    store([&](double value) {
      const bool overflows = type == Type::float16 && fabs(value) > kLargestFloat16;
      return overflows ? copysign(double{kLargestFloat16}, value) : value;
    });
  });
}

}  // namespace

IntegerWeights::IntegerWeights(const void* packed, int64_t k, int64_t n, WeightEncoding encoding)
    : words(static_cast<uint32_t*>(const_cast<void*>(packed))),
      columnWords(QuantizedMatrix{k, n, encoding.bits}.columnWords()),
      bits(encoding.bits) {
  const bool hasRowLists = QuantizedMatrix::hasEncoding(encoding);
  floats = n * columnWords + n + (hasRowLists ? 2 * k : n);
  float* lists = packed ? reinterpret_cast<float*>(words + n * columnWords) : nullptr;
  means = hasRowLists ? lists : nullptr;
  scales = means ? means + k : nullptr;
  steps = scales ? scales + k : lists;
  middles = lists && !hasRowLists ? steps + n : nullptr;
}

Type floatTypeOf(WeightEncoding encoding) {
  if (encoding == kFloat16Weights) return Type::float16;
  return encoding == kBFloat16Weights ? Type::bfloat16 : Type::float32;
}

Lines floatWeights(const Stream& stream, const void* packed, int64_t k, int64_t n,
                   WeightEncoding encoding) {
  return packedLayout(stream, {.areRows = false, .count = n, .length = k}, floatTypeOf(encoding),
                      packed);
}

int64_t packedFloats(const Stream& stream, const PackWeights& pack) {
  requireEncoding(pack.encoding,
                  {kFloat32Weights, kFloat16Weights, kBFloat16Weights, kInt8Weights, kInt16Weights,
                   kIntgemm8Weights, kIntgemm16Weights, kNibbleWeights, kByteWeights});
  return IntegerWeights::hasEncoding(pack.encoding)
             ? IntegerWeights(nullptr, pack.k, pack.n, pack.encoding).floats
             : floatWeights(stream, nullptr, pack.k, pack.n, pack.encoding).floats();
}

void run(Stream& stream, const PackWeights& pack) {
  if (!IntegerWeights::hasEncoding(pack.encoding))
    return packFloats(pack, floatWeights(stream, pack.out, pack.k, pack.n, pack.encoding));
  const IntegerWeights form(pack.out, pack.k, pack.n, pack.encoding);
  form.means ? copyQuantized(stream, pack.quantized(), form) : packBytes(pack, form);
}

void run(Stream& stream, const UnpackColumns& unpack) {
  const bool areIntegers = IntegerWeights::hasEncoding(unpack.encoding);
  const IntegerWeights integers =
      areIntegers ? IntegerWeights(unpack.weights, unpack.k, unpack.n, unpack.encoding)
                  : IntegerWeights();
  const Lines floats = floatWeights(stream, unpack.weights, unpack.k, unpack.n, unpack.encoding);
  const IndexCheck indices = stream.memory->indexCheck();
  const int64_t octets = divideUp(unpack.k, kOctet);
  forEach(unpack.count * octets, [=] __device__(int64_t task) {
    const uint32_t j = unpack.columns[task / octets];
    const int64_t p = task % octets * kOctet;
    const int count = upToOctet(unpack.k - p);
    Octet values{};
    if (indices.passes(j, unpack.n)) {
      values = areIntegers ? integers.integersAt(p, j)
                           : loadOctet(floats.data, floats.type, j * floats.lead + p, count);
      for (int i = 0; i < kOctet; ++i) {
        if (!areIntegers || i >= count) continue;
        const float stepped = integers.steps[j] * values[i];
        values[i] = integers.middles ? integers.middles[j] + stepped
                                     : integers.means[p + i] + integers.scales[p + i] * stepped;
      }
    }
    storeFloats(unpack.out + task / octets * unpack.k + p, count, values);
  });
}

}  // namespace weft::kernel::cuda
