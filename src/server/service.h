#pragma once

#include <functional>

#include "access.h"
#include "catalogue.h"
#include "detection.h"
#include "downloads.h"
#include "log/log.h"
#include "metrics.h"
#include "queue.h"

namespace weft::server {

/// All that the server's requests share.
struct Service {
  void requireRunning() const {
    if (isStopping()) refuse(Status::unavailable, "The server is shutting down");
  }

  const nmt::ServerLimits& limits;
  const Access& access;
  const Catalogue& catalogue;
  nmt::Log& log;
  const std::function<bool()>& isStopping;
  const Detector detector{catalogue};
  Queue queue{limits};
  Turns turns;
  Downloads downloads{limits};
  Metrics metrics;
  size_t connections = 0;
};

/// A request in the hands of its endpoint.
struct Call {
  Service& service;
  Request request;
  /// It throws once the client has left.
  nmt::Poll poll;
  /// Sends a line of a streamed answer ahead. The response's body is then its last line.
  std::function<void(std::string)> stream;
};

}  // namespace weft::server
