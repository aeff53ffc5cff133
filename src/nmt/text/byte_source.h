#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

namespace weft::nmt {

/// The bytes of a file or a pipe, unpacked if they are gzip or zstd. No text starts as those do.
class ByteSource {
 public:
  /// `stdin` stands for the standard input.
  explicit ByteSource(const std::string& file);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  /// Appends at most 64 KiB, and possibly nothing. False once there is no more.
  bool appendTo(std::string& bytes);
  /// Whether that would return without waiting for whoever writes the input.
  bool ready(std::chrono::milliseconds patience) const;
  bool isRegularFile() const { return origin_ >= 0; }
  bool isTerminal() const;
  /// Of a regular file.
  void rewind();

  class Unpacking;

 private:
  void readRaw();

  std::string name_;
  int descriptor_;
  long origin_ = -1;
  std::string raw_;
  bool rawEnded_ = false;
  /// Null until the first bytes have come.
  std::unique_ptr<Unpacking> unpacking_;
  bool mayHoldMore_ = false;
};

/// Without a last `.gz` or `.zst`.
std::string unpackedName(const std::string& file);

}  // namespace weft::nmt
