// weft's own way to store a model in 8 bits. Each matrix is int8, and has a float32 tensor
// NAME:scales with a factor for each run of 64 values in a row.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/io.h"

namespace weft::nmt {

/// The items as a file holds them in that type. For int8 that is the form above, in which vectors
/// and the smallest matrices stay float32. Any other type goes to those that `isConverted` picks,
/// or to all.
std::vector<io::Item> storedAs(Type type, const std::vector<io::LazyItem>& items,
                               bool (*isConverted)(std::string_view name) = nullptr);
/// Has each such pair read as one float32 matrix. False if there is none.
bool expandCompact(std::vector<io::LazyItem>& items, const std::string& origin);

}  // namespace weft::nmt
