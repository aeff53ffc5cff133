// weft's side of the graph workloads. It saves the inputs, the last value and the gradients of one
// step, and then serves timings.
// Usage: bench_graphs RESULTS.npz THREADS plain|captured|checkpointing MODEL SIZE...
#include "graph_models.h"
#include "serve.h"

using namespace weft;

int main(int argc, char** argv) try {
  if (argc < 6)
    throwError(
        "usage: bench_graphs RESULTS.npz THREADS plain|captured|checkpointing MODEL SIZE...");
  const std::string model = argv[4];
  std::vector<int> sizes;
  for (int i = 5; i < argc; ++i) sizes.push_back(std::stoi(argv[i]));

  Config::seed = 1;
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  graph->getBackend()->setThreads(std::stoul(argv[2]));
  graph->setCheckpointing(std::string(argv[3]) == "checkpointing");
  // The last value is held, as a loss would be.
  Expr last;
  const auto build = [&] {
    last = buildModel(model, graph, sizes);
    graph->backprop();
  };
  Plan plan = std::string(argv[3]) == "captured" ? graph->capture(build) : Plan();
  const auto step = [&] {
    if (plan) return plan.run();
    graph->clear();
    build();
  };

  // On this grid two layers' sums are exact, so the peer's ReLUs fall on the same side of 0.
  using functional::_1;
  step();
  Element(_1 = round(_1 * 64) / 64, graph->params()->vals());

  {
    std::vector<io::Item> items;
    step();
    last->val()->get(items.emplace_back(), "result");
    for (const Expr& parameter : *graph->params()) {
      parameter->val()->get(items.emplace_back(), parameter->name());
      if (parameter->trainable())
        parameter->grad()->get(items.emplace_back(), "d" + parameter->name());
    }
    io::saveItems(argv[1], items);
  }

  serve(graph, step);
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
