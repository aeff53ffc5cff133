#pragma once

#include <string>

#include "text/byte_source.h"

namespace weft::nmt {

/// The one way in for text. Lines end at LF or CRLF, or with the file; a byte-order mark is
/// dropped; bytes that are not UTF-8 are an Error that names the file and the line.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{16} << 20;

  /// `stdin` stands for the standard input.
  explicit LineReader(const std::string& file);
  /// For text in memory, which errors call by that name.
  LineReader(std::string name, std::string text)
      : name_(std::move(name)), buffer_(std::move(text)), ended_(true) {}

  /// False at the end.
  bool next(std::string& line);
  /// Whether a line, or the end, has come within that time.
  bool ready(std::chrono::milliseconds patience = {});
  /// Of a regular file.
  void rewind();

  const std::string& name() const { return name_; }
  size_t linesRead() const { return linesRead_; }
  bool isRegularFile() const { return source_ && source_->isRegularFile(); }
  bool isTerminal() const { return source_ && source_->isTerminal(); }

 private:
  bool hasLine();
  void fill();

  std::string name_;
  /// Null for text in memory.
  std::unique_ptr<ByteSource> source_;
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
