#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

namespace weft::team {

/// Where the threads of one process wait for each other.
class Meeting {
 public:
  explicit Meeting(size_t threads) : brought_(threads) {}

  size_t size() const { return brought_.size(); }
  /// Once all have come, one of them calls `settle` with what each has brought. It is an Error if
  /// they come for different calls.
  void attend(std::string_view call, size_t thread, void* brought,
              const std::function<void(const std::vector<void*>&)>& settle);
  /// Makes all that wait, now or later, throw the first `error`.
  void cancel(std::exception_ptr error);
  void throwIfCancelled();
  /// `stop` is called at the cancellation, by whichever thread makes that, or now if it is past.
  void whenCancelled(std::function<void()> stop);

 private:
  std::mutex mutex_;
  std::condition_variable settled_;
  std::vector<void*> brought_;
  std::string_view call_;
  size_t present_ = 0;
  size_t round_ = 0;
  std::exception_ptr error_;
  std::vector<std::function<void()>> stops_;
};

}  // namespace weft::team
