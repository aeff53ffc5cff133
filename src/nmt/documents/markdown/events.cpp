#include "documents/markdown/events.h"

#include <algorithm>
#include <exception>
#include <new>
#include <vector>

#include "documents/markdown/tables.h"

namespace weft::nmt {
namespace {

struct Md4cListener {
  /// md4c fills short rows up with cells, and scans a definition for each link to it.
  size_t mostWork() const { return 32 * size + (size_t{1} << 20); }

  /// No exception may pass through md4c.
  template <class Action>
  static int guarded(void* self, const Action& action) {
    auto& listener = *static_cast<Md4cListener*>(self);
    try {
      if (!listener.failure) action(listener);
    } catch (...) {
      listener.failure = std::current_exception();
    }
    return listener.failure || ++listener.work > listener.mostWork() ? -1 : 0;
  }

  template <bool kEnters>
  static int onBlock(MD_BLOCKTYPE type, void* /*detail*/, void* self) {
    return guarded(self, [&](Md4cListener& own) {
      // The text of a tight list's item is in no paragraph, so any block's start ends a leaf too.
      if (!own.events.empty() && (kEnters || type != MD_BLOCK_CODE))
        own.visit({own.events, !kEnters && type == MD_BLOCK_HTML,
                   type == MD_BLOCK_TH || type == MD_BLOCK_TD, own.deepest});
      own.events.clear();
      if (type != MD_BLOCK_DOC) own.deepest = kEnters ? ++own.depth : --own.depth;
    });
  }

  template <bool kEnters>
  static int onSpan(MD_SPANTYPE type, void* detail, void* self) {
    return guarded(self, [&](Md4cListener& own) {
      if (type == MD_SPAN_A || type == MD_SPAN_IMG) {
        const auto* link = static_cast<const MD_SPAN_A_DETAIL*>(detail);
        own.work += link->href.size + link->title.size;
      }
      own.events.push_back(
          {kEnters ? MarkdownEvent::Kind::enter : MarkdownEvent::Kind::leave, type});
      own.deepest = std::max(own.deepest, kEnters ? ++own.depth : --own.depth);
    });
  }

  static int onText(MD_TEXTTYPE type, const char* text, MD_SIZE size, void* self) {
    return guarded(self, [&](Md4cListener& own) {
      const std::string_view all = own.source.text();
      const bool isInSource =
          !std::less()(text, all.data()) && std::less()(text, all.data() + all.size());
      own.events.push_back({MarkdownEvent::Kind::text, MD_SPAN_EM, type,
                            isInSource ? own.source.sourceOf({text, size}) : std::string_view()});
    });
  }

  SpacedTables source;
  size_t size;
  const std::function<void(const MarkdownLeaf&)>& visit;
  std::vector<MarkdownEvent> events;
  size_t work = 0;
  size_t depth = 0;
  size_t deepest = 0;
  std::exception_ptr failure;
};

}  // namespace

bool visitMarkdown(std::string_view source, const std::function<void(const MarkdownLeaf&)>& visit) {
  MD_PARSER parser{};
  parser.flags = MD_FLAG_TABLES | MD_FLAG_TASKLISTS | MD_FLAG_STRIKETHROUGH;
  parser.enter_block = Md4cListener::onBlock<true>;
  parser.leave_block = Md4cListener::onBlock<false>;
  parser.enter_span = Md4cListener::onSpan<true>;
  parser.leave_span = Md4cListener::onSpan<false>;
  parser.text = Md4cListener::onText;
  Md4cListener listener{SpacedTables(source), source.size(), visit};
  const std::string_view text = listener.source.text();
  const int status = md_parse(text.data(), text.size(), &parser, &listener);
  if (listener.failure) std::rethrow_exception(listener.failure);
  if (listener.work > listener.mostWork()) return false;
  if (status != 0) throw std::bad_alloc();
  return true;
}

}  // namespace weft::nmt
