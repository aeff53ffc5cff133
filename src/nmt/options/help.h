// The parts of --help, which the man page shares.
#pragma once

#include "options/flags.h"

namespace weft::nmt {

std::string_view introductionOf(Command command);
std::vector<const Flag*> listedFlags(Command command);
std::string synopsisOf(const Flag& flag);
/// In pieces that stay on one line.
std::vector<std::string> descriptionOf(const Flag& flag);

}  // namespace weft::nmt
