#pragma once

#include <string_view>

#include "service.h"

namespace weft::server {

struct Endpoint {
  /// Whether it has a body, waits in the queue and runs on a worker. The others answer at once.
  bool isWork() const { return sizeLimit != nullptr; }

  std::string_view method;
  /// Unless it is the root, one that ends in a slash has a name after that.
  std::string_view path;
  Response (*answer)(Call&);
  size_t nmt::ServerLimits::* sizeLimit = nullptr;
};

/// Null if no endpoint has that path. A slash at its end does not matter.
const Endpoint* endpointAt(std::string_view path);

Response translateTexts(Call& call);
Response translateFile(Call& call);

}  // namespace weft::server
