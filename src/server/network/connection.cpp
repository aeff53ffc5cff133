#include "network/connection.h"

#include <fmt/format.h>

#include <boost/beast/websocket/rfc6455.hpp>

#include "api/endpoints.h"
#include "network/job.h"
#include "network/websocket.h"
#include "text/tokens.h"

namespace weft::server {
namespace {

constexpr uint32_t kMostHeaderBytes = 32 << 10;
constexpr size_t kMostBufferBytes = 64 << 10;

/// One request and its answer.
struct Exchange {
  Exchange() {
    parser.header_limit(kMostHeaderBytes);
    parser.body_limit(UINT64_MAX);  // each endpoint has its own
  }

  http::request_parser<http::string_body> parser;
  Request request;
  const Endpoint* endpoint = nullptr;
  Clock::time_point start;
  std::optional<Queue::Ticket> ticket;
  /// Set if the request asks for a WebSocket.
  std::optional<MarianChannel> channel;
  bool isStreamed = false;
  /// If not, the next request cannot be found.
  bool isReadWhole = false;
};

Request requestOf(const http::request_header<>& header) {
  const std::string_view target = header.target();
  const std::string_view path = target.substr(0, target.find('?'));
  for (const http::field field : {http::field::host, http::field::origin}) {
    if (header.count(field) > 1)
      throwError("Invalid request: it has two {} headers", to_string(field));
  }
  return {.method = std::string(header.method_string()),
          .path = std::string(path),
          .query = std::string(target.substr(std::min(path.size() + 1, target.size()))),
          .host = std::string(header[http::field::host]),
          .origin = std::string(header[http::field::origin]),
          .authorization = std::string(header[http::field::authorization]),
          .contentType = std::string(header[http::field::content_type])};
}

/// Throws a Refusal for a request that is malformed, and the error itself if the client is gone.
void requireParsed(const beast::error_code& error) {
  if (!error) return;
  if (error == http::error::header_limit || error == http::error::buffer_overflow)
    refuse(Status::headerTooLarge, "The header has more than {} bytes", kMostHeaderBytes);
  if (error == http::error::end_of_stream || error == http::error::partial_message ||
      error.category() != make_error_code(http::error::bad_method).category())
    throw beast::system_error(error);
  throwError("Invalid request: this is not valid HTTP ({})", error.message());
}

Response preflightResponse() {
  Response response("", "");
  response.status = Status::noContent;
  response.headers = {{"Access-Control-Allow-Methods", "GET, POST"},
                      {"Access-Control-Allow-Headers", "Authorization, Content-Type"},
                      {"Access-Control-Max-Age", "86400"}};
  return response;
}

class Connection {
 public:
  Connection(Service& service, Workers& workers, Socket socket)
      : service_(service), limits_(service.limits), workers_(workers), stream_(std::move(socket)) {}

  Task<> run() {
    for (bool goesOn = true; goesOn;) {
      Exchange exchange;
      beast::error_code error;
      stream_.expires_after(limits_.idleTime);
      co_await http::async_read_header(stream_, buffer_, exchange.parser, orNote(error));
      exchange.start = Clock::now();
      Status status = Status::abandoned;
      try {
        const Response response = co_await responseTo(exchange, error);
        if (exchange.channel) {
          co_await serveWebSocket(service_, workers_, stream_.release_socket(),
                                  exchange.parser.get(), *exchange.channel);
          co_return;
        }
        goesOn = exchange.isReadWhole && exchange.parser.keep_alive() && !service_.isStopping() &&
                 (!exchange.isStreamed || hasChunks(exchange));
        if (response.status != Status::abandoned) co_await send(exchange, response, goesOn);
        status = response.status;
      } catch (const beast::system_error&) {
        if (!exchange.parser.is_header_done() || exchange.channel) co_return;
      }
      service_.metrics.count(exchange.endpoint ? exchange.endpoint->path : "other", status,
                             Clock::now() - exchange.start);
      if (status == Status::abandoned) co_return;
    }
    constexpr std::chrono::seconds kLingering{10};
    co_await linger(std::min<Clock::duration>(kLingering, limits_.idleTime));
  }

  Task<> turnAway() {
    Exchange exchange;
    const Response response(Refusal(
        Status::unavailable, fmt::format("The server has {} connections", limits_.connections)));
    service_.metrics.count("other", response.status, {});
    co_await send(exchange, response, false);
    co_await linger(std::chrono::seconds(1));
  }

 private:
  Task<Response> responseTo(Exchange& exchange, beast::error_code errorOfHeader) {
    try {
      requireParsed(errorOfHeader);
      if (std::optional<Response> own = responseToHeader(exchange)) co_return std::move(*own);
      co_await readBody(exchange);
      co_return co_await work(exchange);
    } catch (const Error&) {
      co_return Response(refusalFor(std::current_exception()));
    } catch (const std::bad_alloc&) {
      co_return Response(refusalFor(std::current_exception()));
    }
  }

  /// Empty if the request is work.
  std::optional<Response> responseToHeader(Exchange& exchange) {
    const auto& header = exchange.parser.get();
    const Request& request = exchange.request = requestOf(header);
    const Endpoint* endpoint = exchange.endpoint = endpointAt(request.path);
    if (header.count(http::field::transfer_encoding) > 0 && !exchange.parser.chunked())
      throwError("Invalid request: the only Transfer-Encoding is chunked");
    exchange.isReadWhole = exchange.parser.is_done();
    service_.access.requireKnownSite(request);
    if (!endpoint) refuse(Status::notFound, "There is no endpoint {}", nmt::excerpt(request.path));
    if (request.method == "OPTIONS") return preflightResponse();
    if (endpoint->answer == translateTexts && beast::websocket::is_upgrade(header)) {
      service_.requireRunning();
      exchange.channel.emplace(service_, request);
      return Response("", "");  // the handshake sends its own
    }
    if ((request.method == "HEAD" ? "GET" : request.method) != endpoint->method) {
      Response response(Refusal(Status::wrongMethod,
                                fmt::format("{} takes {}", endpoint->path, endpoint->method)));
      response.headers.emplace_back("Allow", endpoint->method);
      return response;
    }
    if (endpoint->isWork()) return std::nullopt;
    Call call{service_, request};
    return endpoint->answer(call);
  }

  Task<> readBody(Exchange& exchange) {
    auto& parser = exchange.parser;
    const size_t limit = limits_.*exchange.endpoint->sizeLimit;
    requireSize("The request", parser.content_length().value_or(0), limit);
    if (const auto encoding = parser.get()[http::field::content_encoding];
        !encoding.empty() && !beast::iequals(encoding, "identity"))
      refuse(Status::wrongEncoding, "Invalid request: the body must not be compressed");
    service_.requireRunning();
    Queue::Ticket& ticket = exchange.ticket.emplace(service_.queue);
    if (beast::iequals(parser.get()[http::field::expect], "100-continue"))
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    parser.eager(true);
    std::string& body = parser.get().body();
    while (!parser.is_done()) {
      // Beast reads no more at a time than the buffer has room for.
      buffer_.reserve(std::min(body.size(), kMostBufferBytes));
      stream_.expires_at(deadlineOf(exchange.start, body.size(), limits_.idleTime));
      beast::error_code error;
      co_await http::async_read_some(stream_, buffer_, parser, orNote(error));
      requireParsed(error);
      requireSize("The request", body.size(), limit);
      ticket.resize(body.size());
    }
    exchange.isReadWhole = true;
    ticket.enter();
  }

  Task<Response> work(Exchange& exchange) {
    Request request = exchange.request;
    request.body = std::move(exchange.parser.get().body());
    const std::shared_ptr<Job> job = Job::start(service_, workers_, stream_.socket(),
                                                std::move(request), exchange.endpoint->answer);
    while (!job->isDone || !job->streamed.empty()) {
      co_await job->wait();
      const std::string lines = std::exchange(job->streamed, {});
      try {
        if (!lines.empty() && !job->isCancelled()) co_await sendLines(exchange, lines);
      } catch (const beast::system_error&) {
        job->cancel();
      }
    }
    if (job->isCancelled()) job->response.status = Status::abandoned;
    co_return std::move(job->response);
  }

  static bool hasChunks(const Exchange& exchange) {
    constexpr unsigned kHttp11 = 11;
    return exchange.parser.get().version() >= kHttp11;
  }

  http::response_header<> headerOf(const Exchange& exchange, const Response& response,
                                   bool goesOn) const {
    http::response_header<> header;
    header.result(static_cast<unsigned>(response.status));
    if (!response.contentType.empty()) header.set(http::field::content_type, response.contentType);
    header.set(http::field::connection, goesOn ? "keep-alive" : "close");
    header.set(http::field::cache_control, "no-store");
    header.set("X-Content-Type-Options", "nosniff");
    header.set("Content-Security-Policy",
               "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    if (service_.access.sharesWith(exchange.request.origin))
      header.set(http::field::access_control_allow_origin, exchange.request.origin);
    for (const auto& [name, value] : response.headers) header.set(name, value);
    return header;
  }

  static std::string textOf(const http::response_header<>& header) {
    const http::fields::writer writer(header, header.version(), header.result_int());
    return beast::buffers_to_string(writer.get());
  }

  /// A part of a stream, which starts if this is its first.
  Task<> sendLines(Exchange& exchange, const std::string& lines, bool areLast = false) {
    std::string bytes;
    if (!std::exchange(exchange.isStreamed, true)) {
      http::response_header<> header =
          headerOf(exchange, {"application/x-ndjson", ""},
                   hasChunks(exchange) && exchange.parser.keep_alive());
      if (hasChunks(exchange)) header.set(http::field::transfer_encoding, "chunked");
      header.set("X-Accel-Buffering", "no");  // or nginx would hold the lines back
      bytes = textOf(header);
    }
    if (hasChunks(exchange)) {
      bytes += beast::buffers_to_string(http::make_chunk(asio::buffer(lines)));
      if (areLast) bytes += beast::buffers_to_string(http::make_chunk_last());
    }
    co_await write(bytes, hasChunks(exchange) ? std::string_view() : lines);
  }

  Task<> send(Exchange& exchange, const Response& response, bool goesOn) {
    if (exchange.isStreamed) co_return co_await sendLines(exchange, *response.body, true);
    http::response_header<> header = headerOf(exchange, response, goesOn);
    if (response.status != Status::noContent)
      header.set(http::field::content_length, std::to_string(response.body->size()));
    const std::string head = textOf(header);
    const std::string_view body =
        exchange.request.method == "HEAD" ? std::string_view() : *response.body;
    co_await write(head, body);
  }

  Task<> write(std::string_view first, std::string_view second = {}) {
    std::array rest{asio::buffer(first), asio::buffer(second)};
    const Clock::time_point start = Clock::now();
    for (size_t sent = 0; sent < first.size() + second.size();) {
      stream_.expires_at(deadlineOf(start, sent, limits_.idleTime));
      const size_t more = co_await stream_.async_write_some(rest, kOrThrow);
      sent += more;
      rest[1] += more - std::min(more, rest[0].size());
      rest[0] += more;
    }
  }

  /// To close while the client still sends would reset the connection, and lose the answer.
  Task<> linger(Clock::duration time) {
    beast::error_code error;
    stream_.socket().shutdown(Socket::shutdown_send, error);
    stream_.expires_after(time);
    buffer_.clear();
    while (!error)
      co_await stream_.async_read_some(buffer_.prepare(kMostHeaderBytes), orNote(error));
  }

  Service& service_;
  const nmt::ServerLimits& limits_;
  Workers& workers_;
  beast::tcp_stream stream_;
  beast::flat_buffer buffer_{kMostBufferBytes};
};

}  // namespace

Task<> serveConnection(Service& service, Workers& workers, Socket socket, bool isSurplus) {
  Connection connection(service, workers, std::move(socket));
  if (isSurplus) {
    co_await connection.turnAway();
  } else {
    co_await connection.run();
  }
}

}  // namespace weft::server
