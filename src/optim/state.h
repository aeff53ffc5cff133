#pragma once

#include <array>
#include <string>
#include <vector>

#include "sharding.h"
#include "weft/functional.h"
#include "weft/optim/optimizer.h"

namespace weft::optim {

// The names in Marian's optimizer file.
constexpr const char* kAverage = "exp_smoothing";
constexpr const char* kFirstMoment = "adam_mt";
constexpr const char* kSecondMoment = "adam_vt";
constexpr const char* kSquares = "adagrad_gt";
constexpr const char* kVelocity = "sgd_velocity";

/// The elements that a parameter takes up in its graph's flat tensor.
inline size_t paddedSize(const Shape& shape, Type type) {
  constexpr size_t kAlignment = 256;
  return (requiredBytes(shape, type) + kAlignment - 1) / kAlignment * kAlignment / sizeOf(type);
}

/// The slabs of half-precision parameters are float32.
inline Type memoryType(Type parameters) {
  return parameters == Type::float64 ? parameters : Type::float32;
}

struct Optimizer::State {
  /// One value per element of this worker's part of the flat parameters.
  struct Slab {
    std::string name;
    Tensor tensor;
  };
  /// Neighbouring parameters that are treated alike. Without a group they stay as they are.
  struct Run {
    size_t first, count;
    const ParameterGroup* group;
  };

  Parameters& parameters() const { return *graph->params(graph->getDefaultElementType()); }
  /// The flat parameters, once there are slabs to match them.
  Tensor values();
  void allocate(const Tensor& flat);
  void assignGroups();
  /// Within this worker's part.
  std::vector<Run> runs() const;
  /// With the other workers' parts. In a team that takes the gradients' place.
  Tensor whole(const Slab& slab) const;

  /// In an update `_1` is the parameters, `_2` the gradient, `_3` its factor, and the slabs follow.
  functional::Placeholder placeholder(const char* name) const;
  std::vector<functional::Assignment> descend(functional::Formula g, float rate, float decay) const;
  functional::Assignment smooth() const;
  void measure(const Tensor& gradient, const std::vector<Run>& runs, float scale) const;
  std::array<double, 2> nextDenominators() const;

  Ptr<ExpressionGraph> graph;
  OptimizerOptions options;
  const ParameterGroup ordinary;
  /// For each parameter.
  std::vector<const ParameterGroup*> groups;
  UPtr<Sharding> sharding;
  Ptr<TensorAllocator> memory;
  std::vector<Slab> slabs;
  /// Of the gradient. They stay on the device, so that a GPU need not be waited for.
  Tensor norm, isFinite, gradientFactor;
  size_t elements = 0;
  /// Adam's corrections for moments that start at zero.
  std::array<double, 2> denominators{};
  uint64_t steps = 0;
  uint64_t skipped = 0;
};

}  // namespace weft::optim
