#pragma once

#include <vector>

#include "weft/expr.h"

namespace weft::nmt {

/// The parameters that a piece of a model asks for, in order. Where that piece is built again and
/// again, as at each step of a decoder, this saves making and looking up their names.
class ParameterTrail {
 public:
  void rewind() { position_ = 0; }

  template <class Find>
  Expr next(const Find& find) {
    if (position_ == parameters_.size()) parameters_.push_back(find());
    return parameters_[position_++];
  }

 private:
  std::vector<Expr> parameters_;
  size_t position_ = 0;
};

}  // namespace weft::nmt
