#pragma once

#include "api/marian.h"
#include "network/beast.h"
#include "workers.h"

namespace weft::server {

/// Completes the handshake, and answers each message in turn until either side closes.
Task<> serveWebSocket(Service& service, Workers& workers, Socket socket,
                      const http::request<http::string_body>& handshake,
                      const MarianChannel& channel);

}  // namespace weft::server
