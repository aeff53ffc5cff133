#include "store/json_config.h"

#include "text/files.h"
#include "text/line_reader.h"

namespace weft::nmt {

JsonConfig JsonConfig::read(const std::string& file) {
  return parse(fileExists(file) ? readText(file, size_t{1} << 20) : "{}", file);
}

JsonConfig JsonConfig::parse(const std::string& text, const std::string& origin) {
  constexpr int kMaxDepth = 32;
  try {
    Json json = Json::parse(text, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > kMaxDepth) throwError("{}: the JSON is nested too deeply", origin);
      return true;
    });
    if (!json.is_object()) throwError("{}: expected a JSON object", origin);
    return {std::move(json), origin};
  } catch (const Json::exception& error) {
    throwError("{}: {}", origin, error.what());
  }
}

int JsonConfig::count(const std::string& key, std::optional<int> fallback, int least,
                      int most) const {
  const auto number = value<double>(key, fallback);
  if (number < least || number > most)
    throwError("{}: '{}' must be from {} to {}", origin, key, least, most);
  return static_cast<int>(number);
}

}  // namespace weft::nmt
