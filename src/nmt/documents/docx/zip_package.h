// A zip archive in memory, of which some members are to be replaced.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

struct ZipMember {
  size_t index;
  std::string name, bytes;
};

using MemberFilter = std::function<bool(std::string_view member)>;

/// Both throw an Error for a damaged archive, and one that unpacks to more than kMaxDocumentBytes.
std::vector<ZipMember> unzipped(std::string_view archive, const std::string& name,
                                const MemberFilter& isWanted);
size_t unzippedSize(std::string_view archive, const std::string& name,
                    const MemberFilter& isWanted);

/// All members keep their order and their times, and the others their bytes.
std::string rezipped(std::string_view archive, const std::string& name,
                     const std::vector<ZipMember>& changed);

}  // namespace weft::nmt
