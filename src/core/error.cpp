#include "weft/error.h"

#include <sstream>

namespace weft::detail {

std::string substitute(std::string_view pattern, std::initializer_list<Printable> arguments) {
  std::ostringstream text;
  for (const Printable& argument : arguments) {
    const size_t hole = pattern.find("{}");
    if (hole == std::string_view::npos) break;
    text << pattern.substr(0, hole);
    argument.print(text, argument.value);
    pattern.remove_prefix(hole + 2);
  }
  text << pattern;
  return text.str();
}

}  // namespace weft::detail
