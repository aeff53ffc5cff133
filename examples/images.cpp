// Trains a convolutional classifier on train.npz for as many epochs as its argument says. Run
// again, it goes on from its checkpoint.
#include <weft/nn.h>
#include <weft/optim.h>

#include <filesystem>
#include <iostream>

using namespace weft;

const nn::Sequential net{
    nn::Conv2d{"conv1", 16, 3, {.padding = 1}},
    nn::BatchNorm{"norm1"},
    relu,
    [](const Expr& x) { return maxPool2d(x, 2); },
    nn::Conv2d{"conv2", 32, 3, {.padding = 1}},
    nn::BatchNorm{"norm2"},
    relu,
    [](const Expr& x) { return reshape(maxPool2d(x, 8), {x->shape()[0], 32}); },
    nn::Dropout{0.1f},
    nn::Linear{"classes", 4}};

float accuracy(const Ptr<ExpressionGraph>& graph, const nn::Batch& batch) {
  graph->clear();
  graph->setTraining(false);
  const Expr guesses = flatten(topkIndices(net(batch.floats(graph, "x")), 1, -1));
  const Expr share = meanAll(cast(eq(guesses, batch.indices(graph, "y"))));
  graph->forward();
  graph->setTraining(true);
  return share->scalar();
}

int main(int argc, char** argv) try {
  Config::seed = 1;
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  nn::Dataset train({"train.npz"}, {.batchSize = 32});
  const nn::Batch test(io::loadItems("test.npz"));
  optim::Optimizer adamW(graph, {.weightDecay = 0.01f, .groups = {{"*.bias", 1, 0}}});
  const optim::Schedule schedule{.rate = 0.02f, .warmup = {20}, .annealUntil = {400}};
  if (std::filesystem::exists("checkpoint.npz")) adamW.resume("checkpoint.npz");

  while (adamW.steps() < train.batchesPerEpoch() * (argc > 1 ? std::stoul(argv[1]) : 4)) {
    const nn::Batch batch = train.batch(adamW.steps());
    graph->clear();
    const Expr logits = net(batch.floats(graph, "x"));
    graph->backward(meanAll(cross_entropy(logits, batch.indices(graph, "y"))));
    adamW.update(schedule.rateAt(adamW.steps()));
    if (adamW.steps() % train.batchesPerEpoch() != 0) continue;
    adamW.save("checkpoint.npz");
    std::cout << "step " << adamW.steps() << ": accuracy " << accuracy(graph, test) << '\n';
  }
  graph->save("model.safetensors");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
