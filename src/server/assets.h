#pragma once

#include <string_view>

namespace weft::server {

/// The files that the build has put into the program, such as `page.js`.
std::string_view assetNamed(std::string_view name);

}  // namespace weft::server
