#include "memories/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "documents/formats.h"
#include "documents/scanning.h"
#include "memories/formats.h"
#include "memories/language_choice.h"
#include "text/byte_source.h"
#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

std::string memorySuffixOf(const std::string& file) {
  return lowerCase(std::filesystem::path(unpackedName(file)).extension());
}

/// Null for a table.
UnitReader* unitReaderOf(const std::string& file) {
  const std::string_view format = formatOfFile(file);
  const std::string suffix = memorySuffixOf(file);
  if (suffix == ".tmx") return readTmxUnits;
  if (format == "xliff" || isNamedIn(".sdlxliff .mqxliff .mxliff", suffix)) return readXliffUnits;
  return format == "po" ? readPoUnits : nullptr;
}

bool isNamedAsTable(const std::string& file) {
  return isNamedIn(".csv .tsv .tab .txt", memorySuffixOf(file));
}

/// A pipe cannot be looked at twice.
bool startsWithLanguages(const std::string& file, const MemoryOptions& options) {
  if (!isRegularFile(file) || file == "stdin") return false;
  std::string start;
  for (ByteSource source(file); start.empty() && source.appendTo(start);) {
  }
  return namesLanguages(afterByteOrderMarks(start.substr(0, start.find('\n'))), options);
}

/// The text of the unit's best variant among those tags, or null.
const std::string* variantIn(const MemoryUnit& unit, const LanguageChoice::Ranks& ranks) {
  const std::string* best = nullptr;
  int bestRank = 0;
  for (const auto& [tag, text] : unit) {
    const auto found = ranks.find(tag);
    if (found == ranks.end() || found->second <= bestRank || isBlank(text)) continue;
    best = &text;
    bestRank = found->second;
  }
  return best;
}

PairsOfFile pairsOfUnits(const MemoryUnits& memory, const std::string& file,
                         const MemoryOptions& options) {
  PairsOfFile result{.leftOut = memory.unfinished};
  std::set<std::string> tags;
  for (const MemoryUnit& unit : memory.units) {
    for (const auto& [tag, text] : unit) tags.insert(tag);
  }
  if (tags.empty()) return result;
  const LanguageChoice choice(tags, memory.sourceTag, options);
  if (!choice.isMade()) throwError("{}: {}", file, choice.obstacle());
  result.direction = choice.direction();
  for (const MemoryUnit& unit : memory.units) {
    const std::string* source = variantIn(unit, choice.source);
    const std::string* target = variantIn(unit, choice.target);
    if (source && target) {
      result.pairs.push_back({*source, *target});
    } else {
      ++result.leftOut;
    }
  }
  return result;
}

}  // namespace

bool areMemories(const std::vector<std::string>& files, const MemoryOptions& options, bool isTsv) {
  const auto isCsv = [](const std::string& file) { return memorySuffixOf(file) == ".csv"; };
  const auto isMemory = [](const std::string& file) {
    return unitReaderOf(file) != nullptr || isNamedAsTable(file);
  };
  if (files.empty()) return false;
  if (files.size() == 1 && !options.columns.empty()) return true;
  if (files.size() == 1 && isTsv)
    return unitReaderOf(files[0]) || isCsv(files[0]) || startsWithLanguages(files[0], options);
  if (!std::ranges::all_of(files, isMemory)) return false;
  // Two files that are named like tables may just as well hold a side each.
  return files.size() != 2 || std::ranges::any_of(files, unitReaderOf) ||
         startsWithLanguages(files[0], options) ||
         (!options.columns.empty() && std::ranges::all_of(files, isCsv));
}

Memory readMemory(const std::string& file, const MemoryOptions& options) {
  UnitReader* read = unitReaderOf(file);
  PairsOfFile own = read ? pairsOfUnits(read(readDocumentBytes(file), file, options), file, options)
                         : readTablePairs(readDocumentBytes(file), file, options);
  std::string summary = fmt::format("{} has {} pairs{}", file, fmt::group_digits(own.pairs.size()),
                                    own.direction.empty() ? "" : ' ' + own.direction);
  if (own.leftOut > 0)
    summary += fmt::format("; {} other entries lack a side, or are marked as unfinished",
                           fmt::group_digits(own.leftOut));
  if (own.pairs.empty()) throw Error(summary);
  return {std::move(own.pairs), std::move(summary)};
}

}  // namespace weft::nmt
