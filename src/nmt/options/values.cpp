#include "options/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "text/tokens.h"
#include "weft/error.h"
#include "weft/optim/schedule.h"

namespace weft::nmt {
namespace {

bool turnsOff(const Flag& flag, const std::string& value) {
  return value.empty() ||
         std::ranges::any_of(splitAt(flag.domain.choices, ' '), [&](std::string_view off) {
           return value == off || (off == "false" && parseBoolean(value) == false) ||
                  (parseNumber(off) && parseNumber(off) == parseNumber(value));
         });
}

std::string checkedNumber(const Flag& flag, const std::string& value) {
  const Domain& domain = flag.domain;
  const bool whole = domain.kind == Kind::integer;
  std::optional<double> number = parseNumber(value);
  // Marian reads `exponential-smoothing: True` as 1.
  if (!number && !flag.bare.empty()) number = parseBoolean(value);
  if (!number || (whole && *number != std::floor(*number))) {
    throwError("takes {}, not '{}'", whole ? "a whole number" : "a number", value);
  }
  if (*number < domain.min) throwError("must be at least {}, not {}", domain.min, value);
  if (*number > domain.max) {
    throwError("must be at most {}, not {}", domain.max, value);
  }
  return fmt::to_string(*number);
}

std::string checkedValue(const Flag& flag, const std::string& value) {
  switch (flag.domain.kind) {
    case Kind::boolean:
      if (const std::optional<bool> on = parseBoolean(value)) return *on ? "true" : "false";
      throwError("takes true or false, not '{}'", value);
    case Kind::integer:
    case Kind::number:
      return checkedNumber(flag, value);
    case Kind::period:
      optim::Period::parse(value);
      return value;
    case Kind::path:
      if (value != "-" || flag.domain.use == Use::runs) return value;
      return flag.domain.use == Use::reads ? "stdin" : "stdout";
    case Kind::text:
      break;
  }
  const std::vector<std::string_view> choices = splitAt(flag.domain.choices, ' ');
  if (choices.empty() || value == flag.fallback) return value;
  if (std::ranges::find(choices, value) != choices.end()) return value;
  throwError("'{}' is not supported; weft has {}", value, fmt::to_string(fmt::join(choices, ", ")));
}

}  // namespace

std::optional<bool> parseBoolean(std::string text) {
  text = lowerCase(text);
  if (text == "true" || text == "yes" || text == "on" || text == "1") return true;
  if (text == "false" || text == "no" || text == "off" || text == "0") return false;
  return std::nullopt;
}

std::optional<double> parseNumber(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.ends_with('f') || text.ends_with('F')) text.remove_suffix(1);  // as in C
  double number = 0;
  const char* first = text.data();
  const auto [end, failure] = std::from_chars(first, first + text.size(), number);
  if (failure != std::errc() || end != first + text.size() || !std::isfinite(number)) return {};
  return number;
}

std::string asFlag(const std::string& name, const std::vector<std::string>& values) {
  std::string flag = "--" + name;
  for (std::string value : values) {
    std::ranges::replace_if(value, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
    flag += " '" + replaced(value, "'", R"('\'')") + "'";
  }
  return flag;
}

std::vector<std::string> checkedValues(const Flag& flag, std::vector<std::string> values) {
  if (flag.role == Role::lacking) {
    for (const std::string& value : values) {
      if (turnsOff(flag, value)) continue;
      throwError("weft does not support Marian's option '{}' (set to '{}')", flag.name, value);
    }
    return values;
  }
  try {
    if (!flag.domain.list) {
      if (values.size() > 1) throwError("takes one value, not {}", values.size());
      values.resize(1);
    }
    for (std::string& value : values) value = checkedValue(flag, value);
  } catch (const Error& error) {
    throwError("option '{}': {}", flag.name, error.what());
  }
  return values;
}

}  // namespace weft::nmt
