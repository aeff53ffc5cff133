#pragma once

#include <utility>

#include "text/output.h"

namespace weft::nmt {

/// `writeOutput` for a file of many short lines, which `produce` writes without their ends.
inline void writeBufferedLines(const std::string& file, const Producer& produce) {
  constexpr size_t kBufferBytes = 1 << 20;
  writeOutput(file, [&](const Writer& write) {
    std::string buffer;
    produce([&](std::string_view line) {
      buffer.append(line) += '\n';
      if (buffer.size() > kBufferBytes) write(std::exchange(buffer, {}));
    });
    write(buffer);
  });
}

}  // namespace weft::nmt
