// Classifies images with timm/resnet18.a1_in1k, and takes one step of fine-tuning on them.
// INPUT.npz holds `images` and `labels`. OUTPUT.npz gets the logits and the step's gradients.
#include "resnet.h"

#include <weft/optim.h>

#include <iostream>

using namespace weft;

int main(int argc, char** argv) try {
  if (argc != 4) throwError("usage: example_resnet MODEL_FOLDER INPUT.npz OUTPUT.npz");
  auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  graph->load(std::string(argv[1]) + "/model.safetensors");
  const nn::Sequential net = resnet::model();
  const nn::Batch batch(io::loadItems(argv[2]));
  std::vector<io::Item> results;

  graph->setTraining(false);
  const Expr logits = net(batch.floats(graph, "images"));
  graph->forward();
  logits->val()->get(results.emplace_back(), "logits");

  graph->clear();
  graph->setTraining(true);
  const Expr loss =
      meanAll(cross_entropy(net(batch.floats(graph, "images")), batch.indices(graph, "labels")));
  graph->backward(loss);
  for (const Expr& parameter : *graph->params(Type::float32)) {
    if (parameter->trainable()) parameter->grad()->get(results.emplace_back(), parameter->name());
  }
  optim::Optimizer sgd(graph, {.algorithm = optim::Algorithm::sgd, .momentum = 0.9f});
  const float norm = sgd.update(0.01f);
  std::cout << "loss " << loss->scalar() << ", gradient norm " << norm << '\n';
  io::saveItems(argv[3], results);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
