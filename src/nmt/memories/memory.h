// Translation memories: files that hold both sides of a corpus, as translators' tools save it.
#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

struct MemoryOptions {
  /// Codes or names. One that is empty is taken from the file, if that leaves no choice.
  std::string sourceLanguage, targetLanguage;
  /// None, or a table's source and target column, by number from 1 or by heading.
  std::vector<std::string> columns;
};

/// Each text is one line of plain UTF-8 that is not blank, without tabs or the format's markup.
struct MemoryPair {
  std::string source, target;
};

struct Memory {
  /// In the order of the file. There is at least one.
  std::vector<MemoryPair> pairs;
  /// A sentence for the log, which says what was taken and what was left out.
  std::string summary;
};

/// Whether the files are memories, and not the two sides of a corpus or Marian's TSV. With `isTsv`,
/// a table is a memory only if the options name its columns, or its first line names the languages.
bool areMemories(const std::vector<std::string>& files, const MemoryOptions& options,
                 bool isTsv = false);

/// TMX, XLIFF or gettext's PO by the file's suffix, and otherwise a table of CSV or TSV.
Memory readMemory(const std::string& file, const MemoryOptions& options);

}  // namespace weft::nmt
