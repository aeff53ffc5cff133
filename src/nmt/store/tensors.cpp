#include "store/tensors.h"

#include <algorithm>

#include "weft/quantized_items.h"

namespace weft::nmt {

io::Item floatsOf(const io::LazyItem& item) {
  io::Item floats = item.read();
  floats.name = item.name;
  floats.convert(Type::float32);
  return floats;
}

std::vector<io::Item> floatsOf(const std::vector<io::LazyItem>& items) {
  std::vector<io::Item> all;
  all.reserve(items.size());
  for (const io::LazyItem& item : items) all.push_back(floatsOf(item));
  return all;
}

bool haveSameValues(const io::LazyItem& a, const io::LazyItem& b) {
  if (&a == &b) return true;
  if (a.shape != b.shape) return false;
  const io::Item first = a.type == b.type ? a.read() : floatsOf(a);
  const io::Item second = a.type == b.type ? b.read() : floatsOf(b);
  return std::equal(first.data(), first.data() + first.size(), second.data());
}

io::LazyItem renamed(io::LazyItem item, std::string name) {
  item.name = std::move(name);
  return item;
}

io::LazyItem reshaped(io::LazyItem item, const Shape& shape) {
  item.shape = shape;
  item.read = [shape, read = std::move(item.read)] {
    io::Item result = read();
    result.shape = shape;
    return result;
  };
  return item;
}

io::LazyItem transposed(const io::LazyItem& matrix) {
  if (matrix.shape.size() != 2) throwError("{} is not a matrix", matrix.name);
  const Shape shape{matrix.shape[1], matrix.shape[0]};
  if (const auto* quantized = matrix.read.target<io::QuantizedReader>()) {
    io::QuantizedReader reader = *quantized;
    reader.isTransposed = !reader.isTransposed;
    return {matrix.name, shape, matrix.type, reader};
  }
  return {matrix.name, shape, matrix.type, [matrix, shape] {
            const io::Item source = floatsOf(matrix);
            io::Item result{matrix.name, shape, Type::float32, std::vector<char>(source.size())};
            const auto* from = reinterpret_cast<const float*>(source.data());
            auto* to = reinterpret_cast<float*>(result.bytes.data());
            const size_t rows = shape[1];
            const size_t columns = shape[0];
            constexpr size_t kStrip = 16;  // a cache line of the result
            for (size_t top = 0; top < rows; top += kStrip) {
              for (size_t j = 0; j < columns; ++j) {
                for (size_t i = top; i < std::min(top + kStrip, rows); ++i)
                  to[j * rows + i] = from[i * columns + j];
              }
            }
            return result;
          }};
}

io::LazyItem resized(const io::LazyItem& item, const Shape& shape, float filler) {
  return {item.name, shape, item.type, [=] {
            const io::Item source = floatsOf(item);
            const auto* first = reinterpret_cast<const float*>(source.data());
            std::vector<float> values(first, first + source.shape.elements<size_t>());
            values.resize(shape.elements<size_t>(), filler);
            io::Item result = io::fromVector(values, item.name);
            result.shape = shape;
            return result;
          }};
}

}  // namespace weft::nmt
