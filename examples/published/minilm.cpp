// Embeds sentences with sentence-transformers/all-MiniLM-L6-v2. Each line of the input has one
// sentence's token ids, and OUTPUT.npy gets a row for each.
#include "minilm.h"

#include <iostream>
#include <sstream>

using namespace weft;

int main(int argc, char** argv) try {
  if (argc != 3) throwError("usage: example_minilm MODEL_FOLDER OUTPUT.npy < TOKEN_IDS");
  std::vector<IndexType> ids;
  std::vector<IndexType> lengths;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    lengths.push_back(0);
    for (IndexType id = 0; words >> id; ++lengths.back()) ids.push_back(id);
    if (!words.eof() || lengths.back() == 0)
      throwError("line {} is not a list of token ids", lengths.size());
  }

  auto graph = New<ExpressionGraph>(/*inference=*/true);
  graph->setDevice(CPU0);
  graph->load(New<io::ModelWeights>(std::string(argv[1]) + "/model.safetensors"));
  const Expr embeddings = minilm::embed(graph, ids, lengths);
  graph->forward();
  io::Item result;
  embeddings->val()->get(result, "embeddings");
  io::saveItems(argv[2], {result});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
