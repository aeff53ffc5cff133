#pragma once

#include <string>

namespace weft::nmt {

/// An entry of a glossary. A term with an empty target is kept as it is.
struct Term {
  bool operator==(const Term&) const = default;

  std::string source, target;
};

}  // namespace weft::nmt
