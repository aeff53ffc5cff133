// A file is replaced whole or not at all.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "io/archives.h"
#include "support/checks.h"
#include "support/files.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

class ReplaceFile : public testing::Test {
 protected:
  void TearDown() override {
    for (const std::string& name : folder.names()) EXPECT_NE(name[0], '.') << name << " is left";
  }

  TemporaryFolder folder;
  const std::string file = folder.write("file.txt", "old");
};

TEST_F(ReplaceFile, TheOldFileStaysUntilTheNewOneIsWhole) {
  io::replaceFile(file, [&](const std::string& temporary) {
    EXPECT_TRUE(temporary.ends_with(".txt"));
    std::ofstream(temporary) << "new";
    EXPECT_EQ(contentsOf(file), "old");
  });
  EXPECT_EQ(contentsOf(file), "new");
}

TEST_F(ReplaceFile, AWriterThatThrowsChangesNothing) {
  const auto failing = [](const std::string& temporary) {
    std::ofstream(temporary) << "half";
    throw std::logic_error("stop");
  };
  EXPECT_THROW(io::replaceFile(file, failing), std::logic_error);
  EXPECT_EQ(contentsOf(file), "old");
}

TEST_F(ReplaceFile, KeepsPermissionsAndLinks) {
  const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, ownerOnly);
  fs::create_symlink(file, folder.path("link"));
  io::writeFile(folder.path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(contentsOf(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), ownerOnly);
}

TEST_F(ReplaceFile, ABadDestinationIsAnError) {
  fs::create_directory(folder.path("folder"));
  EXPECT_ERROR(io::writeFile(folder.path("absent/file"), "x"), "absent/file", "No such file");
  EXPECT_ERROR(io::writeFile(folder.path("folder"), "x"), "folder", "not a regular file");
  EXPECT_ERROR(io::writeFile("", "x"), "cannot write");
}

TEST_F(ReplaceFile, RunningOutOfRoomKeepsTheOldModel) {
  const std::vector paths{folder.write("model.npz", "old"), folder.write("model.bin", "old")};
  const Items items{countingItem("x", {1 << 20}, Type::float32)};
  // A limit on this process's file sizes stands in for a full disk.
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{1 << 20, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &tight), 0);
  for (const std::string& path : paths) {
    EXPECT_ERROR(io::saveItems(path, items), path, "too large");
    EXPECT_EQ(contentsOf(path), "old");
  }
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(folder.names().size(), 3);
}

}  // namespace
}  // namespace weft::test
