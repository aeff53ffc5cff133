#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"

namespace weft::nmt {

/// The format that a file's suffix stands for, or `text`.
std::string_view formatOfFile(const std::string& file);
/// All that stand for a document's format, each with its dot.
std::vector<std::string_view> documentSuffixes();
/// Null for a format of lines: `text` and `raw`.
DocumentReader* readerOf(std::string_view format);
/// A whole file or pipe, unpacked if it is compressed.
std::string readDocumentBytes(const std::string& file);

}  // namespace weft::nmt
