// Small models whose results on a GPU are held to those of the reference back end.
#pragma once

#include "support/gpu.h"
#include "weft/weft.h"

namespace weft::test {

using Model = std::function<Expr(const Graph&)>;

inline Expr randomLeaf(const Graph& g, const Shape& shape) {
  const size_t number = g->params()->size();
  return g->param(std::to_string(number), shape, inits::fromVector(randomFloats(shape, number)));
}

/// The value, and each parameter's gradient.
inline std::vector<Floats> resultsOf(const Model& model, const Settings& settings,
                                     const std::string& gemmType = "float32") {
  const Graph g = makeGraph(settings);
  g->getBackend()->setGemmType(gemmType);
  const Expr y = model(g);
  backprop(y, randomFloats(y->shape(), 99));
  std::vector<Floats> results{valuesOf(y)};
  for (const Expr& parameter : *g->params()) results.push_back(valuesOf(parameter->grad()));
  return results;
}

inline void expectClose(const std::vector<Floats>& got, const std::vector<Floats>& want,
                        double share) {
  for (size_t i = 0; i < want.size(); ++i)
    EXPECT_VALUES(got.at(i), want[i], relativeToLargest(want[i], share)) << "result " << i;
}

/// Also that a second run gives the same bits.
inline void expectAsOnTheCpu(const Model& model) {
  const std::vector<Floats> got = resultsOf(model, {});
  expectClose(got, resultsOf(model, {.instructionSet = "reference"}), 1e-5);
  EXPECT_TRUE(got == resultsOf(model, {}));
}

/// Leaves that the type holds exactly, so that only a kernel's own roundings show.
inline Expr leafWithin(Type type, const Graph& g, const Shape& shape) {
  return cast(cast(randomLeaf(g, shape), type), Type::float32);
}

/// Half a unit in the last place of a 16-bit float, as a share of its value.
inline double roundingOf(Type type) { return type == Type::float16 ? 0x1p-11 : 0x1p-8; }

class OnGpu : public GraphTest {
 protected:
  void SetUp() override { ONLY_ON_A_GPU(); }
};

}  // namespace weft::test
