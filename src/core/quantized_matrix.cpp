#include "core/quantized_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/convert.h"
#include "core/thread_pool.h"

namespace weft {
namespace {

// Every processor has vectors of this size, and so adds in the same order.
using Four = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));
/// Padded with zeros to whole spans.
using Column = std::vector<Four>;

Four least(Four a, Four b) { return a < b ? a : b; }
Four most(Four a, Four b) { return a > b ? a : b; }
Four magnitude(Four x) { return most(x, -x); }
Four clamped(Four x, float low, float high) { return least(most(x, low - Four{}), high - Four{}); }
Four nearest(Four x) { return x + 0x1.8p23f - 0x1.8p23f; }
FourInts truncated(Four x) { return __builtin_convertvector(x, FourInts); }
float total(Four x) { return (x[0] + x[1]) + (x[2] + x[3]); }
float largest(Four x) { return std::max({x[0], x[1], x[2], x[3]}); }

float* floatsIn(Column& column) { return reinterpret_cast<float*>(column.data()); }

class ColumnReader {
 public:
  /// The columns are cut into this many runs, whatever the threads.
  static constexpr int64_t kParts = 16;

  ColumnReader(const QuantizedMatrix& form, const void* weights, Type type, bool isTransposed,
               ThreadPool& pool)
      : k(form.k),
        n(form.n),
        weights_(weights),
        type_(type),
        isTransposed_(isTransposed),
        pool_(pool) {}

  Column zeros() const { return Column((k + kSpanDepth - 1) / kSpanDepth * kSpanDepth / 4); }

  /// Calls `visit(part, j, column)` on the pool's threads, in order within each part.
  template <class Visitor>
  void forEach(const Visitor& visit) const {
    pool_.runRanges(kParts, k * n / kParts, [&](int64_t firstPart, int64_t endPart) {
      std::vector<Column> strip(kStrip, zeros());
      for (int64_t part = firstPart; part < endPart; ++part) {
        const int64_t end = n * (part + 1) / kParts;
        for (int64_t first = n * part / kParts; first < end; first += kStrip) {
          const int64_t count = std::min(kStrip, end - first);
          read(first, count, strip);
          for (int64_t j = 0; j < count; ++j) visit(part, first + j, strip[j]);
        }
      }
    });
  }

  const int64_t k, n;

 private:
  static constexpr int64_t kStrip = 16;  // a cache line of a row

  void read(int64_t first, int64_t count, std::vector<Column>& strip) const {
    const auto widen = [&](float* to, int64_t from, int64_t length) {
      convertElements(to, Type::float32, elementAt(weights_, type_, from), type_, length);
    };
    if (isTransposed_) {
      for (int64_t j = 0; j < count; ++j) widen(floatsIn(strip[j]), (first + j) * k, k);
      return;
    }
    float row[kStrip];
    for (int64_t p = 0; p < k; ++p) {
      widen(row, p * n + first, count);
      for (int64_t j = 0; j < count; ++j) floatsIn(strip[j])[p] = row[j];
    }
  }

  const void* weights_;
  Type type_;
  bool isTransposed_;
  ThreadPool& pool_;
};

/// For each row, the mean over the columns of what `termsOf(column)` gives for its place.
template <class Term>
Column meanOverColumns(const ColumnReader& reader, const Term& termsOf) {
  std::vector<Column> sums(ColumnReader::kParts, reader.zeros());
  reader.forEach([&](int64_t part, int64_t, const Column& column) {
    const auto term = termsOf(column);
    for (size_t i = 0; i < column.size(); ++i) sums[part][i] += term(i);
  });
  Column mean = reader.zeros();
  for (const Column& sum : sums) {
    for (size_t i = 0; i < sum.size(); ++i) mean[i] += sum[i] / static_cast<float>(reader.n);
  }
  return mean;
}

/// Trained models have their largest activations where the weights hardly vary, so those rows need
/// the finest grid. Each column counts alike in a row's scale, or a few large ones would decide it.
void balanceRows(const ColumnReader& reader, Column& means, Column& scales) {
  constexpr int64_t kLeastColumns = 64;  // fewer say little about a row
  constexpr float kLeastScale = 0x1p-6f;
  means = reader.zeros();
  scales.assign(means.size(), 1 - Four{});
  if (reader.n < kLeastColumns) return;
  const Column found = meanOverColumns(
      reader, [](const Column& column) { return [&](size_t i) { return column[i]; }; });
  for (const Four mean : found) {
    if (!std::isfinite(total(mean))) return;
  }
  means = found;
  scales = meanOverColumns(reader, [&](const Column& column) {
    Four sum{};
    for (size_t i = 0; i < column.size(); ++i) sum += magnitude(column[i] - means[i]);
    const float usual = total(sum) / static_cast<float>(reader.k);
    const float factor = usual > 1e-30f ? 1 / usual : 0;
    return [&, factor](size_t i) { return magnitude(column[i] - means[i]) * factor; };
  });
  for (Four& scale : scales) scale = most(scale, kLeastScale - Four{});
}

/// The grids of a span's four groups, one in each lane.
struct GroupGrids {
  GroupGrids(Four spacings, Four zeroCodes)
      : spacing(spacings),
        zeroCode(zeroCodes),
        lowest(-__builtin_convertvector(
            truncated(spacing * (kFirstZero + kZeroStride * zeroCode)) >> 2, Four)),
        inverse(1 / spacing) {}

  Four nibbleOf(Four x) const { return nearest(clamped((x - lowest) * inverse, 0, 15)); }
  Four valueOf(Four nibble) const { return nibble * spacing + lowest; }

  Four spacing, zeroCode, lowest, inverse;
};

/// Tries the grids around the one that just covers each group, for the least squared error.
GroupGrids bestGrids(const Four (&x)[kGroupDepth]) {
  Four low = x[0], high = x[0];
  for (const Four value : x) {
    low = least(value, low);
    high = most(value, high);
  }
  // Zero cannot lie at either end of a grid.
  constexpr float kLongestSide = 15 - kFirstZero / 4.f;
  const Four covering = nearest(most((high - low) / 15, most(high, -low) / kLongestSide));
  Four bestError = INFINITY - Four{}, bestSpacing = 1 - Four{}, bestZero{};
  for (const float wider : {-1.f, 0.f, 1.f}) {
    const Four spacing = clamped(covering + wider, 1, 15);
    const Four centred = (30 - 2 * (high + low) / spacing - kFirstZero) / kZeroStride;
    for (const float shift : {-0.5f, 0.5f}) {
      const GroupGrids grids(spacing, nearest(clamped(centred + shift, 0, 15)));
      Four error{};
#pragma GCC unroll 16
      for (const Four value : x) {
        const Four miss = grids.valueOf(grids.nibbleOf(value)) - value;
        error += miss * miss;
      }
      const auto isBetter = error < bestError;
      bestError = isBetter ? error : bestError;
      bestSpacing = isBetter ? spacing : bestSpacing;
      bestZero = isBetter ? grids.zeroCode : bestZero;
    }
  }
  return {bestSpacing, bestZero};
}

/// These two return what adds up to the sum of each weight times its integer.
Four roundToNibbles(const float* span, uint32_t* words) {
  Four x[kGroupDepth];
  for (int i = 0; i < kGroupDepth; ++i)
    x[i] =
        Four{span[i], span[kGroupDepth + i], span[2 * kGroupDepth + i], span[3 * kGroupDepth + i]};
  const GroupGrids grids = bestGrids(x);
  Four overlap{};
  using FourWords = uint32_t __attribute__((vector_size(16)));
  FourWords halves[2] = {};
#pragma GCC unroll 16
  for (int i = 0; i < kGroupDepth; ++i) {
    const Four nibble = grids.nibbleOf(x[i]);
    overlap += grids.valueOf(nibble) * x[i];
    halves[i / 8] |= __builtin_convertvector(truncated(nibble), FourWords) << (i % 4 * 8 + (i & 4));
  }
  const FourInts codes = truncated(grids.spacing + 16 * grids.zeroCode);
  words[0] = 0;
  for (int group = 0; group < 4; ++group) {
    words[0] |= static_cast<uint32_t>(codes[group]) << 8 * group;
    words[1 + 2 * group] = halves[0][group];
    words[2 + 2 * group] = halves[1][group];
  }
  return overlap;
}

Four roundToBytes(const Four* span, uint32_t* words) {
  Four overlap{};
  for (int i = 0; i < kByteSpanWords; ++i) {
    const Four integers = nearest(span[i]);
    overlap += integers * span[i];
    const FourInts bytes = truncated(integers) + kByteOfZero;
    words[i] = static_cast<uint32_t>(bytes[0] | bytes[1] << 8 | bytes[2] << 16) |
               static_cast<uint32_t>(bytes[3]) << 24;
  }
  return overlap;
}

/// Returns the column's step, which is NaN unless all its weights are finite.
float roundColumn(Column& column, int bits, uint32_t* words) {
  Four reach{}, poison{};
  for (const Four x : column) {
    reach = most(magnitude(x), reach);
    poison += x * 0;
  }
  const bool isUsable = total(poison) == 0 && largest(reach) > 1e-30f;
  // The nearest point of a group's grid may lie half a spacing further out, and must fit a byte.
  const float step = largest(reach) / (bits == 4 ? 120.f : 127.f);
  Four squares{}, overlap{};
  for (Four& x : column) {
    x = isUsable ? x * (1 / step) : Four{};
    squares += x * x;
  }
  for (size_t i = 0; i < column.size(); i += kSpanDepth / 4) {
    overlap += bits == 4 ? roundToNibbles(floatsIn(column) + 4 * i, words)
                         : roundToBytes(&column[i], words);
    words += bits == 4 ? kNibbleSpanWords : kByteSpanWords;
  }
  // The least error comes with slightly shrunken weights, which would add up over the layers.
  return isUsable ? step * (total(squares) / total(overlap)) : total(poison);
}

void integersOfSpan(const uint8_t* span, int bits, Four* out) {
  auto* integers = reinterpret_cast<float*>(out);
  if (bits == 8) {
#pragma GCC ivdep
    for (int i = 0; i < kSpanDepth; ++i) integers[i] = static_cast<float>(span[i] - kByteOfZero);
    return;
  }
  constexpr FourInts kMasks{15, 15 << 8, 15 << 16, 15 << 24};
  constexpr Four kUnits{1, 0x1p-8f, 0x1p-16f, 0x1p-24f};
  for (size_t group = 0; group < kSpanDepth / kGroupDepth; ++group) {
    const auto lowest = static_cast<float>(QuantizedMatrix::integerOf(0, span[group]));
    const Four spacings = kUnits * static_cast<float>(span[group] & 15);
    int32_t words[2];
    std::memcpy(words, span + sizeof(int32_t) + group * sizeof words, sizeof words);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const FourInts nibbles = words[i / 2] >> i % 2 * 4 & kMasks;
      *out++ = __builtin_convertvector(nibbles, Four) * spacings + lowest;
    }
  }
}

}  // namespace

void quantize(const QuantizedMatrix& form, const void* weights, Type type, bool isTransposed,
              ThreadPool& pool, void* out) {
  const ColumnReader reader(form, weights, type, isTransposed, pool);
  Column means, scales;
  balanceRows(reader, means, scales);
  auto* floats = static_cast<float*>(out);
  std::copy_n(floatsIn(means), form.k, floats);
  std::copy_n(floatsIn(scales), form.k, floats + form.k);
  float* steps = floats + 2 * form.k;
  auto* words = reinterpret_cast<uint32_t*>(steps + form.n);
  reader.forEach([&](int64_t, int64_t j, Column& column) {
    for (size_t i = 0; i < column.size(); ++i) column[i] = (column[i] - means[i]) / scales[i];
    steps[j] = roundColumn(column, form.bits, words + j * form.columnWords());
  });
}

// Training on a frozen base does this at every step, so it goes a span at a time.
void dequantize(const QuantizedMatrix& matrix, bool isTransposed, float* out) {
  const int64_t rowStride = isTransposed ? 1 : matrix.n;
  const int64_t columnStride = isTransposed ? matrix.k : 1;
  for (int64_t j = 0; j < matrix.n; ++j) {
    const auto* span = reinterpret_cast<const uint8_t*>(matrix.column(j));
    for (int64_t first = 0; first < matrix.k; first += kSpanDepth) {
      Four values[kSpanDepth / 4];
      integersOfSpan(span, matrix.bits, values);
      span += sizeof(uint32_t) * (matrix.bits == 4 ? kNibbleSpanWords : kByteSpanWords);
      for (Four& four : values) four *= matrix.steps()[j];
      const auto* from = reinterpret_cast<const float*>(values);
      const float* means = matrix.means() + first;
      const float* scales = matrix.scales() + first;
      float* to = out + first * rowStride + j * columnStride;
      const int64_t count = std::min<int64_t>(kSpanDepth, matrix.k - first);
      if (isTransposed && count == kSpanDepth) {
#pragma GCC ivdep
        for (int i = 0; i < kSpanDepth; ++i) to[i] = means[i] + scales[i] * from[i];
      } else {
        for (int64_t i = 0; i < count; ++i) to[i * rowStride] = means[i] + scales[i] * from[i];
      }
    }
  }
}

}  // namespace weft
