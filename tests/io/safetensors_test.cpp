// .safetensors and .npy: the bytes that other readers rely on, and damage.
#include "io/archives.h"
#include "support/checks.h"
#include "support/files.h"

namespace weft::test {
namespace {

class Safetensors : public testing::Test {
 protected:
  static std::string fileOf(const std::string& header, const std::string& data) {
    const uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
  }
  Items load(const std::string& header, const std::string& data = "abcd") {
    return io::loadItems(folder.write("model.safetensors", fileOf(header, data)));
  }
  static std::string entry(const std::string& name, const std::string& shape,
                           const std::string& offsets, const std::string& dtype = "U8") {
    return formatMessage(R"("{}":{{"data_offsets":{},"dtype":"{}","shape":{}}})", name, offsets,
                         dtype, shape);
  }

  TemporaryFolder folder;
};

TEST_F(Safetensors, WritesAlignedDataAndTextAsMetadata) {
  Items items{io::fromVector(std::vector<uint8_t>{'x'}, "a\"b"),
              io::fromVector(std::vector<bfloat16>{2.f}, "c")};
  io::addMetaToItems("note", "special:model.yml", items);
  io::saveItems(folder.path("out.safetensors"), items);
  std::string header = R"({"__metadata__":{"model.yml":"note"},)" +
                       entry(R"(a\"b)", "[1,1]", "[2,3]") + "," +
                       entry("c", "[1,1]", "[0,2]", "BF16") + "}";
  header.append(-header.size() % 8, ' ');
  EXPECT_EQ(contentsOf(folder.path("out.safetensors")), fileOf(header, std::string("\0\x40x", 3)));

  const io::ModelWeights mapped(folder.path("out.safetensors"));
  ASSERT_EQ(mapped.items().size(), 3);
  EXPECT_TRUE(mapped.items()[0].mapped && mapped.items()[0].type == Type::bfloat16);
  EXPECT_EQ(mapped.items()[1].name, "a\"b");
  EXPECT_EQ(mapped.items()[2].bytes, items[2].bytes);
}

TEST_F(Safetensors, ReadsScalarsAndEmptyArrays) {
  const Items items =
      load("{" + entry("scalar", "[]", "[0,4]", "I32") + "," + entry("z", "[0,2]", "[0,0]") + "}");
  EXPECT_EQ(items.at(0).shape, (Shape{0, 2}));
  EXPECT_EQ(items.at(1).shape, Shape{1});
}

TEST_F(Safetensors, DamageIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {entry("a", "[5]", "[0,5]"), "truncated"},
      {entry("a", "[-4]", "[0,4]"), "item 'a'"},
      {entry("a", "[3]", "[0,4]"), "does not fit its offsets"},
      {entry("a", "[3]", "[0,3]"), "belongs to no item"},
      {entry("a", "[4]", "[0,4]") + "," + entry("b", "[2]", "[2,4]"), "overlaps"},
      {entry("a", "[2]", "[0,2]") + "," + entry("a", "[2]", "[2,4]"), "gap"},
      {entry("a", "[4]", "[0,4]", "F8_E4M3"), "'F8_E4M3'"},
      {entry("a", "[1,1,1,1,1,1,1,1,4]", "[0,4]"), "rank 9"},
      {entry("a", "[2147483647,2147483647,2147483647]", "[0,4]"), "more elements"},
      {entry("a", "4", "[0,4]"), "malformed"},
      {R"("a":)" + std::string(100000, '[') + std::string(100000, ']'), "malformed"},
      {std::string(2000000, '['), "lists"}};
  for (const auto& bad : cases)
    EXPECT_ERROR(load("{" + bad.first + "}"), "model.safetensors", bad.second);
}

TEST_F(Safetensors, EveryTruncationOfItAndOfAnNpyIsAnError) {
  for (const char* name : {"x.safetensors", "x.npy"}) {
    const io::Item item = countingItem("x", {2, 3}, Type::float16);
    io::saveItems(folder.path(name), {item});
    const io::Item back = io::loadItems(folder.path(name)).at(0);
    EXPECT_TRUE(back.name == "x" && back.shape == item.shape && back.type == item.type &&
                back.bytes == item.bytes);
    const std::string whole = contentsOf(folder.path(name));
    for (size_t size = 0; size < whole.size(); ++size)
      EXPECT_ERROR(io::loadItems(folder.write(name, whole.substr(0, size))), name);
  }
  EXPECT_ERROR(io::saveItems(folder.path("x.npy"), {}), "one array, not 0");
}

}  // namespace
}  // namespace weft::test
