// The second stage: the teacher translates. Its work goes into a file that only grows, with a line
// of `SOURCE <tab> TRANSLATION <tab> DOUBT` for each sentence, where the doubt is `-` if there is
// none.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "distil/sentences.h"
#include "weft/nmt/translator.h"
#include "weft/team.h"

namespace weft::nmt {

struct TaughtPair {
  std::string_view source, target;
  /// The first warning of the translation, or nothing.
  std::string_view doubt;
};

/// Goes through such a file, if it exists, up to where a run was killed. Returns the bytes so far.
uint64_t forEachTaughtPair(const std::string& file,
                           const std::function<void(const TaughtPair&)>& use);

/// Adds to `translations` those of the file of `sentences` that it lacks. Each worker has a teacher
/// and translates its share. Only rank 0 uses the files, and `missing`, which has all their lines.
void translateMissing(Team& team, const Translator& teacher, const std::string& sentences,
                      SentenceSet missing, const std::string& translations, Log& log);

}  // namespace weft::nmt
