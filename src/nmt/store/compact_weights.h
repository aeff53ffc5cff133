// weft's own way to store a model in 8 bits. Each matrix is int8, and has a float32 tensor
// NAME:scales with a factor for each run of 64 values in a row.
#pragma once

#include <string>
#include <vector>

#include "weft/io.h"

namespace weft::nmt {

/// Vectors and the smallest matrices stay float32.
std::vector<io::Item> compacted(const std::vector<io::LazyItem>& items);
/// Has each such pair read as one float32 matrix. False if there is none.
bool expandCompact(std::vector<io::LazyItem>& items, const std::string& origin);

}  // namespace weft::nmt
