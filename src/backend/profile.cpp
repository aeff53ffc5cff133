#include "weft/profile.h"

#include <algorithm>
#include <functional>
#include <iomanip>
#include <sstream>

namespace weft {
namespace {

double microseconds(Profile::Clock::duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

void writeJsonString(std::ostream& out, const std::string& text) {
  constexpr char kHex[] = "0123456789abcdef";
  out << '"';
  for (const char c : text) {
    if (c == '"' || c == '\\' || (c >= 0 && c < ' ')) {
      out << "\\u00" << kHex[c / 16] << kHex[c % 16];
    } else {
      out << c;
    }
  }
  out << '"';
}

}  // namespace

void Profile::record(const char* kernel, Clock::time_point start, Clock::time_point end,
                     double flops, double bytes) {
  auto total = std::ranges::find_if(totals_, [&](const Total& t) { return t.kernel == kernel; });
  if (total == totals_.end()) total = totals_.insert(total, {kernel});
  ++total->calls;
  total->seconds += microseconds(end - start) * 1e-6;
  total->flops += flops;
  total->bytes += bytes;
  if (events_.size() < kMaxTraceEvents) {
    events_.push_back({static_cast<size_t>(total - totals_.begin()), start, end, flops, bytes});
  }
}

void Profile::clear() {
  totals_.clear();
  events_.clear();
}

std::vector<Profile::Total> Profile::totals() const {
  std::vector<Total> sorted = totals_;
  std::ranges::sort(sorted, std::greater(), &Total::seconds);
  return sorted;
}

std::string Profile::table() const {
  double seconds = 0;
  for (const Total& total : totals_) seconds += total.seconds;
  std::ostringstream out;
  const auto line = [&](const std::string& kernel, const auto&... columns) {
    ((out << std::setw(10) << columns), ...) << "  " << kernel << '\n';
  };
  out << std::fixed << std::setprecision(2);
  line("kernel", "calls", "ms", "%", "GFLOP/s", "GB/s");
  for (const Total& total : totals()) {
    const double nanoseconds = std::max(total.seconds * 1e9, 1.0);
    line(total.kernel, total.calls, total.seconds * 1e3, 100 * total.seconds / seconds,
         total.flops / nanoseconds, total.bytes / nanoseconds);
  }
  return out.str();
}

std::string Profile::chromeTrace() const {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::fixed << std::setprecision(3) << R"({"traceEvents":[)";
  for (const Event& event : events_) {
    out << (&event == events_.data() ? "\n" : ",\n") << R"({"ph":"X","pid":0,"tid":0,"name":)";
    writeJsonString(out, totals_[event.kernel].kernel);
    out << R"(,"ts":)" << microseconds(event.start - events_.front().start) << R"(,"dur":)"
        << microseconds(event.end - event.start) << R"(,"args":{"flops":)" << event.flops
        << R"(,"bytes":)" << event.bytes << "}}";
  }
  out << "\n]}\n";
  return out.str();
}

}  // namespace weft
