#include <gtest/gtest.h>

#include "documents/formats.h"
#include "support/checks.h"

namespace weft::test {
namespace {

TEST(DocumentErrors, EveryFormatNamesTheFileAndTheLine) {
  for (const char* format : {"html", "xml", "xliff", "markdown", "srt", "vtt", "po", "tsv"})
    EXPECT_ERROR(nmt::readerOf(format)("\n\xE9 a", {"{}"}), "{}:2: this is not ") << format;
  EXPECT_ERROR(nmt::readDocx("\n\xE9 a", {"{}"}), "{}:1: this is not ");
}

}  // namespace
}  // namespace weft::test
