#pragma once

#include <weft/graph.h>

#include "casters.h"

namespace weft::python {

void bindGraph(nb::module_ module);
void bindPlans(nb::module_& module, nb::class_<ExpressionGraph>& graph);
void bindExpr(nb::class_<Handle>& expr);
/// Also gives `expr` Python's operators.
void bindOperators(nb::module_ module, nb::class_<Handle>& expr);
void bindNetworkOperators(nb::module_ module);
void bindInitializers(nb::module_ module);
void bindLayers(nb::module_ module);
void bindOptimizers(nb::module_ module);
void bindToolkit(nb::module_ module);

}  // namespace weft::python
