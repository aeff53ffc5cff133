// weft's side of the translation workloads. For each number on the input it translates that many
// lines of --input into --output, all at once or one after the other, and prints the time as JSON.
// A format after the number holds for those lines.
// Usage: bench_translate file|line OPTIONS-OF-WEFT-TRANSLATE
#include <weft/nmt.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>

int main(int argc, char** argv) try {
  using namespace weft::nmt;
  using Clock = std::chrono::steady_clock;
  if (argc < 2) weft::throwError("usage: bench_translate file|line OPTIONS");
  const bool isByLine = std::string(argv[1]) == "line";
  const Options options = Options::fromArguments(Command::translate, {argv + 2, argv + argc});
  const Translator loaded(options);
  for (std::string request; std::getline(std::cin, request);) {
    size_t count = 0;
    std::string format;
    std::istringstream(request) >> count >> format;
    Options changes(Command::translate);
    if (!format.empty()) changes.set("format", format);
    Translator translator = loaded.with(changes);
    std::vector<std::string> lines(count);
    std::ifstream input(options.getList<std::string>("input").at(0));
    for (std::string& line : lines) std::getline(input, line);

    const Clock::time_point start = Clock::now();
    std::vector<Translation> results;
    if (isByLine) {
      for (const std::string& line : lines) results.push_back(translator.translate({line})[0]);
    } else {
      results = translator.translate(lines);
    }
    const std::chrono::duration<double> taken = Clock::now() - start;

    std::string text;
    for (const Translation& result : results) text += result.text + '\n';
    weft::io::writeFile(options.get<std::string>("output"), text);
    std::cout << R"({"seconds":)" << taken.count() << "}\n" << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
