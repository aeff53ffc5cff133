#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// The tokens by id of one flat YAML or JSON mapping. YAML libraries will not do: they take keys
/// such as `null` and `~` for something else, and refuse characters that published files hold.
std::vector<std::string> parseTokenMapping(std::string_view text, const std::string& file);

}  // namespace weft::nmt
