// Assertions on arrays of numbers, on errors and on output.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "weft/expr.h"

namespace weft::test {

using Floats = std::vector<float>;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// An element passes if `|got - want| <= atol + rtol * |want|`. Infinities and NaN must match.
struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-6;
};
constexpr Tolerance kExact{0, 0};

/// For sums with cancellation, whose error follows the largest element and not each one.
Tolerance relativeToLargest(const Floats& want, double share);

/// The elements of a tensor, or of a node's value, as floats. Throws if there is no tensor.
Floats valuesOf(const Tensor& tensor);
Floats valuesOf(const Expr& node);

testing::AssertionResult matches(const Floats& got, const Floats& want, Tolerance tolerance = {});
testing::AssertionResult matches(const Tensor& got, const Floats& want, Tolerance tolerance = {});
testing::AssertionResult matches(const Expr& got, const Floats& want, Tolerance tolerance = {});

/// Whether `text` holds every fragment.
testing::AssertionResult mentions(const std::string& text,
                                  const std::vector<std::string>& fragments);
/// Whether `action` throws a weft::Error whose message holds every fragment.
testing::AssertionResult throwsError(const std::function<void()>& action,
                                     const std::vector<std::string>& fragments);

std::string stderrOf(const std::function<void()>& action);

}  // namespace weft::test

/// EXPECT_VALUES(node, tensor or floats, {1, 2, 3}[, tolerance])
#define EXPECT_VALUES(...) EXPECT_TRUE(::weft::test::matches(__VA_ARGS__))
/// EXPECT_ERROR(expression[, "part of the message", ...])
#define EXPECT_ERROR(expression, ...) \
  EXPECT_TRUE(::weft::test::throwsError([&] { (void)(expression); }, {__VA_ARGS__}))
