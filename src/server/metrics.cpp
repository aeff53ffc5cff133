#include "metrics.h"

#include <fmt/format.h>

namespace weft::server {

void Metrics::count(std::string_view endpoint, Status status, std::chrono::duration<double> taken) {
  Counts& counts = endpoints_[endpoint];
  ++counts.byStatus[status];
  ++counts.all;
  counts.seconds += taken.count();
  for (size_t i = 0; i < kBounds.size(); ++i) counts.buckets[i] += taken.count() <= kBounds[i];
}

std::string Metrics::report(const Gauges& gauges) const {
  std::string text;
  std::string_view family;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    family = name;
    text += fmt::format("# HELP weft_{0} {2}\n# TYPE weft_{0} {1}\n", name, type, help);
  };
  const auto sample = [&](std::string_view suffix, auto value) {
    text += fmt::format("weft_{}{} {}\n", family, suffix, value);
  };

  declare("requests_total", "counter", "Requests that have ended. 499 means that the client left.");
  for (const auto& [name, counts] : endpoints_) {
    for (const auto& [status, count] : counts.byStatus)
      sample(fmt::format(R"({{endpoint="{}",status="{}"}})", name, static_cast<int>(status)),
             count);
  }
  declare("request_duration_seconds", "histogram", "From a request's header to its answer's end.");
  for (const auto& [name, counts] : endpoints_) {
    for (size_t i = 0; i < kBounds.size(); ++i)
      sample(fmt::format(R"(_bucket{{endpoint="{}",le="{}"}})", name, kBounds[i]),
             counts.buckets[i]);
    sample(fmt::format(R"(_bucket{{endpoint="{}",le="+Inf"}})", name), counts.all);
    sample(fmt::format(R"(_sum{{endpoint="{}"}})", name), counts.seconds);
    sample(fmt::format(R"(_count{{endpoint="{}"}})", name), counts.all);
  }
  declare("translated_bytes_total", "counter", "The size of the texts and files translated.");
  sample("", translatedBytes.load());
  declare("connections", "gauge", "Open connections.");
  sample("", gauges.connections);
  declare("queue_requests", "gauge", "Requests that wait or run.");
  sample("", gauges.requests);
  declare("queue_bytes", "gauge", "The size of the requests that arrive, wait or run.");
  sample("", gauges.queueBytes);
  declare("download_bytes", "gauge", "The size of the translated files that are kept.");
  sample("", gauges.downloadBytes);
  return text;
}

}  // namespace weft::server
