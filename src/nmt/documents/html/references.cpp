#include "documents/html/references.h"

#include <cctype>

#include "documents/html/tree.h"
#include "documents/scanning.h"
#include "text/characters.h"

namespace weft::nmt {

std::string withoutHtmlReferences(const std::string& text) {
  if (text.find('&') == std::string::npos) return text;
  // The letter makes sure that there is a text node.
  const HtmlTree tree("<title>x" + text, "");
  const GumboNode* node = &tree.root();
  while (node->type == GUMBO_NODE_ELEMENT)
    node = static_cast<const GumboNode*>(node->v.element.children.data[0]);
  return wellFormed(node->v.text.text + 1);
}

size_t entityLength(std::string_view text) {
  if (!text.starts_with('&')) return 0;
  const size_t start = text.starts_with("&#") ? 2 : 1;
  size_t end = start;
  while (std::isalnum(static_cast<unsigned char>(byteAt(text, end))) != 0) ++end;
  return end > start && byteAt(text, end) == ';' ? end + 1 : 0;
}

std::string entityText(std::string_view entity) {
  const std::string text = withoutHtmlReferences(std::string(entity));
  // A browser reads `&notable;` as `¬able;`.
  return text.size() > 1 && text.ends_with(';') ? std::string(entity) : text;
}

}  // namespace weft::nmt
