#pragma once

#include <fmt/format.h>
#include <zlib.h>

#include <string>
#include <string_view>

namespace weft::nmt {

/// The CRC-32 of all that it is given, by which a later run tells that an input has changed.
class Checksum {
 public:
  Checksum& add(std::string_view bytes) {
    if (!bytes.empty())
      value_ = crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }

  uint32_t value() const { return value_; }
  std::string text() const { return fmt::format("{:08x}", value_); }

 private:
  uint32_t value_ = 0;
};

}  // namespace weft::nmt
