// Which text a command reads, and how it is batched.
#pragma once

#include <string>
#include <vector>

#include "weft/nmt/corpus.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// Where batching changes no result, this bound on a batch's words bounds its memory.
constexpr size_t kInferenceWords = 2048;

/// What `mini-batch`, `maxi-batch`, `shuffle` and their kin ask for.
BatchOptions batchOptions(const Options& options);

/// The entries of `columns`, which may have commas between them.
std::vector<std::string> columnsOf(const Options& options);

struct CorpusFiles {
  /// Of `train-sets` or `valid-sets`.
  CorpusFiles(const Options& options, std::string name);

  /// For messages.
  std::string option;
  std::vector<std::string> files;
  bool isTsv;
  /// Of each line of TSV; 0 if the user has not said.
  size_t fields = 0;
  /// Whether blank lines at its end are rows too.
  bool hasBlankEnd;
  /// Each is a file, the number of a field of TSV, or empty.
  std::string alignment, weights;
  /// Whether the files may be translation memories, and what is taken from those.
  bool takesMemories = false;
  std::string sourceLanguage, targetLanguage;
  std::vector<std::string> columns;
};

/// How training turns its corpus into batches.
struct DataOptions {
  explicit DataOptions(const Options& options);

  CorpusFiles corpus;
  /// Of one worker.
  BatchOptions batches;
  /// Unless it is 0, a pass has the largest batch that fits so many megabytes.
  size_t workspace;
  /// With which the source's and the target's pieces are sampled.
  std::vector<float> alphas;
  /// One pair in so many is put into capitals, or has its source in title case; 0 is off.
  size_t capitalsEvery, titleCaseEvery;
  bool weighsWords;
  size_t threads;
  /// Shuffling more text than this takes a file in `temporaryFolder`.
  size_t shuffledBytes;
  std::string temporaryFolder;
};

}  // namespace weft::nmt
