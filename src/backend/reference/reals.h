#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "backend/kernels.h"

namespace weft::kernel::reference {

using Row = std::vector<double>;

/// Reads and writes arrays of float32 or of float64.
class Reals {
 public:
  explicit Reals(Type type) : isWide_(type == Type::float64) {}

  double get(const float* array, int64_t i) const {
    return isWide_ ? reinterpret_cast<const double*>(array)[i] : array[i];
  }
  void put(float* array, int64_t i, double value) const {
    if (isWide_) {
      reinterpret_cast<double*>(array)[i] = value;
    } else {
      array[i] = static_cast<float>(value);
    }
  }
  /// The same for an array that may be of a 16-bit float instead.
  double get(const void* array, Type type, int64_t i) const {
    if (type == Type::float16) return static_cast<const float16*>(array)[i];
    if (type == Type::bfloat16) return static_cast<const bfloat16*>(array)[i];
    return get(static_cast<const float*>(array), i);
  }
  void put(void* array, Type type, int64_t i, double value) const {
    if (type == Type::float16) {
      static_cast<float16*>(array)[i] = static_cast<float>(value);
    } else if (type == Type::bfloat16) {
      static_cast<bfloat16*>(array)[i] = static_cast<float>(value);
    } else {
      put(static_cast<float*>(array), i, value);
    }
  }
  void add(float* array, int64_t i, double value) const { put(array, i, get(array, i) + value); }
  double rounded(double value) const { return isWide_ ? value : static_cast<float>(value); }

  Row getRow(const float* array, int64_t first, int64_t count) const {
    Row row(count);
    for (int64_t i = 0; i < count; ++i) row[i] = get(array, first + i);
    return row;
  }
  void putRow(float* array, int64_t first, const Row& row) const {
    for (const double value : row) put(array, first++, value);
  }

 private:
  bool isWide_;
};

/// Rounded if `type` is a 16-bit float.
inline double narrowed(double value, Type type) {
  if (type == Type::float16) return static_cast<float>(float16(static_cast<float>(value)));
  if (type == Type::bfloat16) return static_cast<float>(bfloat16(static_cast<float>(value)));
  return value;
}

inline double sumOf(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }
inline double meanOf(const Row& row) { return sumOf(row) / static_cast<double>(row.size()); }
inline double dotOf(const Row& a, const Row& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline Row logSoftmaxOf(Row row) {
  if (row.empty()) return row;
  const double highest = *std::ranges::max_element(row);
  double sum = 0;
  for (const double value : row) sum += std::exp(value - highest);
  for (double& value : row) value = value - highest - std::log(sum);
  return row;
}

}  // namespace weft::kernel::reference
