#pragma once

#include <optional>
#include <string_view>

namespace weft::nmt {

/// What the preset gives that option, a list with spaces, if anything. `preset` is a `task`, or
/// `best-deep`.
std::optional<std::string_view> presetValue(std::string_view preset, std::string_view name);

}  // namespace weft::nmt
