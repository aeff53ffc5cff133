#pragma once

#include "weft/io.h"

namespace weft::io {

/// Writes a .bin in the dialect of Firefox's engine, whole or not at all. Its `intgemm8` items get
/// that engine's type, and so do the floats with `Wemb` in their name, which are not transposed.
void saveFirefoxItems(const std::string& file, std::vector<Item> items);

}  // namespace weft::io
