#pragma once

#include <string>
#include <vector>

#include "translate/request.h"

namespace weft::nmt {

/// `number` counts from 1 in the lines of the call, or of the block in hand.
Passage passageOfLine(const Request& request, std::string_view line, std::string prefix,
                      size_t number);

/// The translations of each passage by the request's own model, the best first. The warnings of
/// that one are logged.
std::vector<std::vector<Result>> translatePassages(const Request& request,
                                                   std::vector<Passage> passages,
                                                   const Wanted& wanted, const Poll& poll);

/// A passage that is being translated while its caller goes on. Destroying it cancels the work.
class PendingPassage {
 public:
  PendingPassage(const Request& request, Passage passage, const Wanted& wanted);
  ~PendingPassage();

  Submission& searches() const;
  /// Once, after those have succeeded.
  std::vector<Result> results();

 private:
  struct State;
  UPtr<State> state_;
};

}  // namespace weft::nmt
