#pragma once

#include <vector>

#include "translate/sentence_search.h"

namespace weft::nmt {

/// Puts a passage's translations together from those of its sentences, and the layout between them.
class Assembly {
 public:
  Assembly(const Passage& passage, const Wanted& wanted) : passage_(passage), wanted_(wanted) {}

  /// In their order.
  void add(SentenceJob sentence);
  /// The best combinations, the best first.
  std::vector<Result> finish();

 private:
  Restored gapBefore(const Slice& sentence, std::string_view translation) const;
  /// `sentence` translates the last slice.
  void append(Result& whole, const Restored& gap, const Result& sentence) const;

  const Passage& passage_;
  const Wanted& wanted_;
  std::vector<Result> best_{1};
  Slice last_{&passage_.segment};
};

}  // namespace weft::nmt
