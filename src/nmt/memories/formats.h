// What the reader of each format of memories gives. `name` is what errors call the file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "memories/memory.h"

namespace weft::nmt {

struct MemoryVariant {
  /// Of its language, as the file spells it.
  std::string tag;
  std::string text;
};
/// One text in several languages.
using MemoryUnit = std::vector<MemoryVariant>;

struct MemoryUnits {
  std::vector<MemoryUnit> units;
  /// Empty unless the file says which language it was translated from.
  std::string sourceTag;
  /// The entries that are no units, as they are drafts or are not translated.
  size_t unfinished = 0;
};

using UnitReader = MemoryUnits(std::string bytes, const std::string& name,
                               const MemoryOptions& options);
UnitReader readTmxUnits, readXliffUnits, readPoUnits;

struct PairsOfFile {
  std::vector<MemoryPair> pairs;
  /// Such as `from en-US into de-DE`.
  std::string direction;
  size_t leftOut = 0;
};

PairsOfFile readTablePairs(const std::string& bytes, const std::string& name,
                           const MemoryOptions& options);
/// Whether a table's line has a heading for each of the two languages, which the options must name.
bool namesLanguages(std::string_view line, const MemoryOptions& options);

}  // namespace weft::nmt
