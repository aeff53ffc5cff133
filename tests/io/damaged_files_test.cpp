// Missing, truncated, corrupt and lying files are an Error that names the file and the cause.
#include <sys/stat.h>

#include <filesystem>

#include "io/archives.h"
#include "support/checks.h"
#include "support/files.h"

namespace weft::test {
namespace {

template <class T>
std::string patched(std::string bytes, size_t offset, T value) {
  return bytes.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

std::string header(const std::string& descr, const std::string& shape,
                   const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class DamagedFiles : public testing::Test {
 protected:
  std::string sound(const std::string& name) {
    io::saveItems(folder.path(name), items);
    return contentsOf(folder.path(name));
  }
  Items load(const std::string& name, const std::string& contents) {
    return io::loadItems(folder.write(name, contents));
  }
  std::string archiveOf(const std::string& member, bool deflate = false) {
    writeZip(folder.path("made.npz"), {{"x.npy", member}}, deflate);
    return contentsOf(folder.path("made.npz"));
  }
  Items loadMember(const std::string& member) { return load("bad.npz", archiveOf(member)); }

  TemporaryFolder folder;
  const Items items{countingItem("x", {2, 3}, Type::float32), countingItem("y", {5}, Type::int8)};
};

TEST_F(DamagedFiles, WhatIsNotAFile) {
  std::filesystem::create_directory(folder.path("folder.npz"));
  ASSERT_EQ(::mkfifo(folder.path("pipe.bin").c_str(), 0600), 0);
  EXPECT_ERROR(io::loadItems(folder.path("absent.npz")), "absent.npz", "No such file");
  EXPECT_ERROR(io::loadItems(folder.path("folder.npz")), "folder.npz", "not a regular file");
  EXPECT_ERROR(io::ModelWeights(folder.path("pipe.bin")), "pipe.bin", "not a regular file");
  EXPECT_ERROR(load("none.bin", ""), "none.bin", "empty");
}

TEST_F(DamagedFiles, TheWrongContainer) {
  EXPECT_ERROR(load("bad.npz", sound("model.bin")), "bad.npz", "not an .npz");
  EXPECT_ERROR(load("bad.bin", sound("model.npz")), "bad.bin", "not a .bin");
}

TEST_F(DamagedFiles, EveryTruncation) {
  for (const std::string name : {"model.npz", "model.bin"}) {
    const std::string whole = sound(name);
    for (size_t length = 1; length < whole.size(); ++length) {
      EXPECT_ERROR(load(name, whole.substr(0, length)), name, "truncated") << length << " bytes";
    }
  }
}

TEST_F(DamagedFiles, AFlippedByteOfAnNpzIsCaughtOrHarmless) {
  const std::string whole = sound("model.npz");
  for (size_t i = 0; i < whole.size(); ++i) {
    try {
      const Items read = load("bad.npz", patched(whole, i, static_cast<char>(~whole[i])));
      EXPECT_TRUE(sameItems(read, items)) << "byte " << i;
    } catch (const Error& error) {
      EXPECT_TRUE(mentions(error.what(), {"bad.npz"}));
    }
  }
  EXPECT_ERROR(load("bad.npz", patched(whole, whole.find("\1\2\3\4\5\6"), 'x')), "'x'", "CRC");
}

TEST_F(DamagedFiles, UnsupportedArrays) {
  const std::string data(8, '\0');
  EXPECT_ERROR(loadMember(npy(header("'<c8'", "(1,)"), data)), "bad.npz", "<c8");
  EXPECT_ERROR(loadMember(npy(header("'|O'", "(1,)"), data)), "'x'", "|O");
  EXPECT_ERROR(loadMember(npy(header("[('a', '<f4')]", "(2,)"), data)), "'x'", "structured");
  EXPECT_ERROR(loadMember(npy(header("'<f8'", "(1,1,1,1,1,1,1,1,1)"), data)), "'x'", "rank 9");
  EXPECT_ERROR(loadMember(npy(header("'<f8'", "(1,)"), data, 4)), "'x'", "version 4");
  writeZip(folder.path("bad.npz"), {{"notes.txt", "text"}});
  EXPECT_ERROR(io::loadItems(folder.path("bad.npz")), "notes.txt");
}

TEST_F(DamagedFiles, LyingNpyHeaders) {
  const std::string data(8, '\0');
  EXPECT_ERROR(loadMember(npy(header("'<f4'", "(3,)"), data)), "'x'", "12 bytes", "holds 8");
  EXPECT_ERROR(loadMember(npy(header("'<f4'", "(1,)"), data)), "'x'", "4 bytes", "holds 8");
  EXPECT_ERROR(loadMember(npy(header("'<f4'", "(-1, -2)"), data)), "'x'", "negative");
  EXPECT_ERROR(loadMember(npy(header("'<f4'", "(4294967298,)"), data)), "'x'", "extent");
  EXPECT_ERROR(loadMember(npy(header("'<f8'", "(2147483647, 2147483647)"), data)), "'x'");
  EXPECT_ERROR(loadMember(npy("{'descr': '<f4', 'shape': (2,)}", data)), "'x'", "malformed");
  EXPECT_ERROR(loadMember("not an array"), "'x'", ".npy");
  const std::string whole = header("'<f4'", "(2,)");
  for (size_t length = 0; length < whole.rfind('}'); ++length) {
    EXPECT_ERROR(loadMember(npy(whole.substr(0, length), data)), "'x'", "malformed") << length;
  }
}

TEST_F(DamagedFiles, AZipDirectoryThatBacksUpALie) {
  // Header and directory agree on 4 GB, which a few bytes of data cannot hold.
  const std::string preamble = npy(header("'<f4'", "(1000000000,)"), "");
  const auto claimed = static_cast<uint32_t>(preamble.size() + 4'000'000'000);
  for (const bool deflate : {false, true}) {
    const std::string archive = archiveOf(preamble + std::string(5000, '\0'), deflate);
    const size_t entry = archive.rfind("PK\1\2");
    const std::string lying = patched(archive, entry + 24, claimed);
    EXPECT_ERROR(load("bad.npz", lying), "bad.npz", "damaged");
    EXPECT_ERROR(load("bad.npz", patched(lying, entry + 20, claimed)), "bad.npz");
  }
}

TEST_F(DamagedFiles, AZipThatExpandsBeyondReason) {
  const std::string zeros(size_t{80} << 20, '\0');
  writeZip(folder.path("bad.npz"), {{"x.npy", npy(header("'|i1'", "(83886080,)"), zeros)}}, true);
  EXPECT_ERROR(io::loadItems(folder.path("bad.npz")), "bad.npz", "100 times its size");
}

TEST_F(DamagedFiles, LyingBinHeaders) {
  constexpr uint64_t kHuge = uint64_t{1} << 60;
  const std::string whole = sound("model.bin");
  const auto loadWith = [&](size_t offset, auto value) {
    return load("bad.bin", patched(whole, offset, value));
  };
  EXPECT_ERROR(loadWith(0, uint64_t{2}), "bad.bin", "version is 2");
  EXPECT_ERROR(loadWith(8, kHuge), "bad.bin", "no room");
  EXPECT_ERROR(loadWith(16, kHuge), "name of");
  EXPECT_ERROR(loadWith(16, uint64_t{3}), "damaged name");
  EXPECT_ERROR(loadWith(24, uint64_t{0x405}), "'x'", "unknown type 0x405");
  EXPECT_ERROR(loadWith(24, Type::packed8avx2), "'x'", "packed8avx2", "layout");
  EXPECT_ERROR(loadWith(32, uint64_t{9}), "rank 9");
  EXPECT_ERROR(loadWith(40, kHuge), "'x'", "truncated");
  EXPECT_ERROR(loadWith(40, uint64_t{20}), "'x'", "24 bytes");
  EXPECT_ERROR(loadWith(40, uint64_t{24}), "follow the last item");
  EXPECT_ERROR(loadWith(82, 'x'), "two items", "'x'");
  EXPECT_ERROR(loadWith(84, -2), "'x'", "negative");
  EXPECT_ERROR(loadWith(84, INT_MAX), "'x'", "holds 256");
  EXPECT_ERROR(loadWith(96, kHuge), "padding");
}

TEST_F(DamagedFiles, AnUnpaddedLastItemIsNoDamage) {
  const std::string whole = sound("model.bin");
  const std::string unpadded = patched(whole, 72, uint64_t{5}).substr(0, whole.size() - 251);
  EXPECT_TRUE(sameItems(load("old.bin", unpadded), items));
}

}  // namespace
}  // namespace weft::test
