// The ways out for what a command makes.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace weft::nmt {

/// Hands text on at once, or throws.
using Writer = std::function<void(std::string_view)>;
using Producer = std::function<void(const Writer&)>;

/// Throws now what writing the output would throw later.
void requireWritable(const std::string& file);

/// Lets `produce` write to a file that the user has named, or to the standard output for `stdout`.
/// A regular file is replaced only once `produce` has returned.
void writeOutput(const std::string& file, const Producer& produce);
void writeOutput(const std::string& file, std::string_view contents);

/// The same for lines that take long to make. If `produce` throws, those so far are kept in
/// another file, which the Error names.
void writeLines(const std::string& file, const Producer& produce);

/// For a file whose name weft makes up, beside a model. A link in its place may have come with a
/// download, so it is replaced, and never followed.
void writeSideFile(const std::string& file, std::string_view contents);

}  // namespace weft::nmt
