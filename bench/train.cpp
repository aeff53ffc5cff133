// weft's side of the `train` workload: runs the real trainer and prints each update as a line of
// JSON, with its batch, so that a peer can repeat it. Each update waits for a line of input, or
// for the input's end, so that the peer can have its turn in between.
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

void printUpdates(const weft::nmt::Options& options, const weft::Ptr<weft::Team>& team) {
  using Clock = std::chrono::steady_clock;
  const bool isNew = !std::filesystem::exists(options.get<std::string>("model"));
  weft::nmt::Trainer trainer(options, team);
  // The peer starts from the same parameters. Like the peer, a timed run saves nothing.
  if (isNew) trainer.save();
  for (std::string line;;) {
    std::getline(std::cin, line);
    const Clock::time_point start = Clock::now();
    const std::optional<weft::nmt::Update> update = trainer.step();
    const std::chrono::duration<double> taken = Clock::now() - start;
    if (!update) return;
    if (team && team->rank() > 0) continue;
    std::cout << std::setprecision(10) << R"({"seconds":)" << taken.count() << R"(,"cost":)"
              << update->cost << R"(,"source":)";
    print(update->batch.source);
    std::cout << R"(,"target":)";
    print(update->batch.target);
    std::cout << "}\n" << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace weft::nmt;
  const Options options = Options::fromArguments(Command::train, {argv + 1, argv + argc});
  if (options.getList<std::string>("devices").empty()) {
    weft::Team::run({weft::CPU0}, [&](const auto& team) { printUpdates(options, team); });
  } else {
    printUpdates(options, nullptr);
  }
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
