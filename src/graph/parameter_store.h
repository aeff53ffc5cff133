#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/node.h"

namespace weft::detail {

/// Keeps the parameters of one type in one slab, and their gradients in another of the same layout.
class ParameterStore {
 public:
  ParameterStore(Type type, Ptr<Backend> backend) : type_(type), backend_(std::move(backend)) {}

  void add(const Expr& parameter);
  void erase(const std::string& name);
  void clear();

  /// Lay a slab out anew if the set has changed, keeping what it held.
  void allocateValues();
  void allocateGradients();
  void freeGradients();
  /// Zeroes the gradients of the parameters that have no `adjoint`, or of all.
  void zeroGradients(bool evenReached);
  /// Gives a new parameter no place in the slab.
  void keepOutside(const ir::Node& parameter);
  /// Makes a parameter's value the given memory, or a part of the slab again if that is null.
  void mapValue(ir::Node& parameter, const Tensor& memory);

  Tensor values();
  Tensor gradients();

  std::vector<Expr> list;
  std::map<std::string, Expr> byName;
  /// The same, for the lookups of every step.
  std::unordered_map<std::string, Expr> index;

 private:
  struct Slab {
    MemoryPiece::PtrType memory;
    bool isCurrent = false;
  };

  void layOut(Slab& slab, bool forGradients);
  Tensor wholeOf(const Slab& slab) const;

  Type type_;
  Ptr<Backend> backend_;
  Slab values_;
  Slab gradients_;
  /// The parameters whose value lies outside the slab.
  std::set<std::string> mapped_;
};

}  // namespace weft::detail
