#include "documents/html/tree.h"

#include <algorithm>
#include <cstring>

#include "documents/errors.h"
#include "documents/html/tags.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Gumbo compares each attribute with all that its tag has before it.
constexpr size_t kMaxHtmlAttributes = 4096;
/// Tags that are left open are copied into each block that follows.
constexpr size_t kMaxHtmlTreeBytesPerByte = 512;
/// Those from which the parser takes its insertion mode.
constexpr std::string_view kHtmlModeElements =
    "caption colgroup frameset html select tbody td template tfoot th thead tr";

/// A page ignores the tags of rows and cells that lack their table, but a template does not.
bool isTableFragment(std::string_view source) {
  const auto tag = htmlTagAt(source, std::min(source.find('<'), source.size()));
  return tag && isNamedIn("caption tbody td tfoot th thead tr", tag->text);
}

}  // namespace

HtmlTree::HtmlTree(std::string_view source, std::string name)
    // Gumbo aborts on CDATA in an SVG in a table. In lower case it is a comment, as elsewhere.
    : page_(replaced(std::string(source), "<![CDATA[", "<![cdata[")),
      name_(std::move(name)),
      bytesLeft_(kMaxHtmlTreeBytesPerByte * (source.size() + 4096)) {
  // Gumbo has no limits, and takes quadratic time on deep nesting. The allocator is the only place
  // from which to stop it, and as the arena owns everything, throwing from there leaks nothing.
  GumboOptions options = kGumboDefaultOptions;
  options.userdata = this;
  options.allocator = [](void* self, size_t size) {
    return static_cast<HtmlTree*>(self)->allocate(size);
  };
  options.deallocator = [](void*, void*) {};
  options.max_errors = 0;
  if (isTableFragment(source)) options.fragment_context = GUMBO_TAG_TEMPLATE;
  const std::string_view text = afterByteOrderMarks(page_);
  root_ = gumbo_parse_with_options(&options, text.data(), text.size())->root;
}

void HtmlTree::requireDepth(const GumboNode& element, size_t depth) const {
  if (depth > kMaxDocumentNesting)
    rejectDocument(name_, std::max<size_t>(element.v.element.start_pos.line, 1),
                   tooDeep("elements"));
}

void HtmlTree::requireAttributes(size_t count) const {
  if (count > kMaxHtmlAttributes)
    rejectDocument(name_, line_, "an element has more than {} attributes", kMaxHtmlAttributes);
}

void* HtmlTree::allocate(size_t size) {
  if (size > bytesLeft_) rejectDocument(name_, line_, "too many elements are left open");
  if (size == sizeof(GumboAttribute)) requireAttributes(++attributes_);
  bytesLeft_ -= size;
  void* block = std::memset(memory_.allocate(std::max<size_t>(size, 1), alignof(void*)), 0, size);
  if (size == sizeof(GumboNode)) {
    checkLatestNode();
    latest_ = static_cast<GumboNode*>(block);
    attributes_ = 0;
  }
  return block;
}

void HtmlTree::checkLatestNode() {
  if (latest_ == nullptr) return;
  // A block of a node's size may also be a string or an array of pointers. Neither of those can
  // start with an element's type.
  uint32_t type = 0;
  std::memcpy(&type, latest_, sizeof type);
  if (type != GUMBO_NODE_ELEMENT && type != GUMBO_NODE_TEMPLATE) return;
  // Gumbo would take a <td> in an SVG for HTML's own, and abort when that is not there.
  GumboElement& element = latest_->v.element;
  if (element.tag_namespace != GUMBO_NAMESPACE_HTML &&
      isNamedIn(kHtmlModeElements, gumbo_normalized_tagname(element.tag)))
    element.tag = GUMBO_TAG_UNKNOWN;
  size_t depth = 0;
  for (const GumboNode* node = latest_->parent; node != nullptr; node = node->parent, ++depth) {
    // Each further <body> tag adds its attributes to those of the first.
    if (node->type == GUMBO_NODE_ELEMENT) requireAttributes(node->v.element.attributes.length);
  }
  line_ = std::max<size_t>(line_, element.start_pos.line);
  requireDepth(*latest_, depth);
}

}  // namespace weft::nmt
