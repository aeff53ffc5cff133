// The `gemm` workload: a square float32 `dot`, packing included, alternating with the machine's
// peak. Prints the GFLOP/s of each as JSON, a line a round.
// Usage: bench_gemm THREADS ROUNDS SIZE
#include <weft/weft.h>

#include <chrono>
#include <iostream>

#include "peak.h"

namespace {

using namespace weft;

// A few elements against sums in double precision.
void check(const Expr& a, const Expr& b, const Expr& product) {
  const size_t n = a->shape()[0];
  for (size_t element = 0; element < n * n; element += n * n / 61 + 1) {
    double expected = 0;
    for (size_t k = 0; k < n; ++k) {
      expected +=
          a->val()->get<double>(element / n * n + k) * b->val()->get<double>(k * n + element % n);
    }
    if (!(std::abs(product->val()->get(element) - expected) <= 1e-6 * static_cast<double>(n))) {
      throwError("element {} of the product is wrong", element);
    }
  }
}

double measureProduct(const Ptr<ExpressionGraph>& graph, int n) {
  graph->clear();
  const Expr a = graph->param("a", {n, n}, inits::uniform(-1, 1));
  const Expr b = graph->param("b", {n, n}, inits::uniform(-1, 1));
  graph->forward();
  const auto start = std::chrono::steady_clock::now();
  const Expr product = dot(a, b);
  graph->forward();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  check(a, b, product);
  return 2.0 * n * n * n / taken.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throwError("usage: bench_gemm THREADS ROUNDS SIZE");
  const int size = std::stoi(argv[3]);
  // Not an inference graph, which would keep the product and its packed operand.
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  graph->getBackend()->setThreads(std::stoul(argv[1]));

  measureProduct(graph, size);  // the first one also gets the memory
  for (int round = std::stoi(argv[2]); round > 0; --round) {
    const double peak = measurePeak(graph->getBackend()->getThreads());
    std::cout << R"({"weft":)" << measureProduct(graph, size) << R"(,"loop":)" << peak << "}\n";
  }
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
