// The header of a .npy array: a Python dictionary that gives type and shape.
#pragma once

#include <functional>
#include <string>

#include "weft/io.h"

namespace weft::io {

/// All that goes before the data of `item`, from the magic string to the padding.
std::string npyPreamble(const Item& item);
/// Sets the type and shape of `item` from that same part, which `take` reads piece by piece.
void readNpyPreamble(const std::function<void(void* to, size_t bytes)>& take, Item& item);

}  // namespace weft::io
