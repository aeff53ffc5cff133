#include "documents/escaping.h"

#include <cctype>

#include "documents/scanning.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// `referenceOf` gives what to write for a character, or null for the character itself.
template <class ReferenceOf>
void appendWithReferences(std::string& output, std::string_view text, ReferenceOf referenceOf) {
  for (size_t at = 0; at < text.size();) {
    const char32_t c = nextCharacter(text, at);
    if ((c < ' ' && c != '\t' && c != '\n' && c != '\r') || c == 0xFFFE || c == 0xFFFF) continue;
    if (const char* reference = referenceOf(c)) {
      output += reference;
    } else {
      appendCharacter(output, c);
    }
  }
}

const char* xmlReferenceOf(char32_t c) {
  if (c == '&') return "&amp;";
  if (c == '<') return "&lt;";
  return c == '>' ? "&gt;" : nullptr;
}

}  // namespace

void escapeXml(std::string& output, std::string_view text) {
  appendWithReferences(output, text, xmlReferenceOf);
}

void escapeHtml(std::string& output, std::string_view text) {
  appendWithReferences(output, text,
                       [](char32_t c) { return c == 0xA0 ? "&nbsp;" : xmlReferenceOf(c); });
}

void escapeCdata(std::string& output, std::string_view text) {
  appendWithReferences(output, text, [&](char32_t c) {
    return c == '>' && output.ends_with("]]") ? "]]><![CDATA[>" : nullptr;
  });
}

void escapeTagStarts(std::string& output, std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i)
    output += startsLikeTag(text.substr(i)) ? "‹" : text.substr(i, 1);
}

bool startsLikeTag(std::string_view text) {
  const auto next = static_cast<unsigned char>(byteAt(text, 1));
  return text.starts_with('<') && (std::isalpha(next) != 0 || next == '/' || next == '!');
}

std::string quotedValue(std::string_view value, std::string_view previous) {
  const char quote = previous.starts_with('\'') ? '\'' : '"';
  std::string output(1, quote);
  appendWithReferences(output, value, [&](char32_t c) {
    if (c != static_cast<char32_t>(quote)) return xmlReferenceOf(c);
    return quote == '"' ? "&quot;" : "&#39;";
  });
  return output + quote;
}

}  // namespace weft::nmt
