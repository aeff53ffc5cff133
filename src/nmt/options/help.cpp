#include "options/help.h"

#include <fmt/format.h>

#include "text/tokens.h"

namespace weft::nmt {
std::string_view introductionOf(Command command) {
  switch (command) {
    case Command::train:
      return "Trains a model, or goes on from the model's last checkpoint.\n\n"
             "Usage: weft train -m model.npz -t text.src text.trg -v vocab.spm vocab.spm "
             "[options]\n";
    case Command::distil:
      return "Trains a small, fast student on a teacher's translations of a text, or goes on doing "
             "so.\n\n"
             "Usage: weft distil --teacher MODEL -t text.en -m student.npz [options]\n\n"
             "The options of search are the teacher's. Those of weft train, such as --after and "
             "--dim-vocabs,\nare the student's, and their defaults suit the size of the text.\n";
    case Command::translate:
      return "Translates each line of the input into one line of output.\n\n"
             "Usage: weft translate -m FILE|FOLDER|ARCHIVE [options] < text\n"
             "       weft translate -c model.npz.decoder.yml [options] < text\n";
    case Command::score:
      return "Prints the log-probability of each target line, given its source line.\n\n"
             "Usage: weft score -m model.npz -v vocab.spm vocab.spm -t text.src text.trg "
             "[options]\n";
    case Command::generate:
      return "Has a language model go on from a prompt, or answer it, and prints the text as it "
             "comes.\n\n"
             "Usage: weft generate -m FOLDER -p TEXT [options]\n"
             "       weft generate -m FOLDER --chat [options]\n";
    case Command::serve:
      return "Serves translations on a web page, by LibreTranslate's API and on Marian's "
             "WebSocket.\n\n"
             "Usage: weft serve -m en-de=MODEL -m de-en=OTHER [options]\n"
             "       weft serve -m MODEL [options]   (if the model knows its languages)\n";
    case Command::vocab:
      return "Numbers the words of a text, the most frequent first.\n\n"
             "Usage: weft vocab [options] < text > vocab.yml\n";
    case Command::evaluate:
      return "Prints sacreBLEU's BLEU and chrF of a translation, or compares several in a "
             "table.\n\n"
             "Usage: weft evaluate -r reference < translation\n"
             "       weft evaluate -r reference -i translation other [options]\n"
             "       weft evaluate -r reference -s source -m MODEL OTHER [options]\n";
    case Command::convert:
      return "Writes a model in another form.\n\n"
             "Usage: weft convert -f model.npz -t model.bin\n"
             "       weft convert -f model.npz -t FOLDER   (for Hugging Face's Transformers)\n"
             "       weft convert -f model.npz -t FOLDER --format firefox --source-lang en "
             "--target-lang de \\\n"
             "         --calibrate text.en text.de\n";
    default:
      return "Prints a model's architecture and tensors, and checks that its vocabularies and "
             "shortlist fit.\n\n"
             "Usage: weft inspect -m FILE|FOLDER|ARCHIVE [options]\n";
  }
}

std::string synopsisOf(const Flag& flag) {
  constexpr std::string_view kOperands[] = {"", "N", "X", "TEXT", "FILE", "PERIOD"};
  std::string operand(kOperands[static_cast<size_t>(flag.domain.kind)]);
  if (!flag.domain.choices.empty()) operand = "NAME";
  if (flag.domain.list) operand += "...";
  if (!flag.bare.empty()) operand = "[" + operand + "]";
  const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "";
  return fmt::format("  {:3} --{} {}", letter, flag.name, operand);
}

std::vector<std::string> descriptionOf(const Flag& flag) {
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

std::vector<const Flag*> listedFlags(Command command) {
  const bool needsOnlyFiles = command == Command::inspect;
  std::vector<const Flag*> flags;
  for (const Flag& flag : allFlags()) {
    if ((flag.commands & bitOf(command)) == 0 || flag.help.empty()) continue;
    // The defaults of the others are not those of the table.
    if (command == Command::distil && flag.commands != kDistil && flag.role != Role::carried &&
        flag.section != "General")
      continue;
    if ((command == Command::generate || command == Command::serve) &&
        flag.section.starts_with("Architecture"))
      continue;
    if (!needsOnlyFiles || flag.section == "Files" || flag.name == "shortlist" ||
        flag.name == "config" || flag.role == Role::carried)
      flags.push_back(&flag);
  }
  return flags;
}

namespace {

constexpr size_t kIndent = 36;
constexpr size_t kColumns = 100;

std::string entry(const Flag& flag) {
  std::string lines;
  std::string line = synopsisOf(flag);
  const auto wrap = [&] {
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    line.clear();
  };
  if (line.size() >= kIndent) wrap();
  for (const std::string& word : descriptionOf(flag)) {
    if (line.size() + 1 + word.size() > kColumns) wrap();
    if (line.size() < kIndent) line.resize(kIndent, ' ');
    line += fmt::format(" {}", word);
  }
  wrap();
  return lines;
}

}  // namespace

std::string Options::help(Command command) {
  std::string text(introductionOf(command));
  std::string_view section;
  const bool isShort = command == Command::inspect;
  for (const Flag* flag : listedFlags(command)) {
    if (flag->section != section && (section.empty() || !isShort))
      text += fmt::format("\n{}:\n", flag->section);
    section = flag->section;
    text += entry(*flag);
  }
  return text;
}

}  // namespace weft::nmt
