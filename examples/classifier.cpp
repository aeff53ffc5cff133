// Trains a small network to tell three spiral arms apart, saves it, and tests the saved model.
#include <weft/optim.h>
#include <weft/weft.h>

#include <filesystem>
#include <random>

using namespace weft;

namespace {

struct Points {
  std::vector<float> coordinates;
  std::vector<IndexType> arms;
};

Points drawPoints(int count, std::mt19937& random) {
  std::uniform_real_distribution<float> distance(0.1f, 1);
  std::normal_distribution<float> noise(0, 0.15f);
  Points points;
  for (int i = 0; i < count; ++i) {
    const float radius = distance(random);
    const float angle = 4 * radius + 2.094f * static_cast<float>(i % 3) + noise(random);
    points.coordinates.insert(points.coordinates.end(),
                              {radius * std::cos(angle), radius * std::sin(angle)});
    points.arms.push_back(i % 3);
  }
  return points;
}

Expr dense(const std::string& name, const Expr& x, int width) {
  auto w = x->graph()->param(name + "_W", {x->shape()[-1], width}, inits::glorotUniform());
  auto b = x->graph()->param(name + "_b", {1, width}, inits::zeros());
  return affine(x, w, b);
}

Expr logits(const Ptr<ExpressionGraph>& graph, const Points& points) {
  const int count = static_cast<int>(points.arms.size());
  auto x = graph->constant({count, 2}, inits::fromVector(points.coordinates));
  return dense("out", relu(dense("second", relu(dense("first", x, 64)), 64)), 3);
}

void train(const std::string& file, std::mt19937& random) {
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  optim::Optimizer adam(graph, {.algorithm = optim::Algorithm::adam});
  for (int step = 0; step <= 400; ++step) {
    const Points batch = drawPoints(96, random);
    graph->clear();
    auto loss = mean(cross_entropy(logits(graph, batch), graph->indices(batch.arms)), 0);
    graph->backprop();
    adam.update(0.01f);
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << loss->scalar() << '\n';
  }
  graph->save(file);
}

float accuracy(const std::string& file, const Points& points) {
  auto graph = New<ExpressionGraph>(/*inference=*/true);
  graph->setDevice(CPU0);
  graph->load(file);
  auto guesses = flatten(topkIndices(logits(graph, points), 1, -1));
  auto share = mean(cast(eq(guesses, graph->indices(points.arms))), 0);
  graph->forward();
  return share->scalar();
}

}  // namespace

int main() try {
  Config::seed = 1;
  std::mt19937 random(1);
  const std::string file = "spirals.npz";
  train(file, random);
  const float share = accuracy(file, drawPoints(900, random));
  std::filesystem::remove(file);
  std::cout << "accuracy on new points: " << share << '\n';
  return share > 0.97f ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
