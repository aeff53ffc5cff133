// weft's side of generating on a GPU. For each line of token ids on the input it generates an
// answer, and prints the time and the answer's ids as JSON. Usage: bench_generate
// OPTIONS-OF-WEFT-GENERATE
#include <weft/nmt.h>

#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>

int main(int argc, char** argv) try {
  using namespace weft::nmt;
  using Clock = std::chrono::steady_clock;
  const Generator generator(Options::fromArguments(Command::generate, {argv + 1, argv + argc}));
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream ids(line);
    const Sentence prompt(std::istream_iterator<Word>(ids), {});
    const Clock::time_point start = Clock::now();
    const Sentence answer = generator.generate({prompt})[0].words;
    const std::chrono::duration<double> taken = Clock::now() - start;

    std::cout << R"({"seconds":)" << taken.count() << R"(,"answer":[)";
    for (size_t i = 0; i < answer.size(); ++i) std::cout << (i == 0 ? "" : ",") << answer[i];
    std::cout << "]}\n" << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
