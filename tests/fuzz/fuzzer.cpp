// libFuzzer's way in. Each input goes into $WEFT_FUZZED_FILE, whose name picks the parser.
#include <cstdlib>

#include "parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string file = std::getenv("WEFT_FUZZED_FILE");
  // zstd reserves the window that a frame names, up to 128 MiB, and touches only what it fills.
  const std::string_view input(data, size);
  for (size_t at = 0; (at = input.find("\xB5\x2F\xFD", at)) != std::string_view::npos; ++at) {
    if (input.substr(at + 3, 1) != " ") return -1;
  }
  std::ofstream(file, std::ios::binary).write(data, static_cast<std::streamsize>(size));
  weft::test::parse(file);
  return 0;
}
