#include "documents/lined_document.h"

#include <algorithm>
#include <utility>

#include "documents/errors.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {

LinedDocument::LinedDocument(std::string source, const std::string& name, LoneCr loneCr)
    : SplicedDocument(std::move(source), name) {
  const std::string_view text = body();
  requireDocumentSize(name, text.size());
  for (const std::string_view line : splitAt(text, '\n')) {
    // UTF-16 without a byte-order mark can pass for UTF-8, but for its zeros.
    if (!isUtf8(line) || line.find('\0') != std::string_view::npos)
      reject(line, "this is not UTF-8 text; save it as UTF-8");
  }
  const size_t feed = text.find('\n');
  if (loneCr == LoneCr::wrongLineEnd) requireNoLoneCr(text.substr(0, feed));
  lineEnd_ = byteAt(text, feed - 1) == '\r' ? "\r\n" : "\n";
}

std::string_view LinedDocument::body() const { return afterByteOrderMarks(source()); }

void LinedDocument::requireNoLoneCr(std::string_view part) {
  if (trimmed(part).find('\r') != std::string_view::npos)
    reject(part, "its lines end in CR alone; save it with LF or CRLF");
}

std::vector<std::string_view> lineViews(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    while (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(afterByteOrderMarks(line));
  }
  return lines;
}

std::string withoutBlankLines(std::string_view text, std::string_view lineEnd) {
  std::string result;
  for (const std::string_view line : lineViews(text)) {
    if (!trimmed(line).empty()) result.append(result.empty() ? "" : lineEnd).append(line);
  }
  return result;
}

}  // namespace weft::nmt
