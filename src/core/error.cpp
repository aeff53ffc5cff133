#include "weft/error.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <sstream>

namespace weft::detail {
namespace {

template <class Number>
Number formattable(Number number) {
  return number;
}

std::string formattable(const FormatArgument::Streamed& argument) {
  std::ostringstream text;
  argument.print(text, argument.value);
  return text.str();
}

}  // namespace

std::string formatErased(std::string_view pattern,
                         std::initializer_list<FormatArgument> arguments) {
  if (arguments.size() == 0) return std::string(pattern);
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const FormatArgument& argument : arguments)
    std::visit([&](const auto& value) { store.push_back(formattable(value)); }, argument.value);
  try {
    return fmt::vformat(pattern, store);
  } catch (const fmt::format_error& error) {
    throwError("the pattern '{}' does not fit its arguments: {}", pattern, error.what());
  }
}

}  // namespace weft::detail
