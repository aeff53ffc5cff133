// One call of an operator, as a line of the conformance file describes it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft::test {

struct Call {
  /// The operands, in the signature's order.
  std::vector<Expr> x;
  /// The other arguments. A single number or flag is a list of one.
  std::map<std::string, std::vector<double>> arguments;

  /// The second half of a result that is a pair.
  Expr indices;
  /// How often a `callback` saw a node with its value.
  int callbacks = 0;

  bool has(const std::string& name) const { return arguments.contains(name); }
  float number(const std::string& name) const {
    return static_cast<float>(arguments.at(name).at(0));
  }
  int integer(const std::string& name) const { return static_cast<int>(arguments.at(name).at(0)); }
  bool flag(const std::string& name) const { return integer(name) != 0; }
  template <class T = int>
  std::vector<T> list(const std::string& name) const {
    return {arguments.at(name).begin(), arguments.at(name).end()};
  }
};

/// Builds the operator of that name. Absent arguments are left to their defaults.
Expr buildOperator(const std::string& name, Call& call);

}  // namespace weft::test
