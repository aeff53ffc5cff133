#include "team/meeting.h"

#include <utility>

#include "weft/error.h"

namespace weft::team {

void Meeting::attend(std::string_view call, size_t thread, void* brought,
                     const std::function<void(const std::vector<void*>&)>& settle) {
  std::unique_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  if (present_ > 0 && call != call_)
    throwError("one worker of a team calls {}, and another {}", call_, call);
  call_ = call;
  brought_[thread] = brought;
  if (++present_ == size()) {
    settle(brought_);
    present_ = 0;
    ++round_;
    return settled_.notify_all();
  }
  const size_t round = round_;
  settled_.wait(lock, [&] { return round_ != round || error_; });
  if (round_ == round) std::rethrow_exception(error_);
}

void Meeting::cancel(std::exception_ptr error) {
  std::unique_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
  settled_.notify_all();
  const std::vector<std::function<void()>> stops = std::exchange(stops_, {});
  lock.unlock();
  for (const auto& stop : stops) stop();
}

void Meeting::whenCancelled(std::function<void()> stop) {
  std::unique_lock lock(mutex_);
  if (!error_) return stops_.push_back(std::move(stop));
  lock.unlock();
  stop();
}

void Meeting::throwIfCancelled() {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

}  // namespace weft::team
