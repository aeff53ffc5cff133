// How the layers find their parameters.
#pragma once

#include <cmath>
#include <string>

#include "weft/operators.h"

namespace weft::nn {

/// The graph of a layer's input; an Error that names the layer if there is none.
inline Ptr<ExpressionGraph> graphOf(const std::string& layer, const Expr& x) {
  Ptr<ExpressionGraph> graph = x ? x->graph() : nullptr;
  if (!graph) throwError("layer '{}': its input is null, or its graph is gone", layer);
  return graph;
}

inline Expr widenedIfFrozen(const Expr& parameter, Type type) {
  const Type own = parameter->value_type();
  const bool widens =
      !parameter->trainable() && isFloat(own) && isFloat(type) && sizeOf(own) < sizeOf(type);
  return widens ? cast(parameter, type) : parameter;
}

/// The parameter `LAYER.ROLE` in the graph of `x`.
inline Expr parameterOf(const std::string& layer, const std::string& role, const Expr& x,
                        const Shape& shape, const Ptr<inits::NodeInitializer>& init,
                        bool fixed = false) {
  const Ptr<ExpressionGraph> graph = graphOf(layer, x);
  const std::string name = layer + '.' + role;
  return fixed ? graph->param(name, shape, init, true)
               : widenedIfFrozen(graph->ensureParam(name, shape, init), x->value_type());
}

inline Ptr<inits::NodeInitializer> uniformForFanIn(int64_t inputs) {
  const float bound = inputs > 0 ? 1 / std::sqrt(static_cast<float>(inputs)) : 0;
  return inits::uniform(-bound, bound);
}

}  // namespace weft::nn
