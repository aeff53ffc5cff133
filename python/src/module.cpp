// The extension module weft._native. graph_lock.h says how its graphs are safe among threads.
#include "bindings.h"

NB_MODULE(_native, module) {
  using namespace weft::python;
  nb::set_leak_warnings(false);
  WithoutGil::prepareForExit();
  GraphLock::prepareForForks();

  nb::module_ graph = module.def_submodule("graph");
  nb::module_ operators = module.def_submodule("operators");
  nb::module_ layers = module.def_submodule("layers");
  nb::module_ internal = module.def_submodule("internal");
  bindErrors(graph);
  bindGuards(internal);
  // The package copies the members of that base class in, since it has to be written in Python.
  nb::class_<Handle> expr(graph, "Expr", collectorSlots<Handle>(), nb::is_final(),
                          nb::sig("class Expr(weft._methods.Methods)"),
                          "A node of a Graph. It is computed when its value is needed.");
  bindInitializers(module.def_submodule("initializers"));
  bindGraph(graph);
  bindExpr(expr);
  bindSubscripts(expr, internal);
  bindElementwise(operators, internal, expr);
  bindArithmetic(operators, expr);
  bindProducts(operators, internal, expr);
  bindReductions(operators);
  bindShapes(operators, internal);
  bindSelection(operators);
  bindDerivatives(operators, internal);
  bindNetworkOperators(operators);
  bindImageOperators(operators, layers);
  bindLayers(layers);
  bindOptimizers(module.def_submodule("optimizers"));
  bindToolkit(module.def_submodule("toolkit"));
}
