// Prints one of the machine's limits as JSON, in GFLOP/s or GB/s.
// Usage: bench_limit peak|int8-peak|bandwidth THREADS
#include <algorithm>
#include <iostream>
#include <map>
#include <string>

#include "peak.h"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: bench_limit peak|int8-peak|bandwidth THREADS");
  const std::map<std::string, double (*)(size_t)> loops{
      {"peak", measurePeak},
      {"int8-peak", measureInt8Peak},
      {"bandwidth", [](size_t threads) { return measureBandwidth(threads, kUncachedBytes); }}};
  // The loops are so short that one interruption would understate the limit.
  double best = 0;
  for (int i = 0; i < 3; ++i) best = std::max(best, loops.at(argv[1])(std::stoul(argv[2])));
  std::cout << R"({"rate":)" << best << "}\n";
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
