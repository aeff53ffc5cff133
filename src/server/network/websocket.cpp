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
  while (nmt::isContinuationByte(message[length])) --length;
  return {code, std::string_view(message).substr(0, length)};
}

/// Closes a socket at a time that can be moved.
class Deadline {
 public:
  explicit Deadline(Socket& socket)
      : socket_(socket), timer_(std::make_shared<asio::steady_timer>(socket.get_executor())) {}

  void set(Clock::time_point time) {
    timer_->expires_at(time);
    // A timer that has just expired calls this even if it has been moved or destroyed since.
    timer_->async_wait([&socket = socket_, weak = std::weak_ptr(timer_)](beast::error_code error) {
      const auto timer = weak.lock();
      if (timer && timer->expiry() <= Clock::now()) socket.close(error);
    });
  }
  void clear() { timer_->expires_at(Clock::time_point::max()); }

 private:
  Socket& socket_;
  std::shared_ptr<asio::steady_timer> timer_;
};

/// It goes on reading while a message is translated, so that it answers pings and sees a close.
class Session {
 public:
  Session(Service& service, Workers& workers, Socket socket, const MarianChannel& channel)
      : service_(service),
        idleTime_(service.limits.idleTime),
        workers_(workers),
        channel_(channel),
        stream_(std::move(socket)) {}

  Task<> run(const http::request<http::string_body>& handshake) {
    stream_.read_message_max(service_.limits.textSize);
    stream_.auto_fragment(false);
    stream_.control_callback([this](websocket::frame_type, std::string_view) { noteActivity(); });
    noteActivity();
    co_await stream_.async_accept(handshake, kOrThrow);
    while (stream_.is_open()) {
      const auto message = std::make_shared<Message>();
      const bool isWhole = co_await read(*message);
      if (!isWhole && job_) job_->cancel();
      while (isAnswering_) co_await pause(wake_, idleTime_);
      if (!isWhole) break;
      isAnswering_ = true;
      reading_.clear();
      asio::co_spawn(stream_.get_executor(), answer(message), [this](const std::exception_ptr&) {
        isAnswering_ = false;
        noteActivity();
        wake_.cancel();
      });
    }
    while (isAnswering_) co_await pause(wake_, idleTime_);
  }

 private:
  struct Message {
    std::string text;
    Clock::time_point start;
    std::optional<Queue::Ticket> ticket;
    std::optional<Response> refusal;
  };

  /// Silence counts only between messages, and while the client waits for no answer.
  void noteActivity() {
    // Marian's clients connect once, and may then rest between their jobs.
    constexpr int kPatienceFactor = 10;
    if (!isAnswering_ && !isReceiving_) reading_.set(Clock::now() + kPatienceFactor * idleTime_);
  }

  /// False if the connection has ended. A message that is refused is read to its end without being
  /// kept.
  Task<bool> read(Message& message) {
    constexpr size_t kFirstBytes = 512;
    constexpr size_t kMoreBytes = 64 << 10;
    auto buffer = asio::dynamic_buffer(message.text);
    beast::error_code error;
    size_t bytes = co_await stream_.async_read_some(buffer, kFirstBytes, orNote(error));
    message.start = Clock::now();
    isReceiving_ = true;
    while (!error) {
      admit(message);
      if (stream_.is_message_done()) break;
      reading_.set(deadlineOf(message.start, bytes, idleTime_));
      bytes += co_await stream_.async_read_some(buffer, kMoreBytes, orNote(error));
    }
    isReceiving_ = false;
    reading_.clear();
    if (error == websocket::error::message_too_big) count(message, Status::tooLarge);
    co_return !error;
  }

  /// Counts the bytes that have come of a message against the queue's capacity.
  void admit(Message& message) {
    try {
      if (!message.ticket && !message.refusal) {
        service_.requireRunning();
        message.ticket.emplace(service_.queue);
      }
      if (message.ticket) message.ticket->resize(message.text.size());
      if (message.ticket && stream_.is_message_done()) message.ticket->enter();
    } catch (const Refusal& refusal) {
      message.refusal.emplace(refusal);
      message.ticket.reset();
    }
    if (message.refusal) std::string().swap(message.text);
  }

  Task<Response> responseTo(Message& message) {
    if (message.refusal) co_return *message.refusal;
    try {
      job_ = Job::start(service_, workers_, stream_.next_layer(), {.body = std::move(message.text)},
                        [channel = channel_](Call& call) { return channel.answer(call); });
    } catch (const Refusal& refusal) {
      co_return Response(refusal);
    }
    co_await job_->wait();
    co_return std::move(std::exchange(job_, nullptr)->response);
  }

  Task<> answer(std::shared_ptr<Message> message) {
    const Response response = co_await responseTo(*message);
    beast::error_code error;
    if (response.status == Status::ok) co_await write(*response.body, error);
    count(*message, error ? Status::abandoned : response.status);
    message->ticket.reset();
    if (response.status == Status::ok || !stream_.is_open()) co_return;
    const websocket::close_reason reason = closeReasonFor(response);
    writing_.set(Clock::now() + idleTime_);
    co_await stream_.async_close(reason, orNote(error));
  }

  Task<> write(std::string_view text, beast::error_code& error) {
    constexpr size_t kFrameBytes = 64 << 10;
    const Clock::time_point start = Clock::now();
    for (size_t sent = 0; sent <= text.size() && !error; sent += kFrameBytes) {
      writing_.set(deadlineOf(start, sent, idleTime_));
      const std::string_view frame = text.substr(sent, kFrameBytes);
      co_await stream_.async_write_some(frame.size() < kFrameBytes, asio::buffer(frame),
                                        orNote(error));
    }
    writing_.clear();
  }

  void count(const Message& message, Status status) {
    service_.metrics.count("websocket", status, Clock::now() - message.start);
  }

  Service& service_;
  const Clock::duration idleTime_;
  Workers& workers_;
  const MarianChannel& channel_;
  websocket::stream<Socket, false> stream_;
  asio::steady_timer wake_{stream_.get_executor()};
  Deadline reading_{stream_.next_layer()}, writing_{stream_.next_layer()};
  std::shared_ptr<Job> job_;
  bool isReceiving_ = false;
  bool isAnswering_ = false;
};

}  // namespace

Task<> serveWebSocket(Service& service, Workers& workers, Socket socket,
                      const http::request<http::string_body>& handshake,
                      const MarianChannel& channel) {
  Session session(service, workers, std::move(socket), channel);
  co_await session.run(handshake);
}

}  // namespace weft::server
