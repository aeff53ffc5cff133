// Requests and responses as the handlers see them, apart from the library that carries them.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/error.h"

namespace weft::server {

enum class Status {
  ok = 200,
  noContent = 204,
  badRequest = 400,
  forbidden = 403,
  notFound = 404,
  wrongMethod = 405,
  tooLarge = 413,
  wrongEncoding = 415,
  queueFull = 429,
  headerTooLarge = 431,
  /// nginx's number for a client that has left. It is counted, and never sent.
  abandoned = 499,
  failed = 500,
  unavailable = 503,
};

/// An Error with a status of its own. Any other is the request's fault, and gets 400.
class Refusal : public Error {
 public:
  Refusal(Status own, const std::string& message) : Error(message), status(own) {}

  Status status;
};

template <class... Args>
[[noreturn]] void refuse(Status status, std::string_view message, const Args&... arguments) {
  throw Refusal(status, formatMessage(message, arguments...));
}

/// Throws 413 if so many bytes are past the limit.
void requireSize(std::string_view what, size_t bytes, size_t limit);

/// The status and the message for whatever a request has thrown.
Refusal refusalFor(const std::exception_ptr& error);

struct Request {
  std::string method, path, query;
  /// A header that is missing is empty.
  std::string host, origin, authorization, contentType;
  std::string body;
};

struct Response {
  Response(std::string type, std::string bytes)
      : contentType(std::move(type)), body(std::make_shared<std::string>(std::move(bytes))) {}
  /// As LibreTranslate's `{"error": …}`.
  explicit Response(const Refusal& refusal);

  Status status = Status::ok;
  std::string contentType;
  std::vector<std::pair<std::string, std::string>> headers;
  /// Shared, so that many clients can fetch one file.
  std::shared_ptr<const std::string> body;
};

}  // namespace weft::server
