#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages.h"
#include "options/parsed/serving.h"

namespace weft::server {

/// Who may use the server.
class Access {
 public:
  /// Throws if other machines could reach the server without a key, unless that was asked for.
  Access(const nmt::ServingOptions& options, bool listensOnLoopback);

  /// Refuses what a foreign web page has made a browser send: to the server's own address, or to
  /// the page's name after that has been rebound to this machine.
  void requireKnownSite(const Request& request) const;
  /// Whether a page from there may read the answers.
  bool sharesWith(const std::string& origin) const;

  bool needsKey() const { return !keys_.empty(); }
  /// `key` is the request's field, which outranks its `Authorization` header.
  void requireKey(const Request& request, std::string_view key) const;

  /// Where the client finds the server, with no slash at the end.
  std::string baseUrl(const Request& request) const;

 private:
  std::vector<std::string> keys_, origins_;
  std::string publicUrl_, publicOrigin_, publicHost_;
  bool listensOnLoopback_;
};

}  // namespace weft::server
