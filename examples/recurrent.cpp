// An LSTM learns to recall the first symbol of a sequence. The lengths vary, so every step builds
// another graph.
#include <weft/optim.h>
#include <weft/weft.h>

#include <random>

using namespace weft;

namespace {

constexpr int kSymbols = 8;
constexpr int kWidth = 32;
constexpr int kBatch = 64;

Expr recallLoss(const Ptr<ExpressionGraph>& graph, int length, std::mt19937& random) {
  auto inputs = graph->param("inputs", {kSymbols, 4 * kWidth}, inits::glorotUniform());
  auto recurrence = graph->param("recurrence", {kWidth, 4 * kWidth}, inits::glorotUniform());
  auto bias = graph->param("bias", {1, 4 * kWidth}, inits::zeros());
  auto readout = graph->param("readout", {kWidth, kSymbols}, inits::glorotUniform());

  Expr state = graph->zeros({kBatch, kWidth});
  Expr cell = state;
  std::vector<IndexType> first;
  for (int t = 0; t < length; ++t) {
    std::vector<IndexType> symbols(kBatch);
    for (IndexType& symbol : symbols) symbol = random() % kSymbols;
    if (t == 0) first = symbols;
    auto fromInput = rows(inputs, symbols);
    auto fromState = dot(state, recurrence);
    cell = rnn::lstmOpsC({cell, fromInput, fromState, bias});
    state = rnn::lstmOpsO({cell, fromInput, fromState, bias});
  }
  return mean(cross_entropy(dot(state, readout), graph->indices(first)), 0);
}

}  // namespace

int main() try {
  Config::seed = 1;
  std::mt19937 random(1);
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  optim::Optimizer adam(graph, {.algorithm = optim::Algorithm::adam});

  float last = 0;
  for (int step = 0; step <= 400; ++step) {
    graph->clear();
    auto loss = recallLoss(graph, 4 + step % 7, random);
    graph->backprop();
    adam.update(0.01f);
    last = loss->scalar();
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << last << '\n';
  }
  return last < 0.1f ? 0 : 1;  // guessing would give log 8, about 2.08
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
