#include <nanobind/stl/filesystem.h>
#include <weft/optim.h>

#include "bindings.h"

namespace weft::python {
namespace {

using optim::Algorithm;
using Optimizer = Owned<optim::Optimizer>;
using Groups = std::vector<optim::ParameterGroup>;

template <Algorithm>
struct OptimizerOf : Optimizer {
  using Optimizer::Optimizer;
};

/// Calls `work` on the engine's optimizer, without the GIL.
template <class Work>
auto runOn(Optimizer& self, const Work& work) {
  const Locked graph = self.lock();
  return graph.run([&] { return work(self.under(graph)); });
}

/// `setOwn` writes the algorithm's own arguments, which `names` describe, into the options.
template <Algorithm algorithm, class... Own>
void bindAlgorithm(nb::module_& module, const char* name, const char* doc,
                   void (*setOwn)(optim::OptimizerOptions&, Own...), const auto&... names) {
  using Bound = OptimizerOf<algorithm>;
  nb::class_<Bound, Optimizer>(module, name, collectorSlots<Bound>(), doc)
      .def(
          "__init__",
          [setOwn](Bound* self, const Locked& graph, Own... own, double weightDecay,
                   double clipNorm, double smoothing, const Groups& groups) {
            optim::OptimizerOptions options{.algorithm = algorithm,
                                            .weightDecay = weightDecay,
                                            .clipNorm = clipNorm,
                                            .smoothing = smoothing,
                                            .groups = groups};
            setOwn(options, own...);
            new (self) Bound(graph, optim::Optimizer(graph.engine(), options));
          },
          "graph"_a, nb::kw_only(), names..., "weight_decay"_a = 0, "clip_norm"_a = 0,
          "smoothing"_a = 0, "groups"_a = nb::tuple());
}

void bindSchedule(nb::module_& module) {
  using optim::Schedule;
  nb::class_<Schedule>(
      module, "Schedule",
      "A linear warm-up, a fall to final_rate, and an inverse square root, all in steps.")
      .def(
          "__init__",
          [](Schedule* self, float rate, uint64_t warmup, uint64_t annealUntil, bool isLinear,
             float finalRate, uint64_t inverseSqrt) {
            new (self)
                Schedule{.rate = rate,
                         .warmup = {warmup},
                         .annealUntil = {annealUntil},
                         .curve = isLinear ? Schedule::Curve::linear : Schedule::Curve::cosine,
                         .finalRate = finalRate,
                         .inverseSqrt = {inverseSqrt}};
          },
          "rate"_a, nb::kw_only(), "warmup"_a = 0, "anneal_until"_a = 0, "linear"_a = false,
          "final_rate"_a = 0, "inverse_sqrt"_a = 0)
      .def(
          "__call__", [](const Schedule& self, uint64_t steps) { return self.rateAt(steps); },
          "steps"_a, "The rate after that many steps.");
}

}  // namespace

void bindOptimizers(nb::module_ module) {
  using Options = optim::OptimizerOptions;
  using Path = std::filesystem::path;
  nb::class_<optim::ParameterGroup>(
      module, "ParameterGroup",
      "Parameters, named with the shell's wildcards, that are treated otherwise.")
      .def(nb::init<std::string, double, std::optional<double>, bool>(), "pattern"_a, nb::kw_only(),
           "rate_factor"_a = 1, "weight_decay"_a = nb::none(), "frozen"_a = false);
  nb::class_<Optimizer>(
      module, "Optimizer", collectorSlots<Optimizer>(),
      "Updates a graph's trainable parameters, which must all exist by the first update.")
      .def(
          "update",
          [](Optimizer& self, double rate, double scale) {
            return runOn(self, [&](auto& own) { return own.update(rate, scale); });
          },
          "rate"_a, "gradient_scale"_a = 1,
          "Takes a step, unless the gradient's norm, which it returns, is not finite.")
      .def_prop_ro(
          "steps", [](Optimizer& self) { return self.under(self.lock()).steps(); },
          "The calls of update so far.")
      .def_prop_ro(
          "skipped", [](Optimizer& self) { return self.under(self.lock()).skipped(); },
          "How many of them took no step.")
      .def(
          "reset", [](Optimizer& self) { runOn(self, [](auto& own) { own.reset(); }); },
          "Forgets past gradients.")
      .def(
          "swap_smoothed",
          [](Optimizer& self) { runOn(self, [](auto& own) { own.swapSmoothed(); }); },
          "Puts the running averages in the parameters' place. A second call undoes that.")
      .def(
          "save",
          [](Optimizer& self, const Path& file, const std::string& notes) {
            runOn(self, [&](auto& own) { own.save(file, notes); });
          },
          "file"_a, "notes"_a = "",
          "Writes the parameters, its own memory and the random state, whole or not at all.")
      .def(
          "resume",
          [](Optimizer& self, const Path& file) {
            return runOn(self, [&](auto& own) { return own.resume(file); });
          },
          "file"_a,
          "Takes all that back, so that training goes on bit for bit, and returns the notes.");
  bindAlgorithm<Algorithm::sgd>(
      module, "SGD", "Gradient descent, with momentum if that is not 0.",
      +[](Options& options, double momentum, bool nesterov) {
        options.momentum = momentum;
        options.nesterov = nesterov;
      },
      "momentum"_a = 0, "nesterov"_a = false);
  bindAlgorithm<Algorithm::adagrad>(
      module, "Adagrad", "Divides by the root of the sum of squared gradients.",
      +[](Options& options, double epsilon) { options.epsilon = epsilon; }, "epsilon"_a = 1e-8);
  bindAlgorithm<Algorithm::adam>(
      module, "Adam", "Adam, or with weight_decay AdamW.",
      +[](Options& options, double beta1, double beta2, double epsilon) {
        options.beta1 = beta1;
        options.beta2 = beta2;
        options.epsilon = epsilon;
      },
      "beta1"_a = 0.9, "beta2"_a = 0.999, "epsilon"_a = 1e-8);
  bindSchedule(module);
}

}  // namespace weft::python
