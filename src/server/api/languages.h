#pragma once

#include <string>
#include <vector>

#include "api/fields.h"
#include "service.h"

namespace weft::server {

/// A request's fields `source` and `target`.
struct LanguageChoice {
  LanguageChoice(const Catalogue& catalogue, const Fields& fields);

  /// For each text, as given or as detected.
  std::vector<Source> sourcesOf(const Detector& detector,
                                const std::vector<std::string>& texts) const;

  /// Empty for `auto`.
  std::optional<size_t> source;
  size_t target;
};

Json jsonOf(const Guess& guess);
Json jsonOf(const Catalogue& catalogue, const Source& source);

}  // namespace weft::server
