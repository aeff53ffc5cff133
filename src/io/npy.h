// The header of a .npy array: a Python dictionary that gives type and shape.
#pragma once

#include <string>
#include <string_view>

#include "weft/io.h"

namespace weft::io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// All that goes before the data of `item`, from the magic string to the padding.
std::string npyPreamble(const Item& item);
/// Sets the type and shape of `item` from the dictionary's text.
void parseNpyDictionary(std::string_view text, Item& item);

}  // namespace weft::io
