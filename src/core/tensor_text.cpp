#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "core/convert.h"
#include "core/memory_space.h"
#include "core/shapes.h"
#include "weft/tensor.h"

namespace weft {
namespace {

struct ValuePrinter {
  const TensorBase& tensor;
  int edge;
  int width;
  std::ostream& out;

  void print(int axis, size_t first) const {
    const Shape& shape = tensor.shape();
    if (axis == rankOf(shape)) {
      out << std::setw(width) << tensor.get<double>(first);
      return;
    }
    const bool isRow = axis + 1 == rankOf(shape);
    const std::string separator = isRow ? " " : "\n" + std::string(axis + 1, ' ');
    const auto stride = static_cast<size_t>(extentProduct(shape, axis + 1, rankOf(shape)));
    out << '[';
    for (int i = 0; i < shape[axis]; ++i) {
      if (i > 0) out << separator;
      if (i == edge && i < shape[axis] - edge) {
        out << "...";
        i = shape[axis] - edge - 1;
      } else {
        print(axis + 1, first + i * stride);
      }
    }
    out << ']';
  }
};

}  // namespace

std::string TensorBase::debug(int precision, int dispCols) const {
  std::ostringstream out;
  out << shape_ << " type=" << type_ << " device=" << getDeviceId() << '\n';
  if (!isPlain(type_)) return out.str();

  const size_t bytes = requiredBytes(shape_, type_);
  HostView view(MemorySpace::of(*this), checkedData(), bytes);
  const Tensor values = New(MemoryPiece::New(view.data<uint8_t>(), bytes), shape_, type_, nullptr);
  double lowest = INFINITY;
  double highest = -INFINITY;
  double squares = 0;
  for (size_t i = 0; i < size(); ++i) {
    const auto value = values->get<double>(i);
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    squares += value * value;
  }
  out << std::fixed << std::setprecision(precision) << "min: " << lowest << " max: " << highest
      << " l2-norm: " << std::sqrt(squares) << '\n';

  const int decimals = isFloat(type_) ? precision : 0;
  out << std::setprecision(decimals);
  ValuePrinter{*values, std::max(dispCols, 0), decimals + 4, out}.print(0, 0);
  out << '\n';
  return out.str();
}

}  // namespace weft
