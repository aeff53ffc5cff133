// Boost.Beast and the coroutines of Asio, on which one thread serves all connections.
#pragma once

// Boost 1.74 uses this without including it.
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

namespace weft::server {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

template <class T = void>
using Task = asio::awaitable<T>;
using Clock = std::chrono::steady_clock;
using Socket = asio::ip::tcp::socket;

/// The first throws an operation's error, and the second stores it.
constexpr auto kOrThrow = asio::use_awaitable;
inline auto orNote(beast::error_code& error) { return asio::redirect_error(kOrThrow, error); }

/// Returns after that time, or as soon as the timer is cancelled.
inline Task<> pause(asio::steady_timer& timer, Clock::duration time) {
  beast::error_code cancelled;
  timer.expires_after(time);
  co_await timer.async_wait(orNote(cancelled));
}

/// When a transfer that has moved so many bytes since its start has to move more. A client can hold
/// its place neither by silence nor by a trickle.
inline Clock::time_point deadlineOf(Clock::time_point start, size_t bytes,
                                    Clock::duration idleTime) {
  constexpr size_t kLeastBytesPerMillisecond = 8;
  const std::chrono::milliseconds earned(bytes / kLeastBytesPerMillisecond);
  return std::min(Clock::now(), start + earned) + idleTime;
}

}  // namespace weft::server
