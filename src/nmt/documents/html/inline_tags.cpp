#include "documents/html/inline_tags.h"

#include <gumbo.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool saysNotToTranslate(std::string tag) {
  std::erase_if(tag, [](char c) { return c == '"' || c == '\''; });
  std::ranges::replace_if(tag, [](char c) { return c == '>' || c == '\n' || c == '\r'; }, ' ');
  tag = replaced(replaced(lowerCase(std::move(tag)), " =", "="), "= ", "=");
  return tag.find(" translate=no ") != std::string::npos ||
         tag.find("notranslate ") != std::string::npos;
}

bool continuesTag(unsigned char c) { return std::isalpha(c) != 0 || c == '/' || c == '!'; }

const GumboNode* lastChildOf(const GumboNode* node) {
  const GumboVector& children = node->v.element.children;
  return static_cast<const GumboNode*>(children.data[children.length - 1]);
}

}  // namespace

Inline inlineTag(std::string_view tag) {
  using Names = std::set<std::string_view>;
  static const Names kBlocks{"p",  "div", "li", "ul", "ol", "tr", "td",
                             "th", "h1",  "h2", "h3", "h4", "h5", "h6"};
  static const Names kCode{"code", "kbd", "samp", "var", "tt", "pre", "script", "style", "math"};
  const bool closes = tag.starts_with("</");
  const std::string_view rest = tag.substr(closes ? 2 : 1);
  std::string name = lowerCase(std::string(rest.substr(0, rest.find_first_of(" \t\r\n./>"))));
  const bool isProtected = kCode.contains(name) || saysNotToTranslate(std::string(tag));
  Inline::Kind kind = closes ? Inline::Kind::close : Inline::Kind::open;
  if (name == "br" || name == "hr") {
    kind = Inline::Kind::divider;
  } else if (name == "img" || name == "input") {
    kind = Inline::Kind::kept;
  } else if (std::isalpha(static_cast<unsigned char>(byteAt(name, 0))) == 0 || name == "wbr" ||
             tag.ends_with("/>")) {
    return {Inline::Kind::point, tag};
  }
  const bool isBlock = kBlocks.contains(name);
  return {kind, tag, {}, std::move(name), isProtected, isBlock};
}

std::optional<Inline> leadingTag(std::string_view text) {
  if (!text.starts_with('<') || !continuesTag(byteAt(text, 1))) return std::nullopt;
  const size_t end = text.find_first_of("<>", 1);
  if (byteAt(text, end) != '>') return std::nullopt;
  return inlineTag(text.substr(0, end + 1));
}

size_t entityLength(std::string_view text) {
  if (!text.starts_with('&')) return 0;
  const size_t start = text.starts_with("&#") ? 2 : 1;
  size_t end = start;
  while (std::isalnum(static_cast<unsigned char>(byteAt(text, end))) != 0) ++end;
  return end > start && byteAt(text, end) == ';' ? end + 1 : 0;
}

std::string entityText(std::string_view entity) {
  // The letter makes a text node of white space too.
  const std::string html = "x" + std::string(entity);
  GumboOutput* output = gumbo_parse(html.c_str());
  std::string text = lastChildOf(lastChildOf(output->root))->v.text.text + 1;
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  // HTML reads `&notable;` as `¬able;`.
  return text.size() > 1 && text.ends_with(';') ? std::string(entity) : wellFormed(text);
}

std::string withEntities(std::string_view text) {
  return replaced(replaced(replaced(std::string(text), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string withoutTags(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i)
    result += text[i] == '<' && continuesTag(byteAt(text, i + 1)) ? "‹" : text.substr(i, 1);
  return result;
}

}  // namespace weft::nmt
