#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>
#include <weft/gradients.h>

#include <random>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using Init = Ptr<inits::NodeInitializer>;
using MaybeType = std::optional<DType>;
using Path = std::filesystem::path;

void construct(Graph* self, bool inference, std::optional<size_t> gpu, size_t threads,
               std::optional<uint64_t> seed, const MaybeType& dtype, const std::string& gemmType) {
  auto graph = New<ExpressionGraph>(inference);
  graph->setDevice(gpu ? DeviceId(*gpu, DeviceType::gpu) : CPU0);
  const Type type = dtype ? typeOf(*dtype) : Type::float32;
  if (!isFloat(type))
    fail(Mistake::type, "Graph: the dtype must be a float type, not {}", nameOf(type));
  graph->setDefaultElementType(type);
  const Ptr<Backend> backend = graph->getBackend();
  if (!gpu) backend->setThreads(threads);
  // Config::seed is drawn once, so forked workers would all have the same.
  std::random_device entropy;
  backend->getRandomGenerator()->setState(seed ? *seed : uint64_t{entropy()} << 32 | entropy());
  backend->setGemmType(gemmType);
  new (self) Graph{.engine = std::move(graph)};
  self->self = nb::find(self);
}

Type typeOr(const MaybeType& dtype, const Locked& graph) {
  return dtype ? typeOf(*dtype) : graph.floatType();
}

Value parameterOf(const Locked& graph, const std::string& name, const Integers& extents,
                  const std::optional<std::variant<Init, Operand>>& start, const MaybeType& dtype,
                  bool fixed) {
  graph.requireNotDifferentiating();
  const Type type = typeOr(dtype, graph);
  if (type == kBool) fail(Mistake::type, "param: a parameter cannot hold booleans");
  const Shape shape = extents.shape();
  Init init = shape.size() > 1 ? inits::glorotUniform() : inits::zeros();
  if (start && start->index() == 0) {
    init = std::get<Init>(*start);
  } else if (start && !graph->get(name)) {
    const Operand all{arrayHelper("spread")(std::get<Operand>(*start).object, extents.values)};
    init = elementsOf(all, type, true).copier();
  }
  const Expr node =
      dtype ? graph->param(name, shape, init, type, fixed) : graph->param(name, shape, init, fixed);
  if (extents.values.empty()) graph.state().scalarParameters.insert(name);
  return {graph, node, {extents.values.empty()}};
}

std::map<std::string, Value> parametersOf(const Locked& graph) {
  std::map<std::string, Value> all;
  for (const Type type : graph->parameterTypes()) {
    for (const Expr& parameter : *graph->params(type)) {
      const std::string& name = parameter->name();
      all.emplace(name, Value{graph, parameter, {graph.state().scalarParameters.contains(name)}});
    }
  }
  return all;
}

Value filled(const Locked& graph, const Integers& shape, const Init& init, const MaybeType& dtype) {
  const Type type = typeOr(dtype, graph);
  const Expr node = graph->constant(shape.shape(), init, type == kBool ? graph.floatType() : type);
  return {graph, node, {shape.values.empty(), type == kBool ? Kind::boolean : Kind::plain}};
}

void runBackward(const Locked& graph, const MaybeOperand& root, bool reset) {
  const std::vector<Value> loss = root ? expressionsIn("backward", {*root}) : std::vector<Value>();
  if (root && !isFloat(loss[0].type()))
    fail(Mistake::type, "backward: only floats have gradients, not {}", nameOf(loss[0].type()));
  if (root && &loss[0].graph.state() != &graph.state())
    fail(Mistake::value, "backward: the loss belongs to another graph");
  graph.run([&] {
    graph->forward();
    root ? graph->backward(loss[0].node, reset) : graph->backward(reset);
  });
  graph.state().hasNewNodes = false;
}

void requireRightGradients(const Locked& graph, const nb::callable& build) {
  const GradientCheckResult result = graph.run([&] {
    return checkGradients(graph.engine(), [&] {
      const GraphLock::Callback callback(*graph.state().lock, GraphLock::Callback::buildsNodes);
      const nb::object root = build();
      const Handle* handle = handleIn(root);
      if (!handle || &handle->graph() != &graph.state())
        throwError("check_gradients: the model must build its root anew, as an Expr of this graph");
      return handle->open().node;
    });
  });
  if (!result) throwError("{}", result.toString());
}

/// Binds a switch of the engine's graph as a property.
void bindSwitch(nb::class_<Graph>& graph, const char* name, bool (ExpressionGraph::*get)(),
                void (ExpressionGraph::*set)(bool), const char* doc) {
  graph.def_prop_rw(
      name, [get](const Locked& self) { return std::invoke(get, self.engine()); },
      [set](const Locked& self, bool isOn) { std::invoke(set, self.engine(), isOn); }, doc);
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
          [](const Locked& self, const Operand& values, const MaybeType& dtype,
             std::optional<bool> copy) {
            releaseObjects();
            const Type type = dtype ? typeOf(*dtype)
                                    : typeNamed(arrayHelper("constant_type")(
                                          values.object, typeName(self.floatType())));
            return constantOf(self, values, type, copy);
          },
          "values"_a, "dtype"_a = nb::none(), nb::kw_only(), "copy"_a = nb::none(),
          "An array, or anything with DLPack, as a node that lasts until clear().\n\n"
          "Booleans, and arrays of integers, keep their type. Floats take the graph's, and so do "
          "Python's own\n"
          "integers unless that would round them.\n"
          "A read-only array is used in place, and any other is copied. `copy=False` uses a "
          "writable\n"
          "one in place too, which must then stay as it is until clear().")
      .def(
          "indices",
          [](const Locked& self, const Operand& values) {
            return indicesOf("indices", values, self);
          },
          "values"_a,
          "Labels or ids: int64 that fit 32 bits, which operators take as indices at no cost.")
      .def(
          "fill",
          [](const Locked& self, const Integers& shape, const Init& init, const MaybeType& dtype) {
            const bool isBoolean = typeOr(dtype, self) == kBool;
            const Value numbers = filled(self, shape, init, isBoolean ? std::nullopt : dtype);
            return isBoolean ? numbers.as(kBool) : numbers;
          },
          "shape"_a, "init"_a, "dtype"_a = nb::none(), "A constant that an initializer fills.")
      .def(
          "zeros",
          [](const Locked& self, const Integers& shape, const MaybeType& dtype) {
            return filled(self, shape, inits::zeros(), dtype);
          },
          "shape"_a, "dtype"_a = nb::none(), "A constant of zeros.")
      .def(
          "ones",
          [](const Locked& self, const Integers& shape, const MaybeType& dtype) {
            return filled(self, shape, inits::ones(), dtype);
          },
          "shape"_a, "dtype"_a = nb::none(), "A constant of ones.")
      .def_prop_ro("parameters", parametersOf, "All parameters, by name.");
}

void bindPasses(nb::class_<Graph>& graph) {
  graph
      .def(
          "forward", [](const Locked& self) { self.forward(); },
          "Runs the nodes that were added since the last call.")
      .def("backward", runBackward, "loss"_a = nb::none(), nb::kw_only(), "reset"_a = true,
           "Differentiates the sum of `loss`, or else of the one node that nothing uses.\n\n"
           "Without `reset` it adds to the parameters' gradients.")
      .def(
          "clear",
          [](const Locked& self) {
            self.requireNotDifferentiating();
            self->clear();
            releaseObjects();
          },
          "Drops the nodes, and keeps the parameters. Arrays that were read stay valid.")
      .def(
          "check_gradients", requireRightGradients, "build"_a,
          nb::sig("def check_gradients(self, build: collections.abc.Callable[[], Expr]) -> None"),
          "Raises an Error unless the gradients of what `build` returns match finite differences.");
}

}  // namespace

void bindGraph(nb::module_& module) {
  nb::class_<Graph> graph(module, "Graph", nb::is_final(), nb::is_weak_referenceable(),
                          collectorSlots<Graph>(),
                          "A lazy tape of nodes, with the parameters that outlive it.");
  graph
      .def("__init__", construct, nb::kw_only(), "inference"_a = false, "gpu"_a = nb::none(),
           "threads"_a = 0, "seed"_a = nb::none(), "dtype"_a = nb::none(),
           "gemm_type"_a = "float32",
           "An `inference` graph has no gradients, and is faster. 0 `threads` means every core.\n\n"
           "`gemm_type` is float32 or bfloat16, or for inference int8, int16 or float16.")
      .def_prop_ro(
          "inference", [](const Locked& self) { return self->isInference(); },
          "Whether it has no gradients, and keeps what depends on parameters alone.")
      .def_prop_ro(
          "dtype",
          [](const Locked& self) { return arrayHelper("dtype_of")(typeName(self.floatType())); },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any] | str"), "The type of its floats.")
      .def(
          "save",
          [](const Locked& self, const Path& file) {
            self.forward();
            self.run([&] { self->save(file.string(), "", self.floatType()); });
          },
          "file"_a,
          "Writes the parameters to an .npz, .bin or .safetensors file, whole or not at all.")
      .def(
          "load",
          [](const Locked& self, const Path& file, bool strict) {
            self.run([&] { self->load(file.string(), strict); });
          },
          "file"_a, nb::kw_only(), "strict"_a = true,
          "Makes each array a parameter. If `strict`, asking for another one is then an Error.")
      .def(
          "graphviz", [](const Locked& self) { return self->graphviz(); },
          "The nodes that have not run yet, as DOT text.")
      .def("_repr_svg_",
           [](const Locked& self) {
             const nb::object draw = nb::module_::import_("weft._drawing").attr("svg");
             return nb::cast<std::optional<std::string>>(draw(self->graphviz()));
           })
      .def("__repr__", [](const Locked& self) {
        return formatMessage("<weft.Graph on {} with {} parameters>", self->getDeviceId(),
                             parametersOf(self).size());
      });
  bindSwitch(graph, "training", &ExpressionGraph::isTraining, &ExpressionGraph::setTraining,
             "The switch that dropout and batch norm layers follow.");
  bindSwitch(graph, "checkpointing", &ExpressionGraph::isCheckpointing,
             &ExpressionGraph::setCheckpointing,
             "Keeps only the nodes given to checkpoint(), and recomputes the rest for backward().");
  bindSwitch(graph, "raises_on_nan", &ExpressionGraph::getThrowNaN, &ExpressionGraph::setThrowNaN,
             "Whether a pass stops at the first value that is not finite.");
  bindLeaves(graph);
  bindPasses(graph);
  bindPlans(module, graph);
  module.def("available_gpus", availableGpus, "How many GPUs a Graph can use.");
}

}  // namespace weft::python
