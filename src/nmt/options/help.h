// The parts of --help, which the man page shares.
#pragma once

#include "options/flags.h"

namespace weft::nmt {

struct FlagGroup {
  std::string_view title;
  std::vector<const Flag*> flags;
};

std::string_view introductionOf(Command command);
/// The flags that --help shows: first the common ones, and then the others by their sections.
std::vector<FlagGroup> listedFlags(Command command);
std::string synopsisOf(const Flag& flag);
/// In pieces that stay on one line.
std::vector<std::string> descriptionOf(const Flag& flag);

}  // namespace weft::nmt
