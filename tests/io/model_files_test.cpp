// Sound model files: round trips, the bytes that other readers rely on, and mapping.
#include <algorithm>

#include "io/archives.h"
#include "support/checks.h"
#include "support/files.h"

namespace weft::test {
namespace {

template <class T>
T numberAt(const std::string& bytes, size_t offset) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

Items itemsOfEveryKind() {
  Items items;
  for (const Type type :
       {Type::int8, Type::int16, Type::int32, Type::int64, Type::uint8, Type::uint16, Type::uint32,
        Type::uint64, Type::float16, Type::float32, Type::float64}) {
    items.push_back(countingItem(typeName(type), {2, 3}, type));
  }
  items.push_back(countingItem("empty", {0, 3}, Type::float32));
  items.push_back(countingItem("a::b/größe.npy", {64}, Type::float32));
  items.push_back(countingItem("rank8", {1, 2, 1, 2, 1, 2, 1, 5000}, Type::float32));
  io::addMetaToItems("type: transformer", "special:model.yml", items);
  return items;
}

class ModelFiles : public testing::Test {
 protected:
  std::string save(const std::string& name, const Items& items) {
    io::saveItems(folder.path(name), items);
    return folder.path(name);
  }

  TemporaryFolder folder;
};

TEST_F(ModelFiles, TheSuffixPicksTheFormat) {
  EXPECT_TRUE(io::isNpz("model.iter1.npz") && io::isBin("model.npz.bin"));
  EXPECT_FALSE(io::isNpz("npz") || io::isBin("model.bin.gz"));
  EXPECT_ERROR(save("model.pt", {}), "model.pt", ".npz or .bin");
  EXPECT_ERROR(io::loadItems(folder.write("other.pt", "x")), "other.pt", ".npz or .bin");
}

TEST_F(ModelFiles, RoundTripsKeepEverything) {
  for (const std::string name : {"model.npz", "model.bin"}) {
    EXPECT_TRUE(sameItems(io::loadItems(save(name, itemsOfEveryKind())), itemsOfEveryKind()));
    EXPECT_TRUE(io::loadItems(save(name, {})).empty()) << name;
  }
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"model.bin", "model.npz"}));
}

TEST_F(ModelFiles, Bfloat16IsSavedAsFloat32) {
  const io::Item narrow = io::fromVector(std::vector<bfloat16>{1.5f, -256.f}, "x");
  for (const std::string name : {"model.npz", "model.bin"}) {
    EXPECT_TRUE(
        sameItems(io::loadItems(save(name, {narrow})), {io::fromVector(Floats{1.5, -256}, "x")}));
  }
}

TEST_F(ModelFiles, QuantizedItemsNeedABinFile) {
  const Items items{countingItem("w8", {4, 8}, Type::intgemm8),
                    countingItem("w16", {4, 8}, Type::intgemm16)};
  EXPECT_TRUE(sameItems(io::loadItems(save("model.bin", items)), items));
  EXPECT_ERROR(save("model.npz", items), "model.npz", "'w8'", "intgemm8");
}

TEST_F(ModelFiles, UnsoundItemsAreNotSaved) {
  const io::Item sound = countingItem("x", {2}, Type::float32);
  for (const std::string name : {"model.npz", "model.bin"}) {
    const std::string before = contentsOf(save(name, {sound}));
    EXPECT_ERROR(save(name, {sound, sound}), name, "two items", "'x'");
    EXPECT_ERROR(save(name, {{.name = "short", .shape = {3}}}), name, "'short'", "12 bytes");
    EXPECT_ERROR(save(name, {{.name = "null", .mapped = true}}), name, "'null'");
    EXPECT_ERROR(save(name, {{.name = "negative", .shape = {-1, -1}}}), name, "'negative'");
    EXPECT_ERROR(save(name, {countingItem({'a', '\0'}, {1}, Type::int8)}), name, "NUL");
    EXPECT_ERROR(save(name, {countingItem("p", {1}, Type::packed16)}), name, "packed16");
    EXPECT_EQ(contentsOf(folder.path(name)), before);
  }
  EXPECT_EQ(folder.names().size(), 2);
}

TEST_F(ModelFiles, AnNpzCanBeReadByWalkingItsLocalHeaders) {
  const Items items{countingItem("w", {2, 3}, Type::float32), countingItem("b", {5}, Type::int8)};
  const std::vector<std::string> dictionaries{
      "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }",
      "{'descr': '<i1', 'fortran_order': False, 'shape': (5,), }"};
  const std::string file = contentsOf(save("model.npz", items));
  size_t at = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    ASSERT_EQ(file.substr(at, 4), "PK\3\4");
    EXPECT_EQ(numberAt<uint16_t>(file, at + 6), 0) << "flags: no data descriptor";
    EXPECT_EQ(numberAt<uint16_t>(file, at + 8), 0) << "method: stored";
    EXPECT_EQ(numberAt<uint32_t>(file, at + 10), 0x00210000) << "time: a fixed one";
    EXPECT_EQ(file.substr(at + 30, 5), items[i].name + ".npy");
    at += 30 + numberAt<uint16_t>(file, at + 26) + numberAt<uint16_t>(file, at + 28);
    EXPECT_EQ(file.substr(at + 10, dictionaries[i].size()), dictionaries[i]);
    const size_t preamble = 10 + numberAt<uint16_t>(file, at + 8);
    EXPECT_EQ(preamble % 16, 0);
    EXPECT_EQ(file.substr(at + preamble, items[i].size()),
              std::string(items[i].data(), items[i].size()));
    at += preamble + items[i].size();
  }
  EXPECT_EQ(file.substr(at, 4), "PK\1\2");
}

TEST_F(ModelFiles, NumpysOtherSpellingsAreRead) {
  const std::string path = folder.path("model.npz");
  const io::Item zeros{.name = "zeros", .shape = {300'000}, .bytes = std::vector<char>(1'200'000)};
  writeZip(path,
           {{"scalar.npy", npy("{'descr': '|u1', 'fortran_order': False, 'shape': (), }\n", "\1")},
            {"old.npy", npy(R"({"shape":(1L,2L),"fortran_order":False,"descr":"|i1"})", "\1\2", 2)},
            {"zeros.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (300000,)}",
                              std::string(zeros.size(), '\0'))}},
           true);
  EXPECT_TRUE(sameItems(io::loadItems(path), {countingItem("scalar", {1}, Type::uint8),
                                              countingItem("old", {1, 2}, Type::int8), zeros}));
}

TEST_F(ModelFiles, AnImageInMemoryIsCopiedOrMapped) {
  const std::string image = contentsOf(save("model.bin", itemsOfEveryKind()));
  const void* address = image.data();
  const Items copied = io::loadItems(address);
  const Items mapped = io::mmapItems(address);
  EXPECT_TRUE(sameItems(copied, itemsOfEveryKind()));
  EXPECT_TRUE(sameItems(mapped, itemsOfEveryKind()));
  for (size_t i = 0; i < mapped.size(); ++i) {
    EXPECT_FALSE(copied[i].mapped);
    ASSERT_TRUE(mapped[i].mapped);
    EXPECT_EQ((mapped[i].ptr - image.data()) % 256, 0);
  }
  EXPECT_TRUE(io::ModelWeights(address).items()[0].mapped);
  EXPECT_FALSE(io::ModelWeights(address, io::MmapMode::DontMmap).items()[0].mapped);
  EXPECT_ERROR(io::mmapItems(nullptr), "null");
}

TEST_F(ModelFiles, MisalignedItemsAreCopiedInsteadOfMapped) {
  const Items items{countingItem("x", {3}, Type::float32)};
  const std::string shifted = ' ' + contentsOf(save("model.bin", items));
  const Items read = io::mmapItems(shifted.data() + 1);
  EXPECT_TRUE(sameItems(read, items));
  EXPECT_FALSE(read[0].mapped);
}

TEST_F(ModelFiles, ModelWeightsMapWhatTheModeAllows) {
  using io::MmapMode, io::ModelWeights;
  const Items items{countingItem("x", {3}, Type::float32)};
  const std::string bin = save("model.bin", items);
  const std::string npz = save("model.npz", items);
  EXPECT_TRUE(ModelWeights(bin.c_str()).items()[0].mapped);
  EXPECT_FALSE(ModelWeights(bin, MmapMode::DontMmap).items()[0].mapped);
  EXPECT_TRUE(sameItems(ModelWeights(npz).items(), items));
  EXPECT_ERROR(ModelWeights(npz, MmapMode::RequiredMmap), npz, ".bin");

  const ModelWeights weights(bin, MmapMode::RequiredMmap);
  save("model.bin", {});
  EXPECT_TRUE(sameItems(weights.items(), items)) << "saving must not disturb a mapping";
}

TEST_F(ModelFiles, FirefoxEmbeddingsAreDequantized) {
  const auto quantized = [](const std::string& name) {
    io::Item item = io::fromVector(std::vector<int8_t>{1, -2, 3, 4}, name);
    const io::Item multiplier = io::fromVector(Floats{2}, "");
    item.bytes.insert(item.bytes.end(), multiplier.bytes.begin(), multiplier.bytes.end());
    item.type = Type::intgemm8;
    return item;
  };
  std::string image = contentsOf(save("model.bin", {quantized("Wemb"), quantized("ffn_W1")}));
  for (const size_t typeOffset : {24, 56}) image.replace(typeOffset, 3, "\x01\x41\0", 3);
  EXPECT_TRUE(sameItems(io::loadItems(folder.write("firefox.bin", image)),
                        {io::fromVector(Floats{0.5, -1, 1.5, 2}, "Wemb"), quantized("ffn_W1")}));
}

TEST_F(ModelFiles, MariansFilesAreReadAndRewritten) {
  const std::string npz = goldenFile("marian/variants/rare-options/model.npz");
  const std::string bin = goldenFile("marian/variants/rare-options/model.bin");
  if (npz.empty() || bin.empty()) GTEST_SKIP() << "no Marian models in " WEFT_SHARED_DIR;
  Items fromNpz = io::loadItems(npz);
  Items fromBin = io::loadItems(bin);
  EXPECT_EQ(contentsOf(save("model.bin", fromBin)), contentsOf(bin));
  EXPECT_EQ(contentsOf(save("model.npz", fromNpz)).size(), contentsOf(npz).size());
  // Marian's converter lays out the configuration's text differently.
  for (Items* items : {&fromNpz, &fromBin}) {
    ASSERT_EQ(items->back().name, "special:model.yml");
    EXPECT_TRUE(mentions(items->back().data(), {"type: transformer"}));
    items->pop_back();
  }
  EXPECT_TRUE(sameItems(fromNpz, fromBin));
}

TEST_F(ModelFiles, MariansQuantizedFilesLoadInTheGenericLayout) {
  const std::string generic = goldenFile("marian/variants/ssru-student/model.intgemm8.bin");
  const std::string avx2 = goldenFile("marian/variants/ssru-student/model.intgemm8avx2.bin");
  if (generic.empty() || avx2.empty()) GTEST_SKIP() << "no Marian models in " WEFT_SHARED_DIR;
  EXPECT_GT(std::ranges::count(io::loadItems(generic), Type::intgemm8, &io::Item::type), 0);
  const Items reordered = io::loadItems(avx2);
  EXPECT_TRUE(std::ranges::equal(
      reordered, io::loadItems(generic),
      [](const io::Item& a, const io::Item& b) { return a.type == b.type && a.bytes == b.bytes; }));
}

}  // namespace
}  // namespace weft::test
