// weft's side of the `train` workload: runs the real trainer and prints each update as a line of
// JSON, with its batch, so that a peer can repeat it.
// Usage: bench_train OPTIONS-OF-WEFT-TRAIN
#include <weft/nmt.h>

#include <chrono>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <utility>

namespace {

void print(const weft::nmt::Sentences& sentences) {
  for (size_t i = 0; i < sentences.size(); ++i) {
    const char* before = i == 0 ? "[[" : "],[";
    for (const weft::nmt::Word word : sentences[i]) std::cout << std::exchange(before, ",") << word;
  }
  std::cout << "]]";
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace weft::nmt;
  using Clock = std::chrono::steady_clock;
  const Options options = Options::fromArguments(Command::train, {argv + 1, argv + argc});
  Trainer trainer(options);
  // The peer starts from the same parameters. Like the peer, a timed run saves nothing.
  if (!std::filesystem::exists(options.get<std::string>("model"))) trainer.save();
  while (true) {
    const Clock::time_point start = Clock::now();
    const std::optional<Update> update = trainer.step();
    const std::chrono::duration<double> taken = Clock::now() - start;
    if (!update) return 0;
    std::cout << std::setprecision(10) << R"({"seconds":)" << taken.count() << R"(,"cost":)"
              << update->cost << R"(,"source":)";
    print(update->batch.source);
    std::cout << R"(,"target":)";
    print(update->batch.target);
    std::cout << "}\n";
  }
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
