// Rank 0 of a team reads the corpus, validates, logs and saves for all.
#pragma once

#include <functional>
#include <string>

#include "data/packing.h"
#include "weft/error.h"
#include "weft/team.h"

namespace weft::nmt {

/// Training has been asked to stop.
struct Interrupted {};

/// An error that every worker meets at once, between two updates, so that they can still save.
struct SharedError : Error {
  using Error::Error;
};

/// Rank 0 runs `task`, and all get its bytes, or its Interrupted, or a SharedError.
std::string bytesByLeader(Team& team, const std::function<std::string()>& task);

/// The same for a task that returns nothing, or anything that can be packed.
template <class Task>
auto byLeader(Team& team, const Task& task) {
  using Result = decltype(task());
  if constexpr (std::is_void_v<Result>) {
    byLeader(team, [&] { return task(), true; });
  } else {
    Result result{};
    const std::string bytes = bytesByLeader(team, [&] {
      result = task();
      std::string own;
      if (team.size() > 1) pack(own, result);
      return own;
    });
    std::string_view rest = bytes;
    if (team.rank() > 0) result = unpack<Result>(rest);
    return result;
  }
}

}  // namespace weft::nmt
