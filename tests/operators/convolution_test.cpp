// Seeded geometries against the definition, which the case table's few rows cannot cover.
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

struct Geometry {
  explicit Geometry(uint32_t seed) {
    std::mt19937 random(seed);
    const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const bool suitsWinograd = seed % 4 == 0;
    const bool isDepthwise = seed % 4 == 1;
    const auto pair = [&](int most, int forWinograd) {
      return suitsWinograd ? forWinograd : Size2{upTo(most), upTo(most)};
    };
    const Size2 taps = pair(4, 3);
    options = {pair(4, 1),
               {upTo(4) - 1, upTo(4) - 1},
               pair(3, 1),
               suitsWinograd ? 1 : upTo(isDepthwise ? 40 : 3),
               Channels::last};
    const auto channels = [&] { return isDepthwise ? 1 : upTo(12) + (suitsWinograd ? 15 : 0); };
    weight = {channels() * options.groups, channels(), taps.rows, taps.columns};
    const auto extent = [&] { return upTo(24) + (seed % 8 == 0 ? 14 : 0); };  // for wide tiles
    input = {upTo(3), (taps.rows - 1) * options.dilation.rows + extent(),
             (taps.columns - 1) * options.dilation.columns + extent(), weight[1] * options.groups};
  }

  Conv2dOptions options;
  Shape input, weight;
};

struct Convolved {
  Shape shape;
  Floats y, dx, dw;
};

Convolved byWeft(const Geometry& geometry, const Settings& settings) {
  const Graph g = makeGraph(settings);
  const Expr x = g->param("x", geometry.input, inits::fromVector(randomFloats(geometry.input, 1)));
  const Expr w =
      g->param("w", geometry.weight, inits::fromVector(randomFloats(geometry.weight, 2)));
  const Expr y = conv2d(x, w, nullptr, geometry.options);
  backprop(y, randomFloats(y->shape(), 3));
  return {y->shape(), valuesOf(y), valuesOf(x->grad()), valuesOf(w->grad())};
}

Convolved byDefinition(const Geometry& geometry, const Shape& shape) {
  const auto& [o, input, weight] = geometry;
  const Floats x = randomFloats(input, 1);
  const Floats w = randomFloats(weight, 2);
  const Floats dy = randomFloats(shape, 3);
  Convolved sums{shape, Floats(dy.size()), Floats(x.size()), Floats(w.size())};
  const int channels = weight[1];
  const int taps = weight[2] * weight[3];
  std::vector<int> at;
  for (int i = 0; i < std::ssize(dy); ++i) {
    shape.dims(i, at);
    for (int tap = 0; tap < taps; ++tap) {
      const int row = at[1] * o.stride.rows + tap / weight[3] * o.dilation.rows - o.padding.rows;
      const int column =
          at[2] * o.stride.columns + tap % weight[3] * o.dilation.columns - o.padding.columns;
      if (row < 0 || row >= input[1] || column < 0 || column >= input[2]) continue;
      int from = ((at[0] * input[1] + row) * input[2] + column) * input[3] +
                 at[3] / (weight[0] / o.groups) * channels;
      for (int c = 0, factor = at[3] * channels * taps + tap; c < channels;
           ++c, ++from, factor += taps) {
        sums.y[i] += x[from] * w[factor];
        sums.dx[from] += dy[i] * w[factor];
        sums.dw[factor] += dy[i] * x[from];
      }
    }
  }
  return sums;
}

TEST(Convolution, FollowsItsDefinitionWithTheSameBitsOnAnyThreads) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Geometry geometry(seed);
    const Convolved single = byWeft(geometry, {.threads = 1});
    const Convolved shared = byWeft(geometry, {.threads = 3});
    EXPECT_TRUE(single.y == shared.y && single.dx == shared.dx && single.dw == shared.dw);
    const Convolved want = byDefinition(geometry, single.shape);
    for (const Convolved& got : {single, byWeft(geometry, {.instructionSet = "portable"})}) {
      for (const auto part : {&Convolved::y, &Convolved::dx, &Convolved::dw})
        EXPECT_VALUES(got.*part, want.*part, relativeToLargest(want.*part, 1e-5));
    }
  }
}

/// A convolution and then its transpose, back to images of the first one's size.
struct RoundTrip {
  explicit RoundTrip(uint32_t seed) {
    std::mt19937 random(seed);
    const auto oneOf = [&](std::vector<int> values) { return values[random() % values.size()]; };
    const auto pair = [&](const std::vector<int>& values) {
      const int first = oneOf(values);
      return Size2{first, oneOf({first, first, oneOf(values)})};
    };
    const Size2 taps = pair({1, 2, 3, 3, 4, 5});
    options = {pair({1, 2, 2, 3}), pair({0, 1, 1, 4}), pair({1, 1, 1, 2, 9}), oneOf({1, 1, 1, 2})};
    const int inputs = oneOf({1, 3, 4, 5, 16, 35});
    weight = {oneOf({1, 2, 3, 16, inputs > 5 ? 32 : 70}) * options.groups, inputs, taps.rows,
              taps.columns};
    const int columns = oneOf({1, 7, 28, 300});
    input = {oneOf({1, 2, columns < 28 ? 37 : 3}), inputs * options.groups,
             (taps.rows - 1) * options.dilation.rows + oneOf({1, columns < 300 ? 9 : 2}),
             (taps.columns - 1) * options.dilation.columns + columns};
    if (seed % 12 == 1) {  // wide enough for blocks of outputs, and for gaps between the pixels
      weight = {258 * options.groups, 128, 2, 1};
      input = {2, 128 * options.groups, options.dilation.rows + 1, 3};
    }
    roundsToBFloat16 = seed % 3 == 0;
  }

  /// The two results, and the gradients that do not pass through both.
  std::vector<Floats> run(const Settings& settings) const {
    const Graph g = makeGraph(settings);
    if (roundsToBFloat16) g->getBackend()->setGemmType("bfloat16");
    const auto leaf = [&](const char* name, const Shape& shape, int seed) {
      return g->param(name, shape, inits::fromVector(randomFloats(shape, seed)));
    };
    const Expr x = leaf("x", input, 1), w = leaf("w", weight, 2);
    const Expr y = conv2d(x, w, nullptr, options);
    const Expr z = leaf("z", y->shape(), 3), v = leaf("v", weight, 4);
    const Size2 extra{options.stride.rows - 1, options.stride.columns - 1};
    const Expr back = convTranspose2d(
        z, v, nullptr, {options.stride, options.padding, extra, options.dilation, options.groups});
    g->backward(
        sumAll(y * stopGradient(z)) +
        sumAll(back * constant_like(back, inits::fromVector(randomFloats(back->shape(), 5)))));
    return {valuesOf(y),         valuesOf(back),      valuesOf(x->grad()),
            valuesOf(w->grad()), valuesOf(z->grad()), valuesOf(v->grad())};
  }

  Conv2dOptions options;
  Shape input, weight;
  bool roundsToBFloat16;
};

// Few channels, long lines, wide dilations and bfloat16 each take a way of their own.
TEST(Convolution, AndItsTransposeAgreeWithTheReferenceOnAnyThreads) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RoundTrip trip(seed);
    const std::vector<Floats> want = trip.run({.instructionSet = "reference"});
    const std::vector<Floats> got = trip.run({.threads = 1});
    EXPECT_TRUE(got == trip.run({.threads = 3}));
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT_VALUES(got[i], want[i], relativeToLargest(want[i], 1e-5)) << "array " << i;
  }
}

TEST(Convolution, ADecodersGradientsAreTheSameWithItsCopiesFused) {
  const auto step = [](const Settings& settings) {
    const Graph g = makeGraph(settings);
    const auto leaf = [&](const char* name, const Shape& shape) {
      return g->param(name, shape, inits::fromVector(randomFloats(shape, shape.elements())));
    };
    Expr x =
        convTranspose2d(leaf("x", {50, 6, 7, 5}), leaf("w", {6, 8, 4, 4}), leaf("b", {8}), {2, 1});
    x = swish(groupNorm(x, 2, leaf("gamma", {8, 1}), leaf("beta", {1, 8})));
    x = conv2d(interpolate(x, {.scale = {2}}), leaf("v", {3, 8, 3, 3}), leaf("c", {3}));
    g->backward(sumAll(square(x)));
    std::vector<Floats> gradients;
    for (const Expr& each : *g->params()) gradients.push_back(valuesOf(each->grad()));
    return gradients;
  };
  const std::vector<Floats> fused = step({.threads = 1});
  EXPECT_TRUE(fused == step({.threads = 3}));
  const std::vector<Floats> want = step({.fusion = false});
  for (size_t i = 0; i < want.size(); ++i)
    EXPECT_VALUES(fused[i], want[i], relativeToLargest(want[i], 1e-5)) << "parameter " << i;
}

using Convolutions = InferenceTest;

TEST_F(Convolutions, NeverUnfoldTheInputAndPackTheirFiltersOnce) {
  const auto profile = New<Profile>();
  g->getBackend()->setProfile(profile);
  const Expr w = randomParam({8, 8, 5, 5});
  for (int step = 0; step < 3; ++step) {
    g->clear();
    run(conv2d(randomConstant({4, 64, 64, 8}), w, nullptr,
               {.padding = 2, .channels = Channels::last}));
  }
  EXPECT_LE(g->allocator()->peak(), 2 * sizeof(float) * 4 * 64 * 64 * 8);
  const std::vector<Profile::Total> totals = profile->totals();
  EXPECT_EQ(std::ranges::find(totals, "pack", &Profile::Total::kernel)->calls, 1);
}

TEST_F(Convolutions, AnImagesBitsDoNotDependOnItsBatch) {
  for (const int taps : {3, 2}) {
    const Expr x = randomConstant({5, 20, 9, 9});
    const Expr w = randomParam({24, 20, taps, taps});
    EXPECT_EQ(run(slice(conv2d(x, w), 0, 3)), run(conv2d(slice(x, 0, 3), w)));
  }
}

TEST_F(Convolutions, OneSetOfFiltersServesLargeAndSmallImages) {
  const Expr w = randomParam({16, 16, 3, 3});
  const Expr large = randomConstant({1, 16, 40, 40});
  const auto corner = [](const Expr& x, int size) {
    return narrow(narrow(x, 2, 0, size), 3, 0, size);
  };
  const Floats want = run(corner(conv2d(large, w), 4));
  EXPECT_VALUES(run(conv2d(corner(large, 6), w)), want, relativeToLargest(want, 1e-5));
}

TEST_F(Convolutions, OneSetOfFiltersServesBothDirections) {
  const auto autoencoded = [](const Graph& graph) {
    const auto leaf = [&](const char* name, const Shape& shape) {
      return graph->param(name, shape, inits::fromVector(randomFloats(shape, 1)));
    };
    const Expr w = leaf("w", {8, 8, 4, 4});
    const Expr x = graph->constant({2, 8, 6, 6}, inits::fromVector(randomFloats({2, 8, 6, 6}, 2)));
    const Expr y = convTranspose2d(conv2d(x, w, nullptr, {2, 1}), w, nullptr, {2, 1});
    graph->forward();
    return valuesOf(y);
  };
  const Floats want = autoencoded(makeGraph({.instructionSet = "reference"}));
  EXPECT_VALUES(autoencoded(g), want, relativeToLargest(want, 1e-5));
}

TEST_F(Convolutions, MistakesNameTheCallAndTheShapes) {
  const Expr x = randomConstant({2, 4, 5, 5});
  const Expr w = randomParam({6, 4, 3, 3});
  EXPECT_ERROR(conv2d(x, w, nullptr, {.channels = Channels::last}), "conv2d", "needs 4 channels",
               "last axis has 5", "[2, 4, 5, 5]");
  EXPECT_ERROR(conv2d(x, w, nullptr, {.dilation = 3}), "does not fit an extent of 5");
  EXPECT_ERROR(conv2d(x, w, nullptr, {.stride = 0}), "stride 0");
  EXPECT_ERROR(conv2d(x, w, nullptr, {.groups = 4}), "4 groups");
  EXPECT_ERROR(conv2d(x, w, randomParam({4})), "the bias", "6 channels");
  EXPECT_ERROR(conv1d(x, w), "conv1d", "three axes");
  EXPECT_ERROR(maxPool2d(x, 2, {.padding = 2}), "maxPool2d", "narrower");
  EXPECT_ERROR(batchNorm(x, randomParam({2, 2})), "batchNorm", "gamma", "4 channels");
  EXPECT_ERROR(groupNorm(x, 3), "groupNorm", "3 groups of 4 channels");
  EXPECT_ERROR(convTranspose2d(x, w), "convTranspose2d", "needs 6 channels", "second axis has 4");
  const Expr back = randomParam({4, 6, 3, 3});
  EXPECT_ERROR(convTranspose2d(x, back, nullptr, {.padding = 4}), "extent of 5 into -1");
  EXPECT_ERROR(convTranspose2d(x, back, nullptr, {.stride = INT_MAX}), "cannot turn");
  EXPECT_ERROR(convTranspose2d(x, back, nullptr, {2, 0, 2}), "output padding is 2", "0 to 1");
  EXPECT_ERROR(interpolate(x, {}), "interpolate", "either a size or a scale");
  EXPECT_ERROR(interpolate(x, {.size = {2, 2, 2}}), "2 axes", "3 numbers");
  EXPECT_ERROR(interpolate(x, {.scale = {0.1}}), "extent of 5 to 0");
  EXPECT_ERROR(interpolate(x, {.scale = {NAN}}), "extent of 5 to nan");
  EXPECT_ERROR(interpolate(x, {.scale = {2}, .alignCorners = true}), "linear and cubic");
}

}  // namespace
}  // namespace weft::test
