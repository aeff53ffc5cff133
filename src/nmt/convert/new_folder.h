#pragma once

#include <functional>
#include <string>

namespace weft::nmt {

/// Has `fill` write into a draft, whose path it is given, and renames that to `folder`, which must
/// be new or empty. If `fill` throws, nothing is left.
void writeNewFolder(const std::string& folder, const std::function<void(const std::string&)>& fill);

}  // namespace weft::nmt
