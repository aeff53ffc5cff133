// The `gemm` workload: a square float32 `dot`, packing included, alternating with the machine's
// peak. Prints the best GFLOP/s of each as JSON.
// Usage: bench_gemm SIZE THREADS ROUNDS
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
  if (argc != 4) throwError("usage: bench_gemm SIZE THREADS ROUNDS");
  const int size = std::stoi(argv[1]);
  // Not an inference graph, which would keep the product and its packed operand.
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  graph->getBackend()->setThreads(std::stoul(argv[2]));

  double peak = 0;
  double int8Peak = 0;
  double best = 0;
  for (int round = std::stoi(argv[3]); round > 0; --round) {
    peak = std::max(peak, measurePeak(graph->getBackend()->getThreads()));
    int8Peak = std::max(int8Peak, measureInt8Peak(graph->getBackend()->getThreads()));
    best = std::max(best, measureProduct(graph, size));
  }
  std::cout << R"({"weft":)" << best << R"(,"peak":)" << peak << R"(,"int8":)" << int8Peak << "}\n";
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
