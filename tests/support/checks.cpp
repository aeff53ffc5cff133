#include "support/checks.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace weft::test {
namespace {

bool isClose(double got, double want, Tolerance tolerance) {
  if (std::isnan(want)) return std::isnan(got);
  if (std::isinf(want)) return got == want;
  return std::abs(got - want) <= tolerance.atol + tolerance.rtol * std::abs(want);
}

}  // namespace

Tolerance relativeToLargest(const Floats& want, double share) {
  float largest = 1;
  for (const float value : want) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return {share, share * largest};
}

Floats valuesOf(const Tensor& tensor) {
  // Not a weft::Error, so that EXPECT_ERROR cannot mistake it for one.
  if (!tensor) throw std::logic_error("the test read a null tensor");
  Floats values(tensor->size());
  if (tensor->type() == Type::float32) {
    tensor->get(values);
  } else {
    for (size_t i = 0; i < values.size(); ++i) values[i] = tensor->get(i);
  }
  return values;
}

Floats valuesOf(const Expr& node) { return valuesOf(node->val()); }

testing::AssertionResult matches(const Floats& got, const Floats& want, Tolerance tolerance) {
  if (got.size() != want.size()) {
    return testing::AssertionFailure() << got.size() << " elements, not " << want.size();
  }
  constexpr size_t kShown = 4;
  std::string report;
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (isClose(got[i], want[i], tolerance) || ++wrong > kShown) continue;
    report += (testing::Message() << " [" << i << "] is " << got[i] << ", not " << want[i] << ";")
                  .GetString();
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << got.size() << " differ:" << report;
}

testing::AssertionResult matches(const Tensor& got, const Floats& want, Tolerance tolerance) {
  if (!got) return testing::AssertionFailure() << "the tensor is null";
  return matches(valuesOf(got), want, tolerance);
}

testing::AssertionResult matches(const Expr& got, const Floats& want, Tolerance tolerance) {
  if (!got) return testing::AssertionFailure() << "the node is null";
  return matches(got->val(), want, tolerance);
}

testing::AssertionResult mentions(const std::string& text,
                                  const std::vector<std::string>& fragments) {
  for (const std::string& fragment : fragments) {
    if (text.find(fragment) == std::string::npos) {
      return testing::AssertionFailure() << "no '" << fragment << "' in: " << text;
    }
  }
  return testing::AssertionSuccess() << "found in: " << text;
}

testing::AssertionResult throwsError(const std::function<void()>& action,
                                     const std::vector<std::string>& fragments) {
  try {
    action();
  } catch (const Error& error) {
    return mentions(error.what(), fragments);
  } catch (const std::exception& other) {
    return testing::AssertionFailure() << "not a weft::Error: " << other.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::string stderrOf(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(action());
  return testing::internal::GetCapturedStderr();
}

}  // namespace weft::test
