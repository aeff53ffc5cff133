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
  Service(const nmt::ServingOptions& options, bool listensOnLoopback,
          std::function<bool()> isAskedToStop)
      : limits(options.limits),
        access(options, listensOnLoopback),
        log(options.log),
        catalogue(options.models, log),
        isStopping(std::move(isAskedToStop)) {}

  void requireRunning() const {
    if (isStopping()) refuse(Status::unavailable, "The server is shutting down");
  }

  const nmt::ServerLimits limits;
  const Access access;
  nmt::Log log;
  const Catalogue catalogue;
  const Detector detector{catalogue};
  const std::function<bool()> isStopping;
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
