#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace weft::kernel::reference {

using Row = std::vector<double>;

inline Row loadRow(const float* matrix, int64_t row, int64_t columns) {
  return {matrix + row * columns, matrix + (row + 1) * columns};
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
