#pragma once

#include "value.h"

namespace weft::python {

// `internal` gets what only the package's own Python functions call.

void bindGuards(nb::module_& internal);
void bindGraph(nb::module_& module);
void bindPlans(nb::module_& module, nb::class_<Graph>& graph);
void bindExpr(nb::class_<Handle>& expr);
void bindSubscripts(nb::class_<Handle>& expr, nb::module_& internal);
/// These three also give `expr` Python's operators.
void bindElementwise(nb::module_& module, nb::module_& internal, nb::class_<Handle>& expr);
void bindArithmetic(nb::module_& module, nb::class_<Handle>& expr);
void bindProducts(nb::module_& module, nb::module_& internal, nb::class_<Handle>& expr);
void bindReductions(nb::module_& module);
void bindShapes(nb::module_& module, nb::module_& internal);
void bindSelection(nb::module_& module);
void bindDerivatives(nb::module_& module, nb::module_& internal);
void bindNetworkOperators(nb::module_& module);
void bindImageOperators(nb::module_& module, nb::module_& layers);
void bindInitializers(nb::module_ module);
void bindLayers(nb::module_& module);
void bindOptimizers(nb::module_ module);
void bindToolkit(nb::module_ module);

/// Binds `a @ b` or the like as `__NAME__`, and as `__rNAME__` if it has a reflected form.
void bindPythonOperator(nb::class_<Handle>& expr, const std::string& name, const char* symbol,
                        bool hasReflection,
                        const std::function<Value(const Operand&, const Operand&)>& function);

/// A layer's class, which takes the input's floats.
template <class Layer>
nb::class_<Layer> bindLayer(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Layer>(module, name, doc)
      .def(
          "__call__",
          [](const Layer& self, const Value& x) {
            x.graph.requireNotDifferentiating();
            return Value{x.graph, self(x.floats())};
          },
          "x"_a);
}

}  // namespace weft::python
