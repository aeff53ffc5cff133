#include "train/leader.h"

namespace weft::nmt {

std::string bytesByLeader(Team& team, const std::function<std::string()>& task) {
  enum Outcome : char { kDone, kInterrupted, kFailed };
  std::string message;
  try {
    if (team.rank() == 0) (message = task()).push_back(kDone);
  } catch (const Interrupted&) {
    message.assign(1, kInterrupted);
  } catch (const std::exception& error) {
    (message = error.what()).push_back(kFailed);
  }
  team.broadcast(message);
  const char outcome = message.back();
  message.pop_back();
  if (outcome == kInterrupted) throw Interrupted();
  if (outcome == kFailed) throw SharedError(message);
  return message;
}

}  // namespace weft::nmt
