#pragma once

#include <nlohmann/json.hpp>

#include "messages.h"

namespace weft::server {

using Json = nlohmann::json;

/// On one line. A message may quote bytes that are not UTF-8, which are replaced.
inline std::string lineOf(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline Response responseOf(const Json& value) { return {"application/json", lineOf(value)}; }

}  // namespace weft::server
