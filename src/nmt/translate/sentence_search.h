#pragma once

#include <vector>

#include "translate/request.h"

namespace weft::nmt {

/// A sentence, and the place for its translations, the best first.
struct SentenceJob {
  const Passage* passage;
  Slice slice;
  uint64_t seed;
  std::vector<Result> results;
  /// What they have to start with.
  std::string prefix;
};

/// Searches until the sentence has a translation with all that must be in it. The arguments must
/// outlast the scheduler's request.
void searchSentence(const Request& request, const Wanted& wanted, SentenceJob& sentence,
                    const Scheduler::Worker& worker);

}  // namespace weft::nmt
