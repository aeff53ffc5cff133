#pragma once

#include <vector>

#include "translate/request.h"

namespace weft::nmt {

/// As `translatePassages`, by the request and then by each that follows it. Spans and doubts lead
/// from the passage to the last translation.
std::vector<std::vector<Result>> translateThrough(const Request& request,
                                                  std::vector<Passage> passages,
                                                  const Wanted& wanted, const Poll& poll);

}  // namespace weft::nmt
