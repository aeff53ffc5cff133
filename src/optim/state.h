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

/// The buffers of half-precision parameters are float32.
inline Type memoryType(Type parameters) {
  return parameters == Type::float64 ? parameters : Type::float32;
}

struct Optimizer::State {
  /// One value per element of this worker's part of the flat parameters.
  struct Buffer {
    std::string name;
    Tensor tensor;
  };
  Parameters& parameters() const { return *graph->params(graph->getDefaultElementType()); }
  /// Makes sure that each parameter that is updated, or is `wanted`, has its part of the buffers.
  void prepare(const std::function<bool(const Member&)>& wanted = &Member::isUpdated);
  bool omits(const Expr& parameter) const { return options.omitsFrozen && !parameter->trainable(); }
  void findMembers();
  void growBuffers(const std::function<bool(const Member&)>& wanted);
  void allocateBuffers();
  /// From the values that the parameters have now.
  void startAverages() const;
  /// Gives the gradients memory, and in a team the places that all workers have them in.
  void prepareGradients();
  /// With the other workers' parts. It may point into the buffer.
  io::Item whole(const Buffer& buffer) const;
  /// Fills this worker's share of a member's part of the buffer from the member's `elements`.
  void setPart(const Buffer& buffer, const Member& member, const char* elements) const;
  /// Of this worker's buffer.
  Tensor partOf(const Buffer& buffer, Range range) const;
  void markWritten(bool onlyStepping) const;

  /// In an update `_1` is the parameters, `_2` the gradient, `_3` its factor, and the buffers
  /// follow.
  functional::Placeholder placeholder(const char* name) const;
  std::vector<functional::Assignment> descend(functional::Formula g, double rate,
                                              const Member& member) const;
  functional::Assignment smooth() const;
  /// Decides which members step.
  void findReached();
  void measure(double scale) const;
  std::array<double, 2> nextDenominators(const Member& member) const;

  Ptr<ExpressionGraph> graph;
  OptimizerOptions options;
  const ParameterGroup ordinary;
  FlatParameters flat;
  UPtr<Sharding> sharding;
  Ptr<TensorAllocator> memory;
  std::vector<Buffer> buffers;
  /// Of the gradient. They stay on the device, so that a GPU need not be waited for.
  Tensor norm, isFinite, gradientFactor;
  /// The sum of squares of each parameter's gradient.
  Tensor squares;
  uint64_t steps = 0;
  uint64_t skipped = 0;
};

}  // namespace weft::optim
