#include "bindings.h"

namespace weft::python {

void bindInitializers(nb::module_ module) {
  using namespace inits;
  const nb::class_<NodeInitializer> type(
      module, "Initializer", "What fills a parameter or a constant when it is first needed.");
  module.def("zeros", zeros, "All 0.")
      .def("ones", ones, "All 1.")
      .def("from_value", fromValue, "value"_a, "All the same.")
      .def("eye", eye, "value"_a = 1, "The value on the diagonal of a square matrix.")
      .def("uniform", uniform, "low"_a = 0, "high"_a = 1, "Uniform on [low, high).")
      .def("normal", normal, "mean"_a = 0, "stddev"_a = 1, "Gaussian.")
      .def("bernoulli", bernoulli, "p"_a, "scale"_a = 1, "shift"_a = 0,
           "scale + shift with probability p, else shift.")
      .def("gumbel", gumbel, "eps"_a = 1e-5, "Gumbel noise.")
      .def("sinusoidal_position_embeddings", sinusoidalPositionEmbeddings, "start"_a = 0,
           "Row j encodes position start + j: sines, and then cosines.");
  for (const auto& [name, glorot] :
       {std::pair("glorot_uniform", &glorotUniform), {"glorot_normal", &glorotNormal}}) {
    module.def(name, glorot, "fan_in"_a = false, "fan_out"_a = false, "scale"_a = 1,
               "The variance is scale ** 2 over the rows, the columns, or by default their mean.");
  }
}

}  // namespace weft::python
