#include "options/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "weft/error.h"

namespace weft::nmt {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Empty if nothing comes close.
std::string_view closestName(Command command, std::string_view name) {
  constexpr size_t kLongestName = 64;
  name = name.substr(0, kLongestName);
  std::string_view closest;
  size_t least = 2 + name.size() / 4;
  for (const Flag& flag : allFlags()) {
    if ((flag.commands & bitOf(command)) == 0) continue;
    const bool shortened = name.size() > 3 && flag.name.find(name) != std::string_view::npos;
    const size_t distance = std::min(editDistance(name, flag.name), shortened ? 2 : SIZE_MAX);
    if (distance < least) {
      least = distance;
      closest = flag.name;
    }
  }
  return closest;
}

}  // namespace

std::string_view nameOf(Command command) {
  constexpr std::string_view kNames[] = {"train",   "translate", "score", "vocab",    "convert",
                                         "inspect", "generate",  "serve", "evaluate", "distil"};
  return kNames[static_cast<size_t>(command)];
}

const Flag* findFlag(Command command, std::string_view name) {
  const std::vector<Flag>& flags = allFlags();
  const auto found = std::ranges::find_if(flags, [&](const Flag& flag) {
    return flag.name == name && (flag.commands & bitOf(command)) != 0;
  });
  return found == flags.end() ? nullptr : &*found;
}

bool isSharedWithTranslate(Command command, std::string_view name) {
  const Flag* flag = findFlag(command, name);
  return flag && (flag == findFlag(Command::translate, name) || name == "vocabs");
}

std::string modelOption(Command command) {
  return command == Command::convert ? "from" : findFlag(command, "models") ? "models" : "model";
}

const Flag& requireFlag(Command command, std::string_view name) {
  if (const Flag* flag = findFlag(command, name)) return *flag;
  std::string message = fmt::format("weft {} has no option '{}'", nameOf(command), name);
  for (const Command other : kCommands) {
    if (findFlag(other, name)) {
      message += fmt::format(" (weft {} has)", nameOf(other));
      break;
    }
  }
  const std::string_view closest = closestName(command, name);
  if (closest.empty()) throwError("{}; see weft {} --help", message, nameOf(command));
  throwError("{}; did you mean '{}'?", message, closest);
}

}  // namespace weft::nmt
