#include <fmt/format.h>

#include "options/flags.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr size_t kIndent = 36;
constexpr size_t kColumns = 100;

std::string_view introduction(Command command) {
  constexpr std::string_view kTexts[] = {
      "Trains a model, or goes on from the model's last checkpoint.\n\n"
      "Usage: weft train -m model.npz -t text.src text.trg -v vocab.spm vocab.spm [options]\n",
      "Translates each line of the input into one line of output.\n\n"
      "Usage: weft translate -m FILE|FOLDER|ZIP [options] < text\n"
      "       weft translate -c model.npz.decoder.yml [options] < text\n",
      "Prints the log-probability of each target line, given its source line.\n\n"
      "Usage: weft score -m model.npz -v vocab.spm vocab.spm -t text.src text.trg [options]\n",
      "Numbers the words of a text, the most frequent first.\n\n"
      "Usage: weft vocab [options] < text > vocab.yml\n",
      "Writes a model in another form.\n\n"
      "Usage: weft convert -f model.npz -t model.bin\n"
      "       weft convert -f model.npz -t FOLDER   (for Hugging Face's Transformers)\n",
      "Prints a model's architecture and tensors, and checks that its vocabularies and shortlist "
      "fit.\n\n"
      "Usage: weft inspect -m FILE|FOLDER|ZIP [options]\n"};
  return kTexts[static_cast<size_t>(command)];
}

std::string synopsis(const Flag& flag) {
  constexpr std::string_view kOperands[] = {"", "N", "X", "TEXT", "FILE", "PERIOD"};
  std::string operand(kOperands[static_cast<size_t>(flag.domain.kind)]);
  if (!flag.domain.choices.empty()) operand = "NAME";
  if (flag.domain.list) operand += "...";
  if (!flag.bare.empty()) operand = "[" + operand + "]";
  const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "";
  return fmt::format("  {:3} --{} {}", letter, flag.name, operand);
}

// In pieces that stay on one line.
std::vector<std::string> description(const Flag& flag) {
  std::string text(flag.help);
  if (!flag.domain.choices.empty()) {
    text += fmt::format(": {}", fmt::join(splitAt(flag.domain.choices, ' '), ", "));
  }
  std::vector<std::string> pieces;
  for (const std::string_view word : splitAt(text, ' ')) pieces.emplace_back(word);
  if (!flag.fallback.empty() && flag.fallback != "false") {
    pieces.push_back(fmt::format("(default {})", flag.fallback));
  }
  if (!flag.bare.empty()) pieces.push_back(fmt::format("(alone: {})", flag.bare));
  return pieces;
}

std::string entry(const Flag& flag) {
  std::string lines;
  std::string line = synopsis(flag);
  const auto wrap = [&] {
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    line.clear();
  };
  if (line.size() >= kIndent) wrap();
  for (const std::string& word : description(flag)) {
    if (line.size() + 1 + word.size() > kColumns) wrap();
    if (line.size() < kIndent) line.resize(kIndent, ' ');
    line += fmt::format(" {}", word);
  }
  wrap();
  return lines;
}

}  // namespace

std::string Options::help(Command command) {
  std::string text(introduction(command));
  std::string_view section;
  for (const Flag& flag : allFlags()) {
    if ((flag.commands & bitOf(command)) == 0 || flag.help.empty()) continue;
    const bool needsOnlyFiles = command == Command::convert || command == Command::inspect;
    if (needsOnlyFiles && flag.section != "Files" && flag.name != "shortlist" &&
        flag.name != "config")
      continue;
    if (flag.section != section && !(needsOnlyFiles && !section.empty()))
      text += fmt::format("\n{}:\n", flag.section);
    section = flag.section;
    text += entry(flag);
  }
  return text;
}

}  // namespace weft::nmt
