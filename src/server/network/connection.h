#pragma once

#include "network/beast.h"
#include "service.h"
#include "workers.h"

namespace weft::server {

/// Answers a client's requests in turn, until either side closes. Past the limit on connections,
/// the only answer is 503.
Task<> serveConnection(Service& service, Workers& workers, Socket socket, bool isSurplus);

}  // namespace weft::server
