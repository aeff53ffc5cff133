// An operator of one's own, with its gradient checked against finite differences.
#include <weft/weft.h>

using namespace weft;
using functional::_1, functional::_2, functional::_3;

namespace {

/// Huber's loss: half the squared difference up to a difference of 1, and linear beyond.
struct HuberLoss : ElementBinaryNodeOp {
  using ElementBinaryNodeOp::ElementBinaryNodeOp;

  const std::string type() override { return "huber"; }

  void forward() override {
    const auto gap = abs(_2 - _3);
    Element(_1 = if_then_else(gap < 1, sqr(gap) / 2, gap - 0.5f), val_, child(0)->val(),
            child(1)->val());
  }

  // Add sums over the axes along which an input was broadcast.
  void backward() override {
    for (const int i : {0, 1}) {
      if (!child(i)->trainable()) continue;
      Add(_1 * clip(_2 - _3, 1), child(i)->grad(), adj_, child(i)->val(), child(1 - i)->val());
    }
  }
};

}  // namespace

int main() try {
  Config::seed = 1;
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);

  const GradientCheckResult result = checkGradients(graph, [&] {
    auto x = graph->constant({9, 20}, inits::normal());
    auto w = graph->param("w", {20, 5}, inits::glorotUniform());
    auto target = graph->param("target", {1, 5}, inits::normal());
    return Expression<HuberLoss>(dot(x, w), target);
  });
  std::cout << result.toString() << '\n';
  return result.passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
