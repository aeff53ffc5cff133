#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>
#include <weft/gradients.h>

#include <random>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using Graph = ExpressionGraph;
using Init = Ptr<inits::NodeInitializer>;
using MaybeType = std::optional<DType>;
using Path = std::filesystem::path;

Ptr<Graph> newGraph(bool inference, std::optional<size_t> gpu, size_t threads,
                    std::optional<uint64_t> seed, const MaybeType& dtype,
                    const std::string& gemmType) {
  auto graph = New<Graph>(inference);
  graph->setDevice(gpu ? DeviceId(*gpu, DeviceType::gpu) : CPU0);
  if (dtype) graph->setDefaultElementType(typeOf(*dtype));
  const Ptr<Backend> backend = graph->getBackend();
  if (!gpu) backend->setThreads(threads);
  // Config::seed is drawn once, so forked workers would all have the same.
  std::random_device entropy;
  backend->getRandomGenerator()->setState(seed ? *seed : uint64_t{entropy()} << 32 | entropy());
  backend->setGemmType(gemmType);

  return graph;
}

Type typeOr(const MaybeType& dtype, Graph& graph) {
  return dtype ? typeOf(*dtype) : graph.getDefaultElementType();
}

Expr parameterOf(Graph& graph, const std::string& name, const Integers& extents,
                 const std::optional<std::variant<Init, Operand>>& start, const MaybeType& dtype,
                 bool fixed) {
  const Shape shape = extents.shape();
  Init init = shape.size() > 1 ? inits::glorotUniform() : inits::zeros();
  if (start && start->index() == 0) {
    init = std::get<Init>(*start);
  } else if (start && !graph.get(name)) {
    const nb::object spread = nb::module_::import_("weft._arrays").attr("spread");
    init = elementsOf({spread(std::get<Operand>(*start).object, extents.values)},
                      typeOr(dtype, graph), true)
               .copier();
  }
  return dtype ? graph.param(name, shape, init, typeOf(*dtype), fixed)
               : graph.param(name, shape, init, fixed);
}

std::map<std::string, Expr> parametersOf(Graph& graph) {
  std::map<std::string, Expr> all;
  for (const Type type : graph.parameterTypes()) {
    for (const Expr& parameter : *graph.params(type)) all.emplace(parameter->name(), parameter);
  }
  return all;
}

void bindLeaves(nb::class_<Graph>& graph) {
  graph
      .def("param", parameterOf, "name"_a, "shape"_a, "init"_a = nb::none(), nb::kw_only(),
           "dtype"_a = nb::none(), "fixed"_a = false,
           "Finds the parameter of that name, or creates it. It outlives clear().\n\n"
           "`init` is from weft.inits, or values that broadcast to the shape. Without it a matrix "
           "is\n"
           "Glorot-uniform and a vector is zeros.")
      .def(
          "constant",
          [](Graph& self, const Operand& values, const MaybeType& dtype, std::optional<bool> copy) {
            releaseArrays();
            const Type type =
                dtype ? typeOf(*dtype) : exactTypeOf(values, self.getDefaultElementType());
            return constantOf(self, values, type, copy);
          },
          "values"_a, "dtype"_a = nb::none(), nb::kw_only(), "copy"_a = nb::none(),
          "An array, or anything with DLPack, as a node of the graph's type that lasts until "
          "clear().\n\n"
          "Integers that this type would round keep their own.\n"
          "A read-only array is used in place, and any other is copied. `copy=False` uses a "
          "writable\n"
          "one in place too, which must then stay as it is until clear().")
      .def(
          "indices", [](Graph& self, const Operand& values) { return indicesOf(values, self); },
          "values"_a, "Whole numbers as labels or ids.")
      .def(
          "fill",
          [](Graph& self, const Integers& shape, const Init& init, const MaybeType& dtype) {
            return self.constant(shape.shape(), init, typeOr(dtype, self));
          },
          "shape"_a, "init"_a, "dtype"_a = nb::none(), "A constant that an initializer fills.")
      .def(
          "zeros",
          [](Graph& self, const Integers& shape, const MaybeType& dtype) {
            return self.zeros(shape.shape(), typeOr(dtype, self));
          },
          "shape"_a, "dtype"_a = nb::none(), "A constant of zeros.")
      .def(
          "ones",
          [](Graph& self, const Integers& shape, const MaybeType& dtype) {
            return self.ones(shape.shape(), typeOr(dtype, self));
          },
          "shape"_a, "dtype"_a = nb::none(), "A constant of ones.")
      .def_prop_ro("parameters", parametersOf, "All parameters, by name.");
}

void bindPasses(nb::class_<Graph>& graph) {
  graph
      .def(
          "forward", [](Graph& self) { self.forward(); },
          "Runs the nodes that were added since the last call.")
      .def(
          "backward",
          [](Graph& self, const MaybeExpr& loss, bool reset) {
            self.forward();
            loss ? self.backward(*loss, reset) : self.backward(reset);
          },
          "loss"_a = nb::none(), nb::kw_only(), "reset"_a = true,
          "Differentiates the sum of `loss`, or else of the one node that nothing uses.\n\n"
          "Without `reset` it adds to the parameters' gradients.")
      .def(
          "clear",
          [](Graph& self) {
            self.clear();
            releaseArrays();
          },
          "Drops the nodes, and keeps the parameters. Arrays that were read stay valid.")
      .def(
          "check_gradients",
          [](const Ptr<Graph>& self, const std::function<Expr()>& build) {
            const GradientCheckResult result = checkGradients(self, build);
            if (!result) throwError("{}", result.toString());
          },
          "build"_a,
          "Raises an Error unless the gradients of what `build` returns match finite differences.");
}

}  // namespace

void bindGraph(nb::module_ module) {
  nb::class_<Graph> graph(module, "Graph", nb::is_final(), nb::is_weak_referenceable(),
                          "A lazy tape of nodes, with the parameters that outlive it.");
  graph
      .def(nb::new_(&newGraph), nb::kw_only(), "inference"_a = false, "gpu"_a = nb::none(),
           "threads"_a = 0, "seed"_a = nb::none(), "dtype"_a = nb::none(),
           "gemm_type"_a = "float32",
           "An `inference` graph has no gradients, and is faster. 0 `threads` means every core.\n\n"
           "`gemm_type` is float32 or bfloat16, or for inference int8, int16 or float16.")
      .def_prop_ro("inference", &Graph::isInference,
                   "Whether it has no gradients, and keeps what depends on parameters alone.")
      .def_prop_rw("training", &Graph::isTraining, &Graph::setTraining,
                   "The switch that dropout and batch norm layers follow.")
      .def_prop_rw(
          "checkpointing", &Graph::isCheckpointing, &Graph::setCheckpointing,
          "Keeps only the nodes given to checkpoint(), and recomputes the rest for backward().")
      .def_prop_rw("raises_on_nan", &Graph::getThrowNaN, &Graph::setThrowNaN,
                   "Whether a pass stops at the first value that is not finite.")
      .def(
          "save",
          [](Graph& self, const Path& file) {
            self.forward();
            self.save(file.string(), "", self.getDefaultElementType());
          },
          "file"_a,
          "Writes the parameters to an .npz, .bin or .safetensors file, whole or not at all.")
      .def(
          "load",
          [](Graph& self, const Path& file, bool strict) { self.load(file.string(), strict); },
          "file"_a, nb::kw_only(), "strict"_a = true,
          "Makes each array a parameter. If `strict`, asking for another one is then an Error.")
      .def(
          "graphviz", [](Graph& self) { return self.graphviz(); },
          "The nodes that have not run yet, as DOT text.")
      .def("_repr_svg_",
           [](Graph& self) {
             const nb::object draw = nb::module_::import_("weft._drawing").attr("svg");
             return nb::cast<std::optional<std::string>>(draw(self.graphviz()));
           })
      .def("__repr__", [](Graph& self) {
        return formatMessage("<weft.Graph on {} with {} parameters>", self.getDeviceId(),
                             parametersOf(self).size());
      });
  bindLeaves(graph);
  bindPasses(graph);
  bindPlans(module, graph);
  module.def("available_gpus", availableGpus, "How many GPUs a Graph can use.");
}

}  // namespace weft::python
