#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace weft::server {

/// A field of a `multipart/form-data` body (RFC 7578).
struct Part {
  std::string name;
  std::optional<std::string> fileName;
  std::string_view bytes;
};

/// `contentType` has the boundary. A body that is cut short is an Error.
void forEachPart(std::string_view contentType, std::string_view body,
                 const std::function<void(const Part&)>& use);

}  // namespace weft::server
