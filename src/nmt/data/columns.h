#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memories/memory.h"
#include "options/parsed/corpus.h"
#include "text/parallel_reader.h"

namespace weft::nmt {

/// Which files, or fields of one file, hold the parts of a corpus.
struct Columns {
  /// For a model of so many texts.
  Columns(const CorpusFiles& corpus, size_t sides);

  /// `summaries` gets a sentence about each translation memory.
  ParallelReader open(std::vector<std::string>* summaries = nullptr) const;
  const std::string& fileOf(size_t column) const { return files[fields > 1 ? 0 : column]; }
  /// False for a pipe or the standard input.
  bool canBeReadAgain() const;

  std::vector<std::string> files;
  /// Unless it is empty, the files are translation memories, which come one after the other.
  std::optional<MemoryOptions> memories;
  size_t fields = 1;
  ParallelReader::Form form = ParallelReader::Form::corpus;
  /// One and the same for a language model.
  size_t source = 0;
  size_t target = 0;
  std::optional<size_t> alignment;
  std::optional<size_t> weights;
};

}  // namespace weft::nmt
