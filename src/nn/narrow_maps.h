#pragma once

#include "weft/graph.h"
#include "weft/operators.h"

namespace weft::nn {

/// `map` of `x` in the type `narrow`, as a `result`. In inference the map's own result is not
/// rounded: its products get the widened `x`, and read what that was widened from.
template <class Map>
Expr mapThrough(Type narrow, const Expr& x, Type result, const Map& map) {
  const Expr input = cast(x, narrow);
  return cast(map(x->graph()->isInference() ? cast(input, Type::float32) : input), result);
}

}  // namespace weft::nn
