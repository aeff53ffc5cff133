// The one table behind the command line, config files, --help and the files that training writes.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/options.h"

namespace weft::nmt {

constexpr Command kCommands[] = {
    Command::train,   Command::translate, Command::score, Command::vocab,    Command::convert,
    Command::inspect, Command::generate,  Command::serve, Command::evaluate, Command::distil};

constexpr unsigned bitOf(Command command) { return 1U << static_cast<unsigned>(command); }
constexpr unsigned kTrain = bitOf(Command::train);
constexpr unsigned kTranslate = bitOf(Command::translate);
constexpr unsigned kScore = bitOf(Command::score);
constexpr unsigned kVocab = bitOf(Command::vocab);
constexpr unsigned kConvert = bitOf(Command::convert);
constexpr unsigned kInspect = bitOf(Command::inspect);
constexpr unsigned kGenerate = bitOf(Command::generate);
/// The table also gives `serve` the flags of `translate`.
constexpr unsigned kServe = bitOf(Command::serve);
/// The table also gives `evaluate` the flags that it hands on to its models.
constexpr unsigned kEvaluate = bitOf(Command::evaluate);
/// The table also gives `distil` most flags of `train`.
constexpr unsigned kDistil = bitOf(Command::distil);
/// The commands that load a model, and the commands that run one.
constexpr unsigned kAll = kTrain | kTranslate | kScore | kConvert | kInspect | kGenerate;
constexpr unsigned kRunning = kTrain | kTranslate | kScore | kGenerate;
/// The commands that read lines of text.
constexpr unsigned kOnCorpus = kTrain | kTranslate | kScore;

/// Values by the names of their flags.
using Settings = std::map<std::string, std::vector<std::string>>;

enum class Kind { boolean, integer, number, text, path, period };

/// What a command does with the files that a flag names.
enum class Use { none, reads, writes, appends, runs };

/// What a flag's values may be.
struct Domain {
  Kind kind = Kind::text;
  double min = std::numeric_limits<float>::lowest();
  double max = std::numeric_limits<float>::max();
  /// If not empty, the only values, with spaces between them.
  std::string_view choices;
  bool list = false;
  Use use = Use::none;
  /// A list with a flag for each entry, since CLI11 would take `[a,b]` apart.
  bool isRepeated = false;
};

enum class Role {
  /// Ordinary.
  setting,
  /// Stored in the model file if it was chosen, where it ranks below flags and configs.
  carried,
  /// Stored in the model file, whose value then outranks every other.
  architecture,
  /// Holds for this run alone, so it is never written to a file.
  action,
  /// Marian's, and without effect on any result.
  ignored,
  /// Marian's, for something that weft lacks: only the choices, which turn that off, are accepted.
  lacking,
};

/// The topic of a flag, in the order of --help.
enum class Section {
  server,
  serverLimits,
  compared,
  scores,
  distillation,
  prompt,
  generation,
  files,
  training,
  optimizer,
  validation,
  search,
  text,
  output,
  batches,
  adapters,
  quantization,
  general,
  architecture,
};

struct Flag {
  std::string_view name;
  /// The short form, or 0.
  char letter = 0;
  unsigned commands = kAll;
  Domain domain;
  /// Spaces separate a list's entries.
  std::string_view fallback;
  /// Empty for a flag that --help leaves out.
  std::string_view help;
  /// The value of the flag given alone; booleans need none.
  std::string_view bare;
  Role role = Role::setting;
  Section section = Section::general;
};

/// Bergamot's older spellings of `gemm-precision`.
constexpr std::string_view kPrecisionSwitches =
    "int16 int8 int8Alpha int8shift int8shiftAlpha int8shiftAll int8shiftAlphaAll optimize8";

/// Every flag. A name recurs where commands differ over it.
const std::vector<Flag>& allFlags();
/// Marian's flags in the roles `ignored` and `lacking`.
std::vector<Flag> foreignFlags();

/// Null if the command has no such flag.
const Flag* findFlag(Command command, std::string_view name);
/// The Error suggests what may have been meant.
const Flag& requireFlag(Command command, std::string_view name);
/// Whether the command has that flag of `translate`, with the same meaning.
bool isSharedWithTranslate(Command command, std::string_view name);
/// The option that names the model: `models`, `model` or `from`.
std::string modelOption(Command command);
std::string_view nameOf(Command command);

}  // namespace weft::nmt
