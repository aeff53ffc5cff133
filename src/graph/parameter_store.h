#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/parameter_memory.h"
#include "ir/node.h"

namespace weft::detail {

/// The parameters of one type, with the memory of their values and gradients.
///
/// Those that get memory together share a block, in name order, and stay there when more are made.
/// Only a call for all as one tensor moves them. A frozen one gets no gradient unless it is asked.
class ParameterStore {
 public:
  ParameterStore(Type type, Ptr<Backend> backend, Ptr<ParameterWrites> writes)
      : type_(type), backend_(std::move(backend)), writes_(std::move(writes)) {}

  void add(const Expr& parameter);
  void erase(const std::string& name);
  void clear();
  /// In name order.
  const std::vector<Expr>& list();

  /// Gives memory to those that wait for their initializer, and returns them.
  const std::vector<Expr>& allocateNew();
  /// Gives each of these, if it is new, narrow or mapped, memory of the store's own.
  void allocateValues(std::vector<ir::Node*> parameters);
  /// Makes the parameter's value that memory, which is someone else's.
  void mapValue(ir::Node& parameter, const MemoryPiece::PtrType& memory);

  /// For the trainable ones.
  void allocateGradients();
  /// For any one that existed at the last such call.
  void allocateGradientIfDue(ir::Node& parameter);
  void freeGradients();
  /// Before a backward pass that starts from zero, and after it has been built.
  void forgetReached();
  void zeroUnreachedGradients();

  Tensor values();
  Tensor gradients();

  std::map<std::string, Expr> byName;
  /// The same, for the lookups of every step.
  std::unordered_map<std::string, Expr> index;

 private:
  enum Side { kValues, kGradients };
  struct Flat {
    IPtr<FlatMemory> memory;
    /// Whether it still has all the parameters.
    bool isWhole = false;
  };

  void place(std::vector<ir::Node*> parameters, Side side);
  Tensor flat(Side side);

  Type type_;
  Ptr<Backend> backend_;
  Ptr<ParameterWrites> writes_;
  std::vector<Expr> list_;
  bool isListSorted_ = true;
  std::vector<Expr> uninitialized_;
  Flat flats_[2];
  /// The parameters with a lower `serial` have a gradient, in memory or not.
  uint64_t gradientsBelow_ = 0;
};

/// Null for a parameter that is new, narrow or shared.
ParameterMemory* memoryOf(const ir::Node& parameter);

}  // namespace weft::detail
