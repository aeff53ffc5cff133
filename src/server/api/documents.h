// What the server needs to know of a text or a document before it translates that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/parsed/serving.h"

namespace weft::server {

/// Of the files that it takes, each with its dot.
std::vector<std::string_view> acceptedSuffixes();

/// Counts the lines and segments of one request, and throws 413 past their limit.
class Survey {
 public:
  explicit Survey(const nmt::ServerLimits& limits) : mostLines_(limits.lines) {}

  void addLines(std::string_view text);
  /// Returns the start of its text, without markup. `format` may be `text` too.
  std::string add(std::string_view format, const std::string& name, const std::string& bytes);

 private:
  void count(size_t lines);

  size_t mostLines_;
  size_t lines_ = 0;
};

}  // namespace weft::server
