// Items and archives, sound or not, for the tests of model files.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "weft/io.h"

namespace weft::test {

using Items = std::vector<io::Item>;

/// Its bytes count up from 1.
io::Item countingItem(const std::string& name, const Shape& shape, Type type);
testing::AssertionResult sameItems(const Items& got, const Items& want);

/// A .npy member with this header text and data.
std::string npy(const std::string& dictionary, const std::string& data, char version = 1);
/// Writes a zip archive of (name, contents) pairs.
void writeZip(const std::string& path,
              const std::vector<std::pair<std::string, std::string>>& members,
              bool deflate = false);

}  // namespace weft::test
