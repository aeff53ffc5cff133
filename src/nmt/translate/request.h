#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "prose/protection.h"
#include "prose/restoration.h"
#include "translate/line_job.h"
#include "weft/nmt/translator.h"

namespace weft::nmt {

/// A loaded model with one set of options, and all that follows from the two.
struct Request {
  /// It takes the framing of `like`, if that is for the same languages.
  Request(Ptr<LineJob> shared, TranslationOptions own, Ptr<const Glossary> terms,
          const Request* like = nullptr);

  /// The one that gives the final translation.
  const Request& last() const { return next ? next->last() : *this; }

  /// All requests for a model share it.
  Ptr<LineJob> job;
  const System& system;
  TranslationOptions options;
  Ptr<const Framing> framing;
  Ptr<const Glossary> glossary;
  Protection protection;
  ProseSetup prose;
  SentenceCutter::Setup cutting;
  /// For a sentence, and for one that has looped or been cut short.
  Ptr<const SearchOptions> search, searchAgain;
  /// If not null, it translates the results once more.
  Ptr<const Request> next;
  /// So that each passage draws other samples.
  mutable std::atomic<uint64_t> passagesSearched = 0;
};

/// A line, or a segment of a document.
struct Passage {
  Segment segment;
  /// The task or the tags that the line started with, which go before each sentence.
  std::string markers;
  /// What its translation has to start with.
  std::string prefix;
  /// Whether it goes to the model as it is.
  bool isRaw = false;
  bool isLine = false;
};

/// What is asked of each passage.
struct Wanted {
  size_t translations = 1;
  bool tokens = true;
  bool spans = false;
};

/// The translation of a passage, or of one of its sentences. Its text and spans are in `restored`.
struct Result {
  Translation translation;
  Restored restored;
};

}  // namespace weft::nmt
