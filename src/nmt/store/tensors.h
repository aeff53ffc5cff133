// Stored tensors under other names and in other layouts. Nothing is read until it is needed.
#pragma once

#include <string>
#include <vector>

#include "weft/io.h"

namespace weft::nmt {

io::Item floatsOf(const io::LazyItem& item);
std::vector<io::Item> floatsOf(const std::vector<io::LazyItem>& items);
bool haveSameValues(const io::LazyItem& a, const io::LazyItem& b);

io::LazyItem renamed(io::LazyItem item, std::string name);
io::LazyItem reshaped(io::LazyItem item, const Shape& shape);
io::LazyItem transposed(const io::LazyItem& matrix);
/// Its first values in that shape, with `filler` for those that it lacks.
io::LazyItem resized(const io::LazyItem& item, const Shape& shape, float filler = 0);

}  // namespace weft::nmt
