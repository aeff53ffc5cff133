// Continues a prompt with distilbert/distilgpt2. Token ids go in and come out.
#include "gpt2.h"

#include <iostream>

using namespace weft;

int main(int argc, char** argv) try {
  if (argc != 3) throwError("usage: example_gpt2 MODEL_FOLDER NEW_TOKENS < TOKEN_IDS");
  std::vector<IndexType> prompt;
  for (IndexType id = 0; std::cin >> id;) prompt.push_back(id);
  if (!std::cin.eof() || prompt.empty()) throwError("the prompt is not a list of token ids");

  auto graph = New<ExpressionGraph>(/*inference=*/true);
  graph->setDevice(CPU0);
  graph->load(New<io::ModelWeights>(std::string(argv[1]) + "/model.safetensors"));
  for (const IndexType id : gpt2::generate(graph, prompt, std::stoul(argv[2])))
    std::cout << id << ' ';
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
