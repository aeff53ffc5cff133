// The header of a .npy array: a Python dictionary that gives type and shape.
#pragma once

#include <functional>
#include <string>

#include "weft/io.h"

namespace weft::io {

/// All that goes before the data of `item`, from the magic string to the padding.
std::string npyPreamble(const Item& item);
/// How an array's data differs from an Item's.
struct NpyOrder {
  bool isFortran = false;
  bool isBigEndian = false;
};

/// Sets the type and shape of `item` from that same part, which `take` reads piece by piece.
NpyOrder readNpyPreamble(const std::function<void(void* to, size_t bytes)>& take, Item& item);

/// Makes the data row-major and little-endian.
void putInOrder(Item& item, NpyOrder order);

}  // namespace weft::io
