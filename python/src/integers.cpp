#include "integers.h"

#include <weft/operators.h>

#include <numeric>

#include "errors.h"

namespace weft::python {
namespace {

using Numbers = std::vector<Wide>;

/// Too large for any type. Products stop there, so that a later factor of 0 still gives 0.
constexpr Wide kTooLarge = Wide{1} << 100;

template <class Visitor>
void visitIntegerType(Type type, const Visitor& visit) {
  const auto among = [&]<class... T>() {
    return ((matchType<T>(type) && (visit(T{}), true)) || ...);
  };
  if (!among.template
       operator()<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>())
    throwError("{} is no integer type", type);
}

std::string textOf(Wide number) {
  if (number < INT64_MIN || number > UINT64_MAX) return "a result beyond 64 bits";
  return number < 0 ? std::to_string(static_cast<int64_t>(number))
                    : std::to_string(static_cast<uint64_t>(number));
}

Numbers numbersIn(const Expr& node) {
  Numbers numbers;
  visitIntegerType(node->value_type(), [&]<class T>(T) {
    std::vector<T> elements;
    node->val()->get(elements);
    numbers.assign(elements.begin(), elements.end());
  });
  return numbers;
}

void store(const char* name, const Numbers& numbers, const Expr& node) {
  visitIntegerType(node->value_type(), [&]<class T>(T) {
    std::vector<T> elements(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      elements[i] = static_cast<T>(numbers[i]);
      if (elements[i] != numbers[i])
        fail(Mistake::value, "{}: {} does not fit {}", name, textOf(numbers[i]), typeId<T>());
    }
    node->val()->set(elements);
  });
}

/// `compute` turns the numbers of the inputs into those of the result.
Expr integerNode(const char* name, const std::vector<Expr>& inputs, const Shape& shape, Type type,
                 std::function<Numbers(std::vector<Numbers>&)> compute) {
  return lambda(inputs, shape, type,
                [name, compute = std::move(compute)](const Expr& out, const std::vector<Expr>& in) {
                  std::vector<Numbers> operands;
                  std::ranges::transform(in, std::back_inserter(operands), numbersIn);
                  store(name, compute(operands), out);
                });
}

template <class Function>
Expr eachInteger(const char* name, const Expr& a, Type type, Function function) {
  return integerNode(name, {a}, a->shape(), type, [function](std::vector<Numbers>& in) {
    for (Wide& number : in[0]) number = function(number);
    return std::move(in[0]);
  });
}

Wide divisor(Wide number) {
  if (number == 0) fail(Mistake::value, "an integer is divided by 0");
  return number;
}

int shiftOf(Wide bits) {
  if (bits < 0) fail(Mistake::value, "an integer is shifted by {} bits", textOf(bits));
  return static_cast<int>(std::min<Wide>(bits, 64));
}

}  // namespace

Wide exact::add(Wide a, Wide b) { return a + b; }
Wide exact::subtract(Wide a, Wide b) { return a - b; }
Wide exact::maximum(Wide a, Wide b) { return std::max(a, b); }
Wide exact::minimum(Wide a, Wide b) { return std::min(a, b); }
Wide exact::fmod(Wide a, Wide b) { return a % divisor(b); }
Wide exact::floorDivide(Wide a, Wide b) { return (a - remainder(a, b)) / b; }
Wide exact::shiftLeft(Wide a, Wide b) { return multiply(a, Wide{1} << shiftOf(b)); }
Wide exact::shiftRight(Wide a, Wide b) { return a >> shiftOf(b); }

Wide exact::multiply(Wide a, Wide b) {
  Wide product = 0;
  const bool overflows = __builtin_mul_overflow(a, b, &product);
  return overflows || product > kTooLarge || product < -kTooLarge ? kTooLarge : product;
}

Wide exact::remainder(Wide a, Wide b) {
  const Wide rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Wide exact::power(Wide a, Wide b) {
  if (b < 0)
    fail(Mistake::value, "pow: the integer {} has no power {}; make it a float with astype",
         textOf(a), textOf(b));
  Wide result = 1;
  for (; b > 0; b >>= 1, a = multiply(a, a)) {
    if ((b & 1) != 0) result = multiply(result, a);
  }
  return result;
}

Expr mappedIntegers(const char* name, IntegerFunction function, Expr a, Expr b, Type type) {
  const Shape shape = Shape::broadcast({a, b});
  for (Expr* operand : {&a, &b}) {
    if ((*operand)->shape().elements<int64_t>() != 1) *operand = broadcast_to(*operand, shape);
  }
  const auto count = shape.elements<size_t>();
  return integerNode(name, {a, b}, shape, type, [function, count](std::vector<Numbers>& in) {
    const size_t stepOfA = in[0].size() > 1 ? 1 : 0, stepOfB = in[1].size() > 1 ? 1 : 0;
    Numbers results(count);
    for (size_t i = 0; i < count; ++i)
      results[i] = function(in[0][i * stepOfA], in[1][i * stepOfB]);
    return results;
  });
}

Expr foldedIntegers(const char* name, IntegerFunction function, Wide start, const Expr& rows,
                    Type type) {
  const int count = rows->shape()[0];
  const int64_t width = rows->shape()[1];
  return integerNode(name, {rows}, {count}, type, [=](std::vector<Numbers>& in) {
    Numbers results(count, start);
    auto row = in[0].begin();
    for (int i = 0; i < count && width > 0; ++i, row += width)
      results[i] = std::accumulate(row + 1, row + width, *row, function);
    return results;
  });
}

Expr scannedIntegers(const char* name, IntegerFunction function, Wide start, const Expr& a,
                     int axis, bool reverse, bool exclusive, Type type) {
  const size_t extent = a->shape()[axis], stride = a->shape().stride(axis);
  return integerNode(name, {a}, a->shape(), type, [=](std::vector<Numbers>& in) {
    Numbers& numbers = in[0];
    for (size_t line = 0; extent > 0 && line < numbers.size() / extent; ++line) {
      const size_t first = line / stride * stride * extent + line % stride;
      Wide total = start;
      for (size_t i = 0; i < extent; ++i) {
        Wide& element = numbers[first + (reverse ? extent - 1 - i : i) * stride];
        const Wide before = std::exchange(total, function(total, element));
        element = exclusive ? before : total;
      }
    }
    return std::move(numbers);
  });
}

Expr meanOfIntegers(const Expr& rows, Type type) {
  const auto average = [](const Expr& out, const std::vector<Expr>& in) {
    const Numbers numbers = numbersIn(in[0]);
    const int64_t width = in[0]->shape()[1];
    std::vector<double> means(out->val()->size());
    auto row = numbers.begin();
    for (double& mean : means) {
      const auto total = static_cast<long double>(std::accumulate(row, row + width, Wide{0}));
      mean = static_cast<double>(total / width);
      row += width;
    }
    out->val()->set(means);
  };
  return cast(lambda({rows}, {rows->shape()[0]}, Type::float64, average), type);
}

Expr productOfIntegers(const Expr& a, const Expr& b, Type type) {
  Shape shape = a->shape();
  shape.back() = b->shape().back();
  const size_t rows = shape[-2], inner = a->shape().back(), columns = shape.back();
  const auto count = shape.elements<size_t>();
  return integerNode("matmul", {a, b}, shape, type, [=](std::vector<Numbers>& in) {
    Numbers results(count);
    for (size_t row = 0; row * columns < count; ++row) {
      for (size_t k = 0; k < inner; ++k) {
        const Wide* right = &in[1][(row / rows * inner + k) * columns];
        for (size_t column = 0; column < columns; ++column) {
          Wide term = 0;
          Wide& total = results[row * columns + column];
          if (__builtin_mul_overflow(in[0][row * inner + k], right[column], &term) ||
              __builtin_add_overflow(total, term, &total))
            fail(Mistake::value, "matmul: {} does not fit {}", textOf(kTooLarge), type);
        }
      }
    }
    return results;
  });
}

Expr narrowedIntegers(const Expr& a, Type type) {
  return eachInteger("astype", a, type, std::identity());
}

Expr signedIndices(const Expr& indices) {
  return eachInteger("indices", indices, Type::int64,
                     [](Wide index) -> Wide { return static_cast<int32_t>(index); });
}

Expr wrappedIndices(const Expr& integers) {
  return eachInteger("indices", integers, Type::uint32, [](Wide index) -> Wide {
    if (index < INT32_MIN || index > INT32_MAX)
      fail(Mistake::index, "index {} does not fit 32 bits", textOf(index));
    return static_cast<uint32_t>(index);
  });
}

Wide positionOn(Wide index, int axis, int extent) {
  if (index < -extent || index >= extent)
    fail(Mistake::index, "index {} is outside axis {}, of extent {}", textOf(index), axis, extent);
  return index < 0 ? index + extent : index;
}

Expr positionsOn(const Expr& integers, int axis, int extent) {
  return eachInteger("indices", integers, Type::uint32,
                     [axis, extent](Wide index) { return positionOn(index, axis, extent); });
}

}  // namespace weft::python
