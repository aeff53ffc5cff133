#include "options/help.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/tokens.h"

namespace weft::nmt {
std::string_view introductionOf(Command command) {
  switch (command) {
    case Command::train:
      return "Trains a model, or resumes from the model's last checkpoint.\n\n"
             "Usage: weft train -m model.npz -t text.src text.trg -v vocab.spm vocab.spm "
             "[options]\n"
             "       weft train -m tuned.npz -t memory.tmx --pretrained-model MODEL [options]\n";
    case Command::distil:
      return "Trains a small, fast student on a teacher's translations of a text, or resumes that "
             "work.\n\n"
             "Usage: weft distil --teacher MODEL -t text.en -m student.npz [options]\n\n"
             "The search options apply to the teacher. The options of weft train, such as --after "
             "and\n--dim-vocabs, apply to the student, and their defaults suit the size of the "
             "text.\n";
    case Command::translate:
      return "Translates text line by line, or a document with its layout.\n\n"
             "Usage: weft translate -m FILE|FOLDER|ARCHIVE [options] < text\n"
             "       weft translate -c model.npz.decoder.yml [options] < text\n";
    case Command::score:
      return "Prints the log-probability of each target line, given its source line.\n\n"
             "Usage: weft score -m model.npz -v vocab.spm vocab.spm -t text.src text.trg "
             "[options]\n";
    case Command::generate:
      return "Continues or answers a prompt with a language model, and prints the text as it is "
             "made.\n\n"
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

namespace {

std::string_view titleOf(Section section) {
  switch (section) {
    case Section::server:
      return "Server";
    case Section::serverLimits:
      return "Limits of the server";
    case Section::compared:
      return "What is compared";
    case Section::scores:
      return "Scores";
    case Section::distillation:
      return "Teacher and student";
    case Section::prompt:
      return "Prompt";
    case Section::generation:
      return "Generating (the defaults are those of the model's generation config)";
    case Section::files:
      return "Files";
    case Section::training:
      return "Training";
    case Section::optimizer:
      return "Optimizer";
    case Section::validation:
      return "Validation";
    case Section::search:
      return "Search";
    case Section::text:
      return "Text";
    case Section::output:
      return "Output";
    case Section::batches:
      return "Batches";
    case Section::adapters:
      return "Adapters";
    case Section::quantization:
      return "Quantization-aware training";
    case Section::general:
      return "General";
    case Section::architecture:
      break;
  }
  return "Architecture (a model file's own settings win)";
}

/// The flags that most users of the command need, in the order in which they need them.
std::string_view commonFlagsOf(Command command) {
  switch (command) {
    case Command::train:
      return "model train-sets vocabs valid-sets task pretrained-model lora-rank source-lang "
             "target-lang after learn-rate mini-batch devices cpu-threads config";
    case Command::distil:
      return "teacher train-sets model source-lang target-lang shape devices cpu-threads";
    case Command::translate:
      return "models source-lang target-lang input output format glossary gemm-type beam-size "
             "devices cpu-threads config quiet";
    case Command::score:
      return "model train-sets vocabs source-lang target-lang normalize summary output";
    case Command::generate:
      return "models prompt chat system max-new-tokens temperature gemm-type devices cpu-threads";
    case Command::serve:
      return "models host port api-key-file languages gemm-type beam-size glossary devices "
             "cpu-threads config";
    case Command::vocab:
      return "input output max-size";
    case Command::evaluate:
      return "references input models source source-lang target-lang output-format";
    case Command::convert:
      return "from to gemm-type format source-lang target-lang calibrate adapter";
    case Command::inspect:
      break;
  }
  return "models vocabs shortlist adapter output config";
}

bool isListed(Command command, const Flag& flag) {
  if ((flag.commands & bitOf(command)) == 0 || flag.help.empty()) return false;
  // The student's defaults are not those of the table, which --help would show.
  if (command == Command::distil)
    return flag.commands == kDistil || flag.role == Role::carried ||
           flag.section == Section::general;
  if (command == Command::generate || command == Command::serve)
    return flag.section != Section::architecture;
  return command != Command::inspect;
}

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

std::vector<FlagGroup> listedFlags(Command command) {
  const std::vector<std::string_view> common = splitAt(commonFlagsOf(command), ' ');
  std::vector<FlagGroup> groups{{.title = "Common options"}};
  for (const std::string_view name : common) groups[0].flags.push_back(&requireFlag(command, name));
  std::map<Section, std::vector<const Flag*>> others;
  for (const Flag& flag : allFlags()) {
    if (isListed(command, flag) && std::ranges::count(common, flag.name) == 0)
      others[flag.section].push_back(&flag);
  }
  for (auto& [section, flags] : others) groups.push_back({titleOf(section), std::move(flags)});
  return groups;
}

std::string Options::help(Command command) {
  std::string text(introductionOf(command));
  for (const FlagGroup& group : listedFlags(command)) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Flag* flag : group.flags) text += entry(*flag);
  }
  return text;
}

}  // namespace weft::nmt
