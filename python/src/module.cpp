// The extension module weft._native. Graphs hold the GIL while they work, and no Python code runs
// in the middle of a call, which is what makes their unsynchronized handles safe.
#include "bindings.h"

NB_MODULE(_native, module) {
  using namespace weft::python;
  nb::set_leak_warnings(false);
  nb::module_ graph = module.def_submodule("graph");

  const nb::handle error = PyErr_NewExceptionWithDoc("weft._native.graph.Error",
                                                     "What weft raises on any misuse or bad input.",
                                                     PyExc_RuntimeError, nullptr);
  graph.attr("Error") = error;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const weft::Error& cause) {
          // A message may quote bytes of a file.
          PyErr_Format(static_cast<PyObject*>(type), "%s", cause.what());
        }
      },
      error.ptr());

  nb::class_<Handle> expr(graph, "Expr",
                          "A node of a Graph. It is computed when its value is needed.");
  bindInitializers(module.def_submodule("initializers"));
  bindGraph(graph);
  bindExpr(expr);
  const nb::module_ operators = module.def_submodule("operators");
  bindOperators(operators, expr);
  bindNetworkOperators(operators);
  bindLayers(module.def_submodule("layers"));
  bindOptimizers(module.def_submodule("optimizers"));
  bindToolkit(module.def_submodule("toolkit"));
}
