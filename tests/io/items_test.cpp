// Items in memory.
#include "io/archives.h"
#include "support/checks.h"

namespace weft::test {
namespace {

std::string bytesOf(const io::Item& item) { return {item.data(), item.size()}; }

TEST(Item, FromVectorIsOneRow) {
  const io::Item item = io::fromVector(std::vector<int16_t>{1, 2, 3}, "row");
  EXPECT_EQ(item.name, "row");
  EXPECT_EQ(item.shape, Shape({1, 3}));
  EXPECT_EQ(item.type, Type::int16);
  EXPECT_EQ(bytesOf(item), std::string("\1\0\2\0\3\0", 6));
}

TEST(Item, MetadataEndsInOneNul) {
  Items items;
  io::addMetaToItems("a: 1", "special:model.yml", items);
  ASSERT_EQ(items.size(), 1);
  EXPECT_EQ(items[0].type, Type::int8);
  EXPECT_EQ(items[0].shape, Shape({5}));
  EXPECT_EQ(bytesOf(items[0]), std::string("a: 1\0", 5));
}

TEST(Item, ConvertsBetweenFloatTypesOnly) {
  io::Item item = io::fromVector(Floats{1.5, 2049}, "x");
  item.convert(Type::float16);
  EXPECT_EQ(item.size(), 4);
  item.convert(Type::float64);
  EXPECT_TRUE(sameItems({item}, {io::fromVector(std::vector{1.5, 2048.0}, "x")}));
  EXPECT_ERROR(item.convert(Type::int32), "'x'", "float64", "int32");

  io::Item whole = io::fromVector(std::vector{1, 2}, "whole");
  whole.convert(Type::int32);
  EXPECT_ERROR(whole.convert(Type::float32), "'whole'");
}

TEST(Item, ConvertingAMappedItemCopiesIt) {
  const Floats source{1, 2};
  io::Item item{.name = "x", .shape = {1, 2}, .mapped = true};
  item.ptr = reinterpret_cast<const char*>(source.data());
  EXPECT_EQ(item.data(), item.ptr);
  item.convert(Type::float64);
  EXPECT_FALSE(item.mapped);
  EXPECT_TRUE(sameItems({item}, {io::fromVector(std::vector{1.0, 2.0}, "x")}));
}

TEST(Item, AppendJoinsFlatItemsWithoutTheirPadding) {
  io::Item item = io::fromVector(Floats{1, 2}, "x");
  item.bytes.resize(256);
  item.append(io::fromVector(Floats{3}, "y"));
  item.append(item);
  EXPECT_TRUE(sameItems({item}, {io::fromVector(Floats{1, 2, 3, 1, 2, 3}, "x")}));

  EXPECT_ERROR(item.append(io::fromVector(std::vector{1}, "y")), "float32", "int32");
  EXPECT_ERROR(item.append(countingItem("y", {2, 2}, Type::float32)), "'y'", "flat");
  EXPECT_ERROR(item.append({.name = "y", .mapped = true}), "'y'", "mapped");
  EXPECT_ERROR(item.append({.name = "y", .shape = {9}}), "'y'", "36 bytes");
}

}  // namespace
}  // namespace weft::test
