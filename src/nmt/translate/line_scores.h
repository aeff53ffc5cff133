#pragma once

#include "translate/line_job.h"
#include "weft/nmt/scorer.h"

namespace weft::nmt {

/// An ensemble's word scores are the weighted sums of its models'.
std::vector<Score> scoreLines(LineJob& job, const Framing& framing,
                              const std::vector<std::string>& sources,
                              const std::vector<std::string>& targets, bool aligns,
                              const Poll& poll = {});

}  // namespace weft::nmt
