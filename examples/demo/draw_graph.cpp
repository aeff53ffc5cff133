// Prints the graph of a two-layer classifier as DOT text.
#include <weft/nn.h>

#include <iostream>

int main() {
  using namespace weft;
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);

  const Expr input = graph->constant({4, 8}, inits::normal());
  input->set_name("input");
  const Expr labels = graph->indices({0, 2, 1, 2});
  labels->set_name("labels");
  const Expr hidden = relu(nn::dense(input, "W1", "b1", 16));
  mean(cross_entropy(nn::dense(hidden, "W2", "b2", 3), labels))->set_name("loss");

  std::cout << graph->graphviz();
}
