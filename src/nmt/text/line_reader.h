#pragma once

#include <optional>
#include <string>

namespace weft::nmt {

/// The one way in for text. Lines end at LF or CRLF, or with the file; a byte-order mark is
/// dropped; bytes that are not UTF-8 are an Error that names the file and the line.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{16} << 20;

  /// `stdin` stands for the standard input.
  explicit LineReader(const std::string& file);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  /// False at the end.
  bool next(std::string& line);
  /// Whether `next` would return without waiting for whoever writes the input.
  bool ready();
  /// Reads through a regular file, and then starts again. Empty for a pipe or a terminal.
  std::optional<size_t> countLines();

  const std::string& name() const { return name_; }
  size_t linesRead() const { return linesRead_; }
  bool isTerminal() const;

 private:
  bool hasLine();
  void fill();

  std::string name_;
  int descriptor_;
  std::string buffer_;
  /// Where the next line starts, and how far the search for its end has come.
  size_t start_ = 0;
  size_t searched_ = 0;
  bool ended_ = false;
  size_t linesRead_ = 0;
};

/// A whole file by the same rules, each line ending in LF.
std::string readText(const std::string& file, size_t maxBytes);

}  // namespace weft::nmt
