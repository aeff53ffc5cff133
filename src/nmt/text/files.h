#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace weft::nmt {

/// Throws `ACTION FILE: ` and what `errno` says.
[[noreturn]] void throwSystemError(std::string_view action, const std::string& file);

bool fileExists(const std::string& file);
bool isRegularFile(const std::string& file);
/// These throw now what reading or replacing the file would throw later.
void requireReadable(const std::string& file);
void requireWritable(const std::string& file);

/// A regular file, or its first `most` bytes.
std::string readBytes(const std::string& file, size_t most = SIZE_MAX);

/// Hands text on at once, or throws.
using Writer = std::function<void(std::string_view)>;

/// Lets `produce` write to `file`, or to the standard output for `stdout`. A regular file is
/// replaced only once `produce` has returned.
void writeOutput(const std::string& file, const std::function<void(const Writer&)>& produce);

}  // namespace weft::nmt
