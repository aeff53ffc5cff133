// md4c's callbacks, as lists of events.
#pragma once

#include <md4c.h>

#include <functional>
#include <span>
#include <string_view>

namespace weft::nmt {

struct MarkdownEvent {
  enum class Kind { enter, leave, text };

  Kind kind;
  MD_SPANTYPE span = MD_SPAN_EM;
  MD_TEXTTYPE type = MD_TEXT_NORMAL;
  /// A view into the source. Spans and line breaks have none: md4c does not say where they are.
  std::string_view text;
};

/// The contents of a paragraph, a heading, a cell or a block of HTML.
struct MarkdownLeaf {
  std::span<const MarkdownEvent> events;
  bool isHtml;
  bool isCell;
  /// Of blocks and spans.
  size_t depth;
};

/// Reads CommonMark with GitHub's tables, task lists and strikethrough. Code blocks are left out.
/// False if it gave up, because links and tables expand to many times the size of the source.
bool visitMarkdown(std::string_view source, const std::function<void(const MarkdownLeaf&)>& visit);

}  // namespace weft::nmt
