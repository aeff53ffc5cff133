// One step by hand: build a graph, run it, read a value and a gradient.
// With a file name as its argument, it also draws the graph.
#include <weft/weft.h>

using namespace weft;

int main(int argc, char** argv) try {
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);

  auto x = graph->constant({1, 2}, inits::fromVector(std::vector<float>{1, 2}));
  auto w = graph->param("w", {2, 1}, inits::fromValue(0.5f));
  auto loss = square(dot(x, w) - 3);
  if (argc > 1) graph->graphviz(argv[1]);

  graph->forward();
  graph->backward();
  std::cout << "loss = " << loss->scalar() << '\n' << w->grad()->debug(2);

  // The loss is (1.5 - 3)^2, and its gradient 2 * (1.5 - 3) * x.
  return loss->scalar() == 2.25f && w->grad()->get(1) == -6 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
