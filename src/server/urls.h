#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::server {

/// What decides a URL's site, in lower case.
struct Url {
  /// Empty unless it has a scheme and a host, and no user, query or fragment.
  static std::optional<Url> parse(std::string_view text);

  /// An IPv6 address has no brackets here.
  std::string host;
  /// As a browser sends it, without the scheme's usual port.
  std::string origin;
};

/// Of a name or a value in a form, where `+` is a space.
std::string percentDecoded(std::string_view text);
/// Only letters, digits and `-._~` stay as they are.
std::string percentEncoded(std::string_view text);

}  // namespace weft::server
