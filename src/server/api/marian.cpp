#include "api/marian.h"

#include "api/documents.h"
#include "api/languages.h"
#include "text/characters.h"

namespace weft::server {

MarianChannel::MarianChannel(const Service& service, const Request& handshake) {
  const Fields fields(handshake, 0);
  service.access.requireKey(handshake, fields.text("api_key"));
  if (fields.text("source").empty() && fields.text("target").empty()) return;
  const LanguageChoice choice(service.catalogue, fields);
  if (!choice.source)
    throwError("Invalid request: a WebSocket does not detect its source language");
  route_ = service.catalogue.route(*choice.source, choice.target);
}

Response MarianChannel::answer(Call& call) const {
  Service& service = call.service;
  std::string text = std::move(call.request.body);
  const size_t size = text.size();
  const Turns::Turn turn(service.turns, size, call.poll);
  Survey(service.limits).addLines(text);
  if (!route_ || !route_->empty()) {
    text = (route_ ? service.catalogue.translator(*route_, {})
                   : service.catalogue.firstModel().withTerms({}))
               .outputFor("message", std::move(text), call.poll);
  }
  service.metrics.translatedBytes += size;
  // A client has to drop the connection over a text message that is not UTF-8.
  return {"text/plain", nmt::wellFormed(text)};
}

}  // namespace weft::server
