#pragma once

#include <optional>

#include "service.h"

namespace weft::server {

/// Marian's protocol: a message is an input of `weft translate`, and its answer is the output.
class MarianChannel {
 public:
  /// The handshake's query may have `source`, `target` and `api_key`. Without the languages, the
  /// first model answers.
  MarianChannel(const Service& service, const Request& handshake);

  /// To the message in the call's body.
  Response answer(Call& call) const;

 private:
  std::optional<Catalogue::Route> route_;
};

}  // namespace weft::server
