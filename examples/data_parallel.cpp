// Fits a curve on any number of workers, with the same result: mpirun -n 3 example_data_parallel
#include <weft/nn.h>
#include <weft/optim.h>
#include <weft/weft.h>

using namespace weft;

void fit(const Ptr<Team>& team) {
  constexpr size_t kPoints = 600;
  std::vector<float> own;
  for (size_t i = team->rank(); i < kPoints; i += team->size())
    own.push_back(static_cast<float>(i) / 100 - 3);

  auto graph = New<ExpressionGraph>();
  graph->setDevice(team->device());
  graph->getBackend()->getRandomGenerator()->setState(1 + team->rank());  // rank 0's values win
  optim::Optimizer optimizer(graph, {.team = team});
  for (int step = 0; step <= 60; ++step) {
    graph->clear();
    const Expr x = graph->constant({static_cast<int>(own.size()), 1}, inits::fromVector(own));
    const Expr y = nn::Linear{"out", 1}(tanh(nn::Linear{"hidden", 32}(x)));
    const Expr loss = sum(square(y - sin(x)), 0) / static_cast<float>(kPoints);
    optimizer.backward(loss);
    optimizer.update(0.02f);

    std::vector<double> total{loss->val()->scalar()};
    team->sum(total);
    if (team->rank() == 0 && step % 20 == 0) std::cout << "loss " << total[0] << '\n';
  }
}

int main() try { Team::run({CPU0}, fit); } catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
