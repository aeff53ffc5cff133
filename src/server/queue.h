// What bounds the server's memory: how much may wait, and how much of that may run.
#pragma once

#include <array>
#include <condition_variable>
#include <list>
#include <mutex>

#include "options/parsed/serving.h"
#include "weft/nmt/search.h"

namespace weft::server {

/// Counts the requests from their first byte until their answer is sent. Only the network's thread
/// uses it.
class Queue {
 public:
  /// A request's share. Each step throws 429 if the queue has no room for it.
  class Ticket {
   public:
    explicit Ticket(Queue& queue);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// So many bytes have arrived in all. Bytes that are only announced do not count.
    void resize(size_t bytes);
    /// The request is whole.
    void enter();

   private:
    Queue& queue_;
    size_t bytes_ = 0;
    bool hasEntered_ = false;
  };

  explicit Queue(const nmt::ServerLimits& limits) : limits_(limits) {}

  size_t requests() const { return requests_; }
  size_t bytes() const { return bytes_; }
  /// Of all the requests that have left it.
  size_t bytesEnded() const { return bytesEnded_; }
  bool isEmpty() const { return tickets_ == 0; }

 private:
  void requirePlace() const;

  const nmt::ServerLimits& limits_;
  size_t tickets_ = 0;
  size_t requests_ = 0;
  size_t bytes_ = 0;
  size_t bytesEnded_ = 0;
};

/// A text that is being translated takes many times its size in memory. So the larger requests are,
/// the fewer run at once. A request waits only for earlier ones of about its own size.
class Turns {
  struct SizeClass {
    size_t mostBytes, places;
    /// The first so many run. Each of the others sleeps on its entry.
    std::list<std::condition_variable> line;
  };

 public:
  class Turn {
   public:
    /// Waits for it, and calls `poll` meanwhile.
    Turn(Turns& turns, size_t bytes, const nmt::Poll& poll);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    bool mayRun() const;
    void leave();

    std::mutex& mutex_;
    SizeClass& class_;
    std::list<std::condition_variable>::iterator place_;
  };

 private:
  std::mutex mutex_;
  std::array<SizeClass, 4> classes_{
      {{size_t{4} << 10, SIZE_MAX}, {size_t{64} << 10, 64}, {size_t{1} << 20, 8}, {SIZE_MAX, 2}}};
};

}  // namespace weft::server
