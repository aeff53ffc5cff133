#include "access.h"

#include <arpa/inet.h>

#include <algorithm>

#include "text/tokens.h"
#include "urls.h"

namespace weft::server {
namespace {

bool isLoopback(const std::string& host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return host == "localhost";
}

/// Its time does not tell how much of a guess is right.
bool isSameKey(std::string_view guess, std::string_view key) {
  unsigned difference = guess.size() == key.size() ? 0 : 1;
  for (size_t i = 0; i < guess.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ key[i % key.size()]);
  return difference == 0;
}

Url urlOfOption(const char* option, const std::string& text) {
  std::optional<Url> url = Url::parse(text);
  if (!url)
    throwError("option '{}' takes a URL such as https://example.org, not '{}'", option, text);
  return std::move(*url);
}

}  // namespace

Access::Access(const nmt::ServingOptions& options, bool listensOnLoopback)
    : keys_(options.apiKeys), listensOnLoopback_(listensOnLoopback) {
  for (const std::string& origin : options.origins)
    origins_.push_back(origin == "*" ? origin : urlOfOption("allow-origin", origin).origin);
  if (!options.publicUrl.empty()) {
    const Url url = urlOfOption("public-url", options.publicUrl);
    publicUrl_ = options.publicUrl.substr(0, options.publicUrl.find_last_not_of('/') + 1);
    publicOrigin_ = url.origin;
    publicHost_ = url.host;
  }
  const bool isProxied = !publicHost_.empty() && !isLoopback(publicHost_);
  if (listensOnLoopback && !isProxied) return;
  if (!needsKey() && !options.allowsAnonymous) {
    throwError(
        "other machines can reach {}; give --api-key or --api-key-file, or --allow-anonymous to "
        "serve anyone",
        isProxied ? publicUrl_ : options.host);
  }
  // A browser never adds a key by itself, so a page that lacks one gains nothing.
  if (needsKey() && !listensOnLoopback && origins_.empty()) origins_ = {"*"};
}

bool Access::sharesWith(const std::string& origin) const {
  return !origin.empty() && std::ranges::any_of(origins_, [&](const std::string& own) {
    return own == "*" || own == origin;
  });
}

void Access::requireKnownSite(const Request& request) const {
  const std::optional<Url> own = Url::parse("http://" + request.host);
  // Browsers always send a host, but the health checks of proxies may not.
  if (!request.host.empty() &&
      (!own || (listensOnLoopback_ && !isLoopback(own->host) && own->host != publicHost_))) {
    refuse(Status::forbidden, "The host '{}' is not this server's; a proxy needs --public-url",
           nmt::excerpt(request.host));
  }
  const std::string& origin = request.origin;
  if (origin.empty() || (own && origin == own->origin) || origin == publicOrigin_ ||
      sharesWith(origin))
    return;
  refuse(Status::forbidden, "Pages from '{}' may not use this server without --allow-origin",
         nmt::excerpt(origin));
}

void Access::requireKey(const Request& request, std::string_view key) const {
  if (!needsKey()) return;
  constexpr std::string_view kScheme = "bearer ";
  if (key.empty() && nmt::lowerCase(request.authorization).starts_with(kScheme))
    key = nmt::trimmed(std::string_view(request.authorization).substr(kScheme.size()));
  // These are LibreTranslate's statuses.
  if (key.empty()) refuse(Status::badRequest, "This server needs an API key, in the field api_key");
  if (std::ranges::count_if(keys_, [&](const std::string& own) { return isSameKey(key, own); }) ==
      0)
    refuse(Status::forbidden, "Invalid API key");
}

std::string Access::baseUrl(const Request& request) const {
  if (!publicUrl_.empty() || request.host.empty()) return publicUrl_;
  return "http://" + request.host;
}

}  // namespace weft::server
