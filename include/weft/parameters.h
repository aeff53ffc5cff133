#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/expr.h"

namespace weft {

namespace detail {
class ParameterStore;
}

/// A graph's parameters of one element type. Iterates in name order.
class Parameters {
 public:
  explicit Parameters(Ptr<detail::ParameterStore> store) : store_(std::move(store)) {}
  virtual ~Parameters() = default;

  std::vector<Expr>::const_iterator begin() const;
  std::vector<Expr>::const_iterator end() const;
  size_t size() const;
  /// Null if there is no parameter of that full name.
  Expr get(const std::string& name) const;
  std::map<std::string, Expr>& getMap();

  /// One `{1, N}` tensor over all values, or all gradients: name order, each parameter on a
  /// 256-byte boundary, padding zero. If parameters have been made at several times, the call moves
  /// them together. Tensors and views follow, but pointers from `data()` do not, and the result of
  /// an earlier call is an Error to use.
  Tensor vals();
  Tensor grads();

  /// Give the values, or the trainable parameters' gradients, memory.
  void allocateForward();
  void allocateBackward();
  /// Frees the gradients until they are next needed.
  void freeBackward();
  /// Zeroes all gradients.
  void set_zero_adjoint();
  /// Forgets every parameter.
  void clear();

 private:
  Ptr<detail::ParameterStore> store_;
};

/// The parameters of a mapped model, for which `vals()` and `grads()` are Errors.
class MappedParameters : public Parameters {
 public:
  using Parameters::Parameters;
};

}  // namespace weft
