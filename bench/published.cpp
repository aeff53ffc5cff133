// weft's side of the published models, on the code of their examples. It saves generated inputs and
// what one step makes of them, and then serves timings.
// Usage: bench_published RESULTS.npz THREADS WORKLOAD MODEL_FOLDER SIZE
#include <weft/optim.h>

#include <map>
#include <random>

#include "../examples/published/gpt2.h"
#include "../examples/published/minilm.h"
#include "../examples/published/resnet.h"
#include "serve.h"

using namespace weft;

namespace {

using Graph = Ptr<ExpressionGraph>;
using Ids = std::vector<IndexType>;
using Items = std::vector<io::Item>;
using Step = std::function<io::Item()>;

Ids randomIds(size_t count, IndexType first, IndexType last) {
  std::mt19937 random(1);
  Ids ids(count);
  for (IndexType& id : ids) id = std::uniform_int_distribution(first, last)(random);
  return ids;
}

io::Item valueOf(const Expr& node) {
  node->graph()->forward();
  io::Item item;
  node->val()->get(item, "result");
  return item;
}

Step embedding(const Graph& graph, int sentences, Items& inputs) {
  std::mt19937 random(1);
  Ids lengths(sentences);
  for (IndexType& length : lengths)
    length = std::clamp(std::lognormal_distribution(3.0, 0.6)(random), 4.0, 128.0);
  const Ids ids = randomIds(std::reduce(lengths.begin(), lengths.end()), 1000, 30000);
  inputs = {io::fromVector(ids, "ids"), io::fromVector(lengths, "lengths")};
  return [=] {
    graph->clear();
    return valueOf(minilm::embed(graph, ids, lengths));
  };
}

Step generating(const Graph& graph, int tokens, Items& inputs) {
  const Ids prompt = randomIds(12, 256, 3000);
  inputs = {io::fromVector(prompt, "prompt")};
  return [=] { return io::fromVector(gpt2::generate(graph, prompt, tokens), "result"); };
}

Step classifying(const Graph& graph, int batch, Items& inputs) {
  const io::Item images = valueOf(graph->constant({batch, 224, 224, 3}, inits::normal()));
  const Ids labels = randomIds(batch, 0, 999);
  inputs = {images, io::fromVector(labels, "labels")};
  inputs[0].name = "images";
  const io::Item inPlace{.shape = images.shape, .mapped = true, .ptr = inputs[0].data()};
  const auto sgd = New<optim::Optimizer>(
      graph, optim::OptimizerOptions{.algorithm = optim::Algorithm::sgd, .momentum = 0.9f});
  return [=, net = resnet::model()] {
    graph->clear();
    const Expr logits = net(graph->constant(inPlace.shape, inits::fromItem(inPlace)));
    if (graph->isTraining()) {
      graph->backward(meanAll(cross_entropy(logits, graph->indices(labels))));
      sgd->update(1e-4f);
    }
    return valueOf(logits);
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6)
    throwError("usage: bench_published RESULTS.npz THREADS WORKLOAD MODEL_FOLDER SIZE");
  const std::map<std::string, Step (*)(const Graph&, int, Items&)> workloads{
      {"minilm", embedding},
      {"gpt2", generating},
      {"resnet", classifying},
      {"resnet-train", classifying}};
  const std::string name = argv[3];
  Config::seed = 1;
  const auto graph = New<ExpressionGraph>(name != "resnet-train");
  graph->setDevice(CPU0);
  graph->getBackend()->setThreads(std::stoul(argv[2]));
  graph->load(New<io::ModelWeights>(std::string(argv[4]) + "/model.safetensors"));

  Items items;
  const Step step = workloads.at(name)(graph, std::stoi(argv[5]), items);
  step();  // a second step of training shows whether the first one's update was right
  items.push_back(step());
  io::saveItems(argv[1], items);
  serve(graph, step);
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
