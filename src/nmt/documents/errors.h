// The one form of the errors in documents: `NAME:LINE: cause`.
#pragma once

#include <string>
#include <string_view>

#include "documents/document.h"
#include "weft/error.h"

namespace weft::nmt {

/// A fault of the whole file, or of an archive, counts as one of line 1.
template <class... Args>
[[noreturn]] void rejectDocument(std::string_view name, size_t line, std::string_view cause,
                                 const Args&... arguments) {
  throwError("{}:{}: {}", name, line, formatMessage(cause, arguments...));
}

/// `size` is that of the file, or of all that is unpacked from it.
inline void requireDocumentSize(std::string_view name, size_t size) {
  if (size > kMaxDocumentBytes)
    rejectDocument(name, 1, "the document is larger than {} MiB", kMaxDocumentBytes >> 20);
}

/// The cause for parts, such as `elements`, that go beyond kMaxDocumentNesting.
inline std::string tooDeep(std::string_view parts) {
  return formatMessage("{} are nested more than {} deep", parts, kMaxDocumentNesting);
}

}  // namespace weft::nmt
