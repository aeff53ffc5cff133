// Rank 0 of a team reads the corpus, validates, logs and saves for all.
#pragma once

#include <functional>
#include <string>

#include "weft/error.h"
#include "weft/team.h"

namespace weft::nmt {

/// Training has been asked to stop.
struct Interrupted {};

/// An error that every worker meets at once, between two updates, so that they can still save.
struct SharedError : Error {
  using Error::Error;
};

/// Rank 0 runs `task`, and all get its result, or its Interrupted, or a SharedError.
std::string byLeader(Team& team, const std::function<std::string()>& task);

}  // namespace weft::nmt
