#pragma once

#include <weft/weft.h>

/// Builds a workload with the ordinary operators, as a user would, and returns its last value.
/// Inputs are fixed parameters, so that they lie ready in memory as the peer's do.
weft::Expr buildModel(const std::string& name, const weft::Ptr<weft::ExpressionGraph>& graph,
                      const std::vector<int>& sizes);
