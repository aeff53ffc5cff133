#pragma once

#include <weft/graph.h>

#include <algorithm>
#include <chrono>
#include <iostream>

/// For each number of seconds on the input, repeats `step` for that long and prints the median time
/// as JSON.
template <class Step>
void serve(const weft::Ptr<weft::ExpressionGraph>& graph, const Step& step) {
  using Clock = std::chrono::steady_clock;
  for (double budget = 0; std::cin >> budget;) {
    std::vector<double> seconds;
    for (double spent = 0; spent <= budget; spent += seconds.back()) {
      const Clock::time_point start = Clock::now();
      step();
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    std::cout << R"({"seconds":)" << seconds[seconds.size() / 2] << R"(,"workspace":)"
              << graph->allocator()->peak() << "}\n"
              << std::flush;
  }
}
