#include "queue.h"

#include <algorithm>

#include "messages.h"

namespace weft::server {

void Queue::requirePlace() const {
  if (requests_ >= limits_.requests)
    refuse(Status::queueFull, "Slowdown: the queue is full, with {} requests", requests_);
}

Queue::Ticket::Ticket(Queue& queue) : queue_(queue) {
  queue_.requirePlace();
  ++queue_.tickets_;
}

Queue::Ticket::~Ticket() {
  --queue_.tickets_;
  queue_.bytes_ -= bytes_;
  queue_.bytesEnded_ += bytes_;
  if (hasEntered_) --queue_.requests_;
}

void Queue::Ticket::resize(size_t bytes) {
  const size_t all = queue_.bytes_ - bytes_ + bytes;
  if (all > queue_.limits_.queueSize)
    refuse(Status::queueFull, "Slowdown: the queue is full, with {} bytes", queue_.bytes_);
  queue_.bytes_ = all;
  bytes_ = bytes;
}

void Queue::Ticket::enter() {
  queue_.requirePlace();
  ++queue_.requests_;
  hasEntered_ = true;
}

Turns::Turn::Turn(Turns& turns, size_t bytes, const nmt::Poll& poll)
    : mutex_(turns.mutex_),
      class_(*std::ranges::lower_bound(turns.classes_, bytes, {}, &SizeClass::mostBytes)) {
  constexpr std::chrono::milliseconds kPatience{200};
  std::unique_lock lock(mutex_);
  place_ = class_.line.emplace(class_.line.end());
  try {
    while (!place_->wait_for(lock, kPatience, [&] { return mayRun(); })) poll();
  } catch (...) {
    leave();
    throw;
  }
}

Turns::Turn::~Turn() {
  const std::lock_guard lock(mutex_);
  leave();
}

bool Turns::Turn::mayRun() const {
  return class_.line.size() <= class_.places ||
         static_cast<size_t>(std::distance(class_.line.begin(), place_)) < class_.places;
}

void Turns::Turn::leave() {
  class_.line.erase(place_);
  if (class_.line.size() >= class_.places)
    std::next(class_.line.begin(), class_.places - 1)->notify_one();
}

}  // namespace weft::server
