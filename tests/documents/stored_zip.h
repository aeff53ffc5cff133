// Writes zip archives without libzip, which is what reads them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft::test {

/// An archive of these names and contents, which are not compressed.
inline std::string storedZipOf(const std::vector<std::pair<std::string, std::string>>& members) {
  const auto number = [](uint64_t value, size_t size) {
    std::string bytes;
    for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value);
    return bytes;
  };
  std::string files;
  std::string directory;
  for (const auto& [name, bytes] : members) {
    uint32_t crc = UINT32_MAX;
    for (const unsigned char byte : bytes) {
      crc ^= byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
    }
    // Version 1.0, with no flags, no compression, and the first day of 1980.
    const std::string header = number(10, 8) + number(0x21, 2) + number(~crc, 4) +
                               number(bytes.size(), 4) + number(bytes.size(), 4) +
                               number(name.size(), 4);
    directory.append("PK\1\2").append(number(10, 2)).append(header).append(10, '\0');
    directory.append(number(files.size(), 4)).append(name);
    files.append("PK\3\4").append(header).append(name).append(bytes);
  }
  return files + directory + "PK\5\6" + number(0, 4) + number(members.size(), 2) +
         number(members.size(), 2) + number(directory.size(), 4) + number(files.size(), 6);
}

}  // namespace weft::test
