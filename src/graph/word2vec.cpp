// Embeddings from a text file.
#include <charconv>
#include <fstream>
#include <sstream>

#include "core/shapes.h"
#include "weft/backend.h"
#include "weft/inits.h"

namespace weft::inits {
namespace {

/// Reads a file's lines that are not blank, number by number.
class NumberReader {
 public:
  explicit NumberReader(const std::string& file) : file_(file), in_(file) {
    if (!in_) throwError("fromWord2vec: cannot read {}", file);
  }

  bool nextLine() {
    for (std::string line; std::getline(in_, line);) {
      if (++lineNumber_ == 1 && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
      words_ = std::istringstream(line);
      if (!(words_ >> std::ws).eof()) return true;
    }
    return false;
  }

  template <class T>
  T next(const char* what) {
    std::string word;
    if (!(words_ >> word)) fail(formatMessage("{} is missing", what));
    T value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size()) {
      fail(formatMessage("'{}' is not {}", word.substr(0, 40), what));
    }
    return value;
  }

  void endLine() {
    if (!(words_ >> std::ws).eof()) fail("there are too many values");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throwError("fromWord2vec: {}, line {}: {}", file_, lineNumber_, cause);
  }

 private:
  std::string file_;
  std::ifstream in_;
  std::istringstream words_;
  size_t lineNumber_ = 0;
};

void readRows(const std::string& file, size_t rows, size_t width, float* table) {
  NumberReader reader(file);
  if (!reader.nextLine()) reader.fail("the file is empty");
  reader.next<size_t>("the number of rows");
  const auto fileWidth = reader.next<size_t>("the width");
  reader.endLine();
  if (fileWidth != width) reader.fail(formatMessage("the width is {}, not {}", fileWidth, width));
  while (reader.nextLine()) {
    const auto id = reader.next<size_t>("a word id");
    if (id >= rows) continue;
    for (size_t i = 0; i < width; ++i)
      table[id * width + i] = static_cast<float>(reader.next<double>("a value"));
    reader.endLine();
  }
}

}  // namespace

Ptr<NodeInitializer> fromWord2vec(const std::string& file, int dimVoc, int dimEmb, bool normalize) {
  const auto fill = [=](const Tensor& tensor) {
    if (dimVoc < 0 || dimEmb < 0 || tensor->size() != static_cast<size_t>(dimVoc) * dimEmb) {
      throwError("fromWord2vec: {} rows of {} cannot fill shape {}", dimVoc, dimEmb,
                 bracketed(tensor->shape()));
    }
    normal(0, std::sqrt(2 / (static_cast<float>(dimVoc) + static_cast<float>(dimEmb))))
        ->apply(tensor);
    std::vector<float> table;
    tensor->get(table);
    readRows(file, dimVoc, dimEmb, table.data());
    double squares = 0;
    for (const float value : table) squares += double{value} * value;
    if (normalize && squares > 0) {
      for (float& value : table) value = static_cast<float>(value / std::sqrt(squares));
    }
    tensor->set(table);
  };
  return fromLambda(fill, Type::float32);
}

}  // namespace weft::inits
