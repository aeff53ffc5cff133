#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace weft::nmt {

/// Appends to a file, a pipe or a device, compressing if the name ends in `.gz` or `.zst`.
class ByteSink {
 public:
  /// `name` is what the user called it, and `path` where the bytes go. `stdout` stands for the
  /// standard output.
  ByteSink(std::string name, const std::string& path);
  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;
  ~ByteSink();

  /// Hands the bytes on at once, or throws. With `ends`, a compressed file is whole after them.
  void write(std::string_view bytes, bool ends = false);

  class Packing;

 private:
  void writeAll(std::string_view rest) const;

  std::string name_;
  std::unique_ptr<Packing> packing_;
  int descriptor_;
};

/// Whether writing can only add to it: the standard output, another open descriptor, a pipe or a
/// device.
bool isStream(const std::string& file);

}  // namespace weft::nmt
