#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "messages.h"
#include "options/parsed/serving.h"

namespace weft::server {

/// Translated files, which are kept in memory until they expire. Any thread may use it.
class Downloads {
 public:
  explicit Downloads(const nmt::ServerLimits& limits) : limits_(limits) {}

  /// Throws 503 if it is full. It drops no file that a client has yet to fetch.
  void requireCapacity();
  /// Returns the file's secret name, which ends in the suffix of `name`.
  std::string add(const std::string& name, std::string bytes);
  /// Throws 404 if there is none.
  Response fetch(const std::string& secret);

  void dropExpired();
  /// Whether a file was added a moment ago, and its client is still to be expected.
  bool isAwaited() const;
  size_t bytes() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct File {
    size_t size() const;

    Response response;
    Clock::time_point added;
    bool isFetched = false;
  };

  template <class Condition>
  void dropIf(const Condition& condition);

  const nmt::ServerLimits& limits_;
  mutable std::mutex mutex_;
  std::map<std::string, File> files_;
  size_t bytes_ = 0;
};

}  // namespace weft::server
