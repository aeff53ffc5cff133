#include "support/graphs.h"

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>

#include "weft/operators.h"

namespace weft::test {

bool testsGpu() { return std::getenv("WEFT_TEST_GPU") != nullptr; }

DeviceId testedDevice() {
  return testsGpu() ? DeviceId(std::stoul(std::getenv("WEFT_TEST_GPU")), DeviceType::gpu) : CPU0;
}

Graph makeGraph(const Settings& settings) {
  Config::seed = settings.seed;
  auto graph = New<ExpressionGraph>(settings.inference);
  const std::string& name = settings.instructionSet;
  const DeviceId device = name.empty() || name == "cuda" ? testedDevice() : CPU0;
  graph->setDevice(device);
  graph->setCheckpointing(settings.checkpointing);
  const Ptr<Backend> backend = graph->getBackend();
  if (!settings.instructionSet.empty()) backend->setInstructionSet(settings.instructionSet);
  if (!settings.fusion) backend->setFusion(false);
  backend->setThreads(settings.threads);
  if (device.no != 0) {
    const Graph first = makeGraph({.instructionSet = "reference", .seed = settings.seed});
    backend->getRandomGenerator()->setState(first->getBackend()->getRandomGenerator()->getState());
  }
  return graph;
}

std::vector<std::string> testedInstructionSets() {
  return testsGpu() ? std::vector<std::string>{"cuda"} : availableInstructionSets();
}

std::vector<std::string> tunedInstructionSets() {
  std::vector<std::string> names = testedInstructionSets();
  std::erase(names, "reference");
  return names;
}

Floats randomFloats(size_t count, uint64_t seed, float low, float high) {
  std::mt19937_64 random(seed);
  Floats values(count);
  for (float& value : values) {
    value = low + (high - low) * (static_cast<float>(random() >> 40) * 0x1p-24f);
  }
  return values;
}

Floats randomFloats(const Shape& shape, uint64_t seed, float low, float high) {
  return randomFloats(shape.elements<size_t>(), seed, low, high);
}

Indices randomIndices(size_t count, uint64_t seed, int bound) {
  std::mt19937_64 random(seed);
  Indices values(count);
  for (IndexType& value : values) value = static_cast<IndexType>(random() % bound);
  return values;
}

Floats addScaled(Floats a, const Floats& b, float scale) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += scale * b.at(i);
  return a;
}

double innerProduct(const Floats& a, const Floats& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(a[i]) * b.at(i);
  return sum;
}

double meanOf(const Floats& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double deviationOf(const Floats& values) {
  const double mean = meanOf(values);
  return std::sqrt(innerProduct(values, values) / static_cast<double>(values.size()) - mean * mean);
}

Expr total(const Expr& node) { return sum(flatten(node)); }

Floats run(const Expr& node) {
  node->graph()->forward();
  return valuesOf(node);
}

void backprop(const Expr& y, const Floats& upstream) {
  const Expr root = upstream.empty() ? y : y * constant_like(y, upstream);
  root->graph()->backprop();
}

Expr GraphTest::param(const Shape& shape, const Floats& values) {
  return g->param("p" + std::to_string(leaves_++), shape, inits::fromVector(values));
}

Expr GraphTest::constant(const Shape& shape, const Floats& values) {
  ++leaves_;
  return g->constant(shape, inits::fromVector(values));
}

Expr GraphTest::indices(const Shape& shape, const Indices& values) {
  return g->constant(shape, inits::fromVector(values), Type::uint32);
}

}  // namespace weft::test
