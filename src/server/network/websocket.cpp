#include "network/websocket.h"

#include <boost/beast/websocket.hpp>

#include "json.h"
#include "network/job.h"
#include "text/characters.h"

namespace weft::server {
namespace {

namespace websocket = beast::websocket;

/// Marian's protocol has no reply for an error, so it becomes the reason for closing.
websocket::close_reason closeReasonFor(const Response& error) {
  using Code = websocket::close_code;
  const Status status = error.status;
  const Code code = status == Status::tooLarge     ? Code::too_big
                    : status == Status::badRequest ? Code::policy_error
                    : status == Status::failed     ? Code::internal_error
                                                   : Code::try_again_later;
  const auto message = Json::parse(*error.body)["error"].get<std::string>();
  size_t length = std::min(message.size(), websocket::reason_string::max_size_n);
  while (nmt::isTrailByte(message[length])) --length;
  return {code, std::string_view(message).substr(0, length)};
}

/// It goes on reading while a message is translated, so that it answers pings and sees a close.
class Session {
 public:
  Session(Service& service, Workers& workers, Socket socket, MarianChannel channel)
      : service_(service),
        workers_(workers),
        channel_(std::move(channel)),
        stream_(std::move(socket)),
        wake_(stream_.get_executor()),
        deadline_(stream_.get_executor()) {}

  Task<> run(const http::request<http::string_body>& handshake) {
    // Marian's clients connect once, and then may be silent between their jobs.
    constexpr int kPatienceFactor = 10;
    const Clock::duration idle = service_.limits.idleTime;
    stream_.set_option(websocket::stream_base::timeout{idle, kPatienceFactor * idle, true});
    stream_.read_message_max(service_.limits.textSize);
    stream_.auto_fragment(false);
    co_await stream_.async_accept(handshake, kOrThrow);
    while (stream_.is_open()) {
      const auto message = std::make_shared<Message>();
      const bool isWhole = co_await read(*message);
      if (!isWhole && job_) job_->cancel();
      while (isAnswering_) co_await pause(wake_, idle);
      if (!isWhole) break;
      if (message->refusal) {
        co_await send(*message, *message->refusal);
        break;
      }
      isAnswering_ = true;
      asio::co_spawn(stream_.get_executor(), answer(message), [this](const std::exception_ptr&) {
        isAnswering_ = false;
        wake_.cancel();
      });
    }
    while (isAnswering_) co_await pause(wake_, idle);
  }

 private:
  struct Message {
    std::string text;
    Clock::time_point start;
    std::optional<Queue::Ticket> ticket;
    std::optional<Response> refusal;
  };

  /// False if the connection has ended.
  Task<bool> read(Message& message) {
    constexpr size_t kFirstBytes = 512;
    constexpr size_t kMoreBytes = 64 << 10;
    auto buffer = asio::dynamic_buffer(message.text);
    beast::error_code error;
    co_await stream_.async_read_some(buffer, kFirstBytes, orNote(error));
    message.start = Clock::now();
    try {
      if (!error) service_.requireRunning();
      Queue::Ticket& ticket = message.ticket.emplace(service_.queue);
      for (; !error && !stream_.is_message_done(); ticket.resize(message.text.size())) {
        // Pings would keep a message that never ends alive.
        deadline_.expires_at(message.start +
                             timeFor(message.text.size(), service_.limits.idleTime));
        dropAt(deadline_);
        co_await stream_.async_read_some(buffer, kMoreBytes, orNote(error));
        deadline_.cancel();
      }
      ticket.enter();
    } catch (const Refusal& refusal) {
      message.refusal.emplace(refusal);
    }
    if (error == websocket::error::message_too_big) count(message, Status::tooLarge);
    co_return !error;
  }

  /// Ends the connection when the timer expires.
  void dropAt(asio::steady_timer& timer) {
    timer.async_wait([this, alive = std::weak_ptr(alive_)](beast::error_code cancelled) {
      if (!cancelled && !alive.expired()) stream_.next_layer().close(cancelled);
    });
  }

  Task<> answer(std::shared_ptr<Message> message) {
    std::optional<Response> response;
    try {
      job_ =
          Job::start(service_, workers_, stream_.next_layer(), {.body = std::move(message->text)},
                     [channel = channel_](Call& call) { return channel.answer(call); });
      co_await job_->wait();
      response = std::move(std::exchange(job_, nullptr)->response);
    } catch (const Refusal& refusal) {
      response.emplace(refusal);
    }
    co_await send(*message, response.value());
  }

  Task<> send(Message& message, const Response& response) {
    beast::error_code error;
    asio::steady_timer deadline(stream_.get_executor(),
                                timeFor(response.body->size(), service_.limits.idleTime));
    dropAt(deadline);
    if (response.status == Status::ok) {
      co_await stream_.async_write(asio::buffer(*response.body), orNote(error));
    }
    count(message, error ? Status::abandoned : response.status);
    message.ticket.reset();
    if (response.status == Status::ok || !stream_.is_open()) co_return;
    const websocket::close_reason reason = closeReasonFor(response);
    co_await stream_.async_close(reason, orNote(error));
  }

  void count(const Message& message, Status status) {
    service_.metrics.count("websocket", status, Clock::now() - message.start);
  }

  Service& service_;
  Workers& workers_;
  const MarianChannel channel_;
  websocket::stream<Socket, false> stream_;
  asio::steady_timer wake_, deadline_;
  /// A timer that has already expired calls its handler even after the session has ended.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::shared_ptr<Job> job_;
  bool isAnswering_ = false;
};

}  // namespace

Task<> serveWebSocket(Service& service, Workers& workers, Socket socket,
                      http::request<http::string_body> handshake, MarianChannel channel) {
  Session session(service, workers, std::move(socket), std::move(channel));
  co_await session.run(handshake);
}

}  // namespace weft::server
