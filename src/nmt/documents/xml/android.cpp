#include "documents/xml/android.h"

#include <utility>

#include "documents/scanning.h"

namespace weft::nmt {
namespace {

bool isAndroidQuote(char c) { return c == '\'' || c == '"'; }

void dropEnclosingQuotes(std::string_view source, MarkupPiece& first, MarkupPiece& last) {
  if (!first.isText() || !last.isText()) return;
  const size_t start = skipAny(source, first.start, kMarkupSpaces);
  const size_t end = source.find_last_not_of(kMarkupSpaces, last.end - 1);
  if (start >= first.end || end < last.start || start >= end) return;
  if (source[start] != '"' || source[end] != '"' || source[end - 1] == '\\') return;
  first.start = start + 1;
  first.text.erase(0, first.text.find('"') + 1);
  last.end = end;
  last.text = last.text.substr(0, last.text.rfind('"'));
}

}  // namespace

void readAndroidQuotes(std::string_view source, std::vector<MarkupPiece>& pieces) {
  size_t bareQuotes = 0;
  for (MarkupPiece& piece : pieces) {
    if (!piece.isText()) continue;
    const std::string written = std::exchange(piece.text, {});
    for (size_t i = 0; i < written.size(); ++i) {
      if (written[i] == '"') ++bareQuotes;
      if (written[i] == '\\' && i + 1 < written.size()) {
        if (!isAndroidQuote(written[++i])) piece.text += '\\';
      }
      piece.text += written[i];
    }
  }
  if (bareQuotes == 2) dropEnclosingQuotes(source, pieces.front(), pieces.back());
}

std::string withAndroidQuotes(std::string_view text) {
  std::string result;
  bool isInEscape = false;
  for (const char c : text) {
    // A backslash that would take the one of the quote, or what follows the text, is doubled.
    if (isAndroidQuote(c)) result.append(isInEscape ? 2 : 1, '\\');
    result += c;
    isInEscape = c == '\\' && !isInEscape;
  }
  return isInEscape ? result + '\\' : result;
}

}  // namespace weft::nmt
