#include "documents/wrapping.h"

#include <gtest/gtest.h>

namespace weft::test {
namespace {

std::string brokenAt(const nmt::Segment& segment, const std::vector<size_t>& percents) {
  std::vector<nmt::LineBreak> breaks;
  breaks.reserve(percents.size());
  for (const size_t at : percents) breaks.push_back({at, 0});
  std::string text;
  nmt::wrapped(segment, breaks, 100)
      .visit([&](std::string_view part) { text += part; },
             [&](const nmt::Mark& mark) { text += mark.length > 0 ? '#' : '/'; });
  return text;
}

TEST(Wrapping, BreaksKeepTheirShareOfTheText) {
  EXPECT_EQ(brokenAt({"one two three four five"}, {30, 80}), "one two/three four/five");
  EXPECT_EQ(brokenAt({"我们今天，去公园"}, {50}), "我们今/天，去公园");
}

TEST(Wrapping, NoLineIsEmptyAndNothingKeptIsBroken) {
  EXPECT_EQ(brokenAt({"one two"}, {10, 50, 90}), "one/two");
  nmt::Segment code{"a "};
  code.keep(1, "b c d e f");
  EXPECT_EQ(brokenAt(code, {60}), "a/#");
}

}  // namespace
}  // namespace weft::test
