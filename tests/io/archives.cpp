#include "io/archives.h"

#include <zip.h>

#include <algorithm>

namespace weft::test {

io::Item countingItem(const std::string& name, const Shape& shape, Type type) {
  io::Item item{.name = name, .shape = shape, .type = type};
  for (size_t i = 1; i <= item.size(); ++i) item.bytes.push_back(static_cast<char>(i));
  return item;
}

testing::AssertionResult sameItems(const Items& got, const Items& want) {
  if (got.size() != want.size()) {
    return testing::AssertionFailure() << got.size() << " items, not " << want.size();
  }
  for (size_t i = 0; i < got.size(); ++i) {
    const io::Item& a = got[i];
    const io::Item& b = want[i];
    if (a.name != b.name || a.shape != b.shape || a.type != b.type ||
        !std::equal(a.data(), a.data() + a.size(), b.data())) {
      return testing::AssertionFailure()
             << a.name << " (" << a.shape << ", " << a.type << ") differs from " << b.name << " ("
             << b.shape << ", " << b.type << ")";
    }
  }
  return testing::AssertionSuccess();
}

std::string npy(const std::string& dictionary, const std::string& data, char version) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  length[1] = static_cast<char>(dictionary.size() >> 8);
  return std::string("\x93NUMPY") + version + '\0' + length + dictionary + data;
}

void writeZip(const std::string& path,
              const std::vector<std::pair<std::string, std::string>>& members, bool deflate) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  ASSERT_NE(archive, nullptr);
  for (const auto& [name, contents] : members) {
    zip_source_t* source = zip_source_buffer(archive, contents.data(), contents.size(), 0);
    const zip_int64_t index = zip_file_add(archive, name.c_str(), source, 0);
    zip_set_file_compression(archive, index, deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  ASSERT_EQ(zip_close(archive), 0);
}

}  // namespace weft::test
