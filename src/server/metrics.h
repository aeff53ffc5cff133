#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include "messages.h"

namespace weft::server {

/// What `/metrics` reports. Labels are the server's own words, never a client's.
class Metrics {
 public:
  struct Gauges {
    size_t connections, requests, queueBytes, downloadBytes;
  };

  /// Only the network's thread calls these two.
  void count(std::string_view endpoint, Status status, std::chrono::duration<double> taken);
  /// In Prometheus's text format.
  std::string report(const Gauges& gauges) const;

  std::atomic<size_t> translatedBytes = 0;

 private:
  static constexpr std::array kBounds{0.005, 0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                      1.0,   2.5,  5.0,   10.0, 30.0, 60.0, 300.0};
  struct Counts {
    std::map<Status, size_t> byStatus;
    /// Of the requests up to each bound.
    std::array<size_t, kBounds.size()> buckets{};
    size_t all = 0;
    double seconds = 0;
  };

  std::map<std::string_view, Counts> endpoints_;
};

}  // namespace weft::server
