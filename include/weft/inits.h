// Initializers: what fills a parameter or a constant in the first forward() that reaches it.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "weft/io.h"
#include "weft/tensor.h"

namespace weft::inits {

/// What each run of a captured step does for a constant.
enum class Replay {
  /// Nothing: the initializer always gives the same values.
  keepsValues,
  /// It repeats the initializer's kernels, with fresh random numbers.
  repeatsKernels,
  /// It calls the initializer.
  appliesAgain,
};

class NodeInitializer {
 public:
  virtual ~NodeInitializer() = default;
  virtual void apply(Tensor tensor) = 0;
  /// Called when a node is built; throws if this initializer cannot fill that shape.
  virtual void check(const Shape& /*shape*/) const {}
  /// True promises that `apply` touches no other tensor, so earlier nodes need not have run.
  virtual bool isSelfContained() const { return false; }
  /// True asks for a constant outside the workspace, in pages that cost nothing until written.
  virtual bool wantsFreshPages() const { return false; }
  virtual Replay replay() const { return Replay::appliesAgain; }
};

/// Room that may stay mostly unused: its values are unspecified, and cost memory once written.
Ptr<NodeInitializer> reserved();
Ptr<NodeInitializer> zeros();
Ptr<NodeInitializer> ones();
Ptr<NodeInitializer> fromValue(double value);
/// `value` on the diagonal of a square matrix.
Ptr<NodeInitializer> eye(double value = 1);

/// `count` row-major elements of type `type`; the initializer shares their ownership.
Ptr<NodeInitializer> fromElements(Ptr<const void> elements, size_t count, Type type);

template <class T>
Ptr<NodeInitializer> fromVector(std::vector<T> values) {
  const auto owner = New<const std::vector<T>>(std::move(values));
  return fromElements(Ptr<const void>(owner, owner->data()), owner->size(), typeId<T>());
}

/// `begin`, `begin + step`, ... below `end`.
template <class T>
Ptr<NodeInitializer> range(T begin, T end, T step = static_cast<T>(1)) {
  using Wide = long double;
  const Wide count = std::ceil((Wide(end) - Wide(begin)) / Wide(step));
  if (std::isnan(count) || count < 0 || count > INT_MAX)
    throwError("range: {} to {} by {}", +begin, +end, +step);
  std::vector<T> values;
  for (Wide i = 0; i < count; ++i) {
    const T value = static_cast<T>(Wide(begin) + i * Wide(step));
    if (value != end) values.push_back(value);  // rounding can land the last step on `end`
  }
  return fromVector(std::move(values));
}

/// Uniform on `[a, b)`.
Ptr<NodeInitializer> uniform(float a = 0, float b = 1);
Ptr<NodeInitializer> normal(float mean = 0, float stddev = 1);
/// Variance `scale^2 / f`: `f` is the number of rows with only `fanIn`, of columns with only
/// `fanOut`, and otherwise their mean.
Ptr<NodeInitializer> glorotUniform(bool fanIn = false, bool fanOut = false, float scale = 1);
Ptr<NodeInitializer> glorotNormal(bool fanIn = false, bool fanOut = false, float scale = 1);
/// `scale + shift` with probability `p`, else `shift`.
Ptr<NodeInitializer> bernoulli(float p, float scale = 1, float shift = 0);
/// 0 with probability `p`, else `1 / (1 - p)`.
Ptr<NodeInitializer> dropout(float p);
Ptr<NodeInitializer> gumbel(float eps = 1e-5f);

/// Row `j` encodes position `start + j`: sines in its first half, cosines in its second.
Ptr<NodeInitializer> sinusoidalPositionEmbeddings(int start);
/// 1e-6 everywhere but at the listed flat positions.
Ptr<NodeInitializer> fromSparseVector(
    const std::pair<std::vector<size_t>, std::vector<float>>& entries);
/// A copy of `source` as it is when the initializer runs.
Ptr<NodeInitializer> fromTensor(Tensor source);
Ptr<NodeInitializer> fromItem(const io::Item& item);
/// A text file: `count dimEmb`, then lines `id v1 ... vE`. Absent rows are Gaussian.
Ptr<NodeInitializer> fromWord2vec(const std::string& file, int dimVoc, int dimEmb,
                                  bool normalize = false);
Ptr<NodeInitializer> fromLambda(std::function<void(Tensor)> fill);
/// `fill` writes a tensor of type `via`, which is then converted.
Ptr<NodeInitializer> fromLambda(std::function<void(Tensor)> fill, Type via);
/// Leaves the contents unspecified.
Ptr<NodeInitializer> dummy();

}  // namespace weft::inits
