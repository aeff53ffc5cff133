#include "urls.h"

#include <uriparser/Uri.h>

#include <memory>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::server {

std::optional<Url> Url::parse(std::string_view text) {
  const std::string lower = nmt::lowerCase(std::string(text));
  UriUriA parts;
  if (uriParseSingleUriExA(&parts, lower.data(), lower.data() + lower.size(), nullptr) != 0)
    return std::nullopt;
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner(&parts, uriFreeUriMembersA);
  const auto textOf = [](UriTextRangeA part) { return std::string(part.first, part.afterLast); };
  const std::string scheme = textOf(parts.scheme);
  const std::string host = textOf(parts.hostText);
  const std::string port = textOf(parts.portText);
  if (scheme.empty() || host.empty() || parts.userInfo.first || parts.query.first ||
      parts.fragment.first)
    return std::nullopt;
  const bool isUsualPort = port.empty() || port == (scheme == "https" ? "443" : "80");
  return Url{host, scheme + "://" + (parts.hostData.ip6 ? '[' + host + ']' : host) +
                       (isUsualPort ? "" : ':' + port)};
}

std::string percentDecoded(std::string_view text) {
  // The library would take it for the end.
  if (text.find('\0') != std::string_view::npos)
    throwError("Invalid request: the form has a NUL byte that is not escaped");
  std::string bytes(text);
  bytes.resize(uriUnescapeInPlaceExA(bytes.data(), URI_TRUE, URI_BR_DONT_TOUCH) - bytes.data());
  return bytes;
}

std::string percentEncoded(std::string_view text) {
  std::string encoded(3 * text.size(), '\0');
  const char* end =
      uriEscapeExA(text.data(), text.data() + text.size(), encoded.data(), URI_FALSE, URI_FALSE);
  encoded.resize(end - encoded.data());
  return encoded;
}

}  // namespace weft::server
