#include "evaluate/model_trial.h"

#include <chrono>
#include <filesystem>
#include <set>

#include "evaluate/bleu_tokenizers.h"
#include "text/files.h"
#include "text/line_reader.h"
#include "text/output.h"
#include "text/tokens.h"
#include "weft/io.h"
#include "weft/nmt/translator.h"

namespace weft::nmt {
namespace {

/// Where there are no spaces between words, each character counts.
size_t countWordsOf(const TextLines& lines) {
  const std::string_view tokenizer = bleuTokenizerFor(lines);
  size_t words = 0;
  for (const std::string& line : lines)
    words += splitAt(tokenizer == "13a" ? line : tokenizedForBleu(line, tokenizer), ' ').size();
  return words;
}

}  // namespace

Contender tryModel(std::string name, Options options, const TextLines& source) {
  namespace fs = std::filesystem;
  const auto folder = io::Temporary::privateFolder(fs::temp_directory_path() / "weft-");
  const std::string input = folder->path() + "/source";
  const std::string output = folder->path() + "/translation";
  writeOutput(input, [&](const Writer& write) {
    for (const std::string& line : source) write(line + '\n');
  });
  options.set("input", input).set("output", output);

  std::set<fs::path> files;
  Translator translator = [&] {
    const ReadWatch watch(
        [&](const std::string& file) { files.insert(fs::weakly_canonical(file)); });
    return Translator(options);
  }();
  double bytes = 0;
  // What was unpacked for loading is gone by now.
  for (const fs::path& file : files)
    bytes += fs::is_regular_file(file) ? static_cast<double>(fs::file_size(file)) : 0;

  const auto started = std::chrono::steady_clock::now();
  translator.run();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  Contender own{.name = std::move(name),
                .wordsPerSecond = static_cast<double>(countWordsOf(source)) / taken.count(),
                .megabytes = bytes / 1e6};
  LineReader reader(output);
  for (std::string line; reader.next(line);) own.lines.push_back(line);
  return own;
}

}  // namespace weft::nmt
