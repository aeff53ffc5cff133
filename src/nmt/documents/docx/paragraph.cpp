#include "documents/docx/paragraph.h"

#include <map>
#include <span>
#include <utility>

#include "documents/docx/items.h"
#include "documents/escaping.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// What a mark stands for. A pair for formatting has no items.
struct WordMarkup {
  size_t firstItem = 0, items = 0;
  /// Of a pair: an item whose formatting the text inside has.
  size_t model = 0;
  /// How many links, insertions and the like are around it.
  size_t depth = 0;
};

struct WordParagraph {
  std::string prefix;
  std::vector<WordItem> items;
  /// The items of the segment. Points and dividers around them stay where they are.
  size_t first = 0, last = 0;
  size_t model = 0;
  std::vector<WordMarkup> markup;
};

class WordSegmenter {
 public:
  explicit WordSegmenter(WordParagraph& paragraph) : own_(paragraph), items_(paragraph.items) {}

  Segment segment() {
    own_.model = usualItem(own_.first);
    bases_ = {own_.model};
    for (size_t i = own_.first; i < own_.last; i += items_[i].extent) {
      if (const auto kind = items_[i].kind) {
        addMark(*kind, i);
      } else {
        addText(i);
      }
    }
    closeFormat();
    return std::move(segment_);
  }

 private:
  /// An item with the formatting that most text has, from `start` to the end of its pair. Text in
  /// further pairs counts only if there is no other.
  size_t usualItem(size_t start) const {
    std::map<size_t, size_t> sizes;
    size_t usual = start;
    size_t largest = 0;
    for (size_t i = start, depth = 0; i < own_.last; i += items_[i].extent) {
      const WordItem& item = items_[i];
      if (item.isRangeEdge()) continue;
      if (item.kind == Mark::Kind::open) ++depth;
      if (item.kind == Mark::Kind::close && depth-- == 0) break;
      if (item.kind) continue;
      const size_t size = depth == 0 ? 2 + (sizes[item.format] += item.text.size()) : 1;
      if (size <= largest) continue;
      if (largest == 0 || item.format != items_[usual].format) usual = i;
      largest = size;
    }
    return largest > 0 ? usual : own_.model;
  }

  size_t store(WordMarkup markup) {
    markup.depth = bases_.size() - 1;
    own_.markup.push_back(markup);
    return own_.markup.size() - 1;
  }

  void closeFormat() {
    if (format_) segment_.add(Mark::Kind::close, store({}));
    format_.reset();
  }

  void addText(size_t i) {
    const WordItem& item = items_[i];
    if (item.text.empty()) return;
    if (item.format != format_) closeFormat();
    if (!format_ && item.format != items_[bases_.back()].format) {
      segment_.add(Mark::Kind::open, store({.model = i}));
      format_ = item.format;
    }
    segment_.text += item.text;
  }

  void addMark(Mark::Kind kind, size_t i) {
    const size_t extent = items_[i].extent;
    if (kind == Mark::Kind::kept) return segment_.keep(store({i, extent}), shownText(i));
    if (kind != Mark::Kind::point) closeFormat();
    // A range is no element around its runs, and has no formatting.
    if (items_[i].isRangeEdge()) return segment_.add(kind, store({i, extent}));
    const size_t model = kind == Mark::Kind::open ? usualItem(i + extent) : 0;
    segment_.add(kind, store({i, extent, model}));
    if (kind == Mark::Kind::open) bases_.push_back(model);
    if (kind == Mark::Kind::close) bases_.pop_back();
  }

  std::string shownText(size_t i) const {
    std::string text;
    for (const WordItem& item : items_.subspan(i, items_[i].extent)) {
      if (item.role != WordItem::Role::fieldCode) text += item.text;
    }
    return withSpacesCollapsed(text);
  }

  WordParagraph& own_;
  std::span<const WordItem> items_;
  Segment segment_;
  std::vector<size_t> bases_;
  /// Of the pair for formatting that is open.
  std::optional<size_t> format_;
};

class WordParagraphWriter {
 public:
  WordParagraphWriter(const WordParagraph& paragraph, const SplicedDocument::Copy& copy)
      : own_(paragraph), copy_(copy), models_{paragraph.model} {}

  std::string write(const Segment& translation) {
    addItems(0, own_.first);
    translation.visit([&](std::string_view text) { addText(text); },
                      [&](const Mark& mark) { addMark(mark.kind, own_.markup[mark.id]); });
    addItems(own_.last, own_.items.size() - own_.last);
    enterRun({});
    return std::move(output_);
  }

 private:
  void enterRun(WordRange run) {
    if (run == run_) return;
    if (run_ != WordRange{}) output_ += "</" + own_.prefix + "r>";
    output_ += copy_(run.start, run.end);
    run_ = run;
  }

  void addItems(size_t first, size_t count) {
    for (const WordItem& item : std::span(own_.items).subspan(first, count)) {
      enterRun(item.run);
      output_ += copy_(item.range.start, item.range.end);
    }
  }

  void addText(std::string_view text) {
    enterRun(own_.items[models_.back()].run);
    const std::string start = '<' + own_.prefix + "t xml:space=\"preserve\">";
    const std::string end = "</" + own_.prefix + "t>";
    const std::string escaped = escapedBy(escapeXml, text);
    // Word would take the character itself from another font.
    const std::string hyphen = end + '<' + own_.prefix + "noBreakHyphen/>" + start;
    output_ += start + replaced(escaped, "\u2011", hyphen) + end;
  }

  void addMark(Mark::Kind kind, const WordMarkup& markup) {
    if (kind != Mark::Kind::open && kind != Mark::Kind::close) return addSingle(markup);
    if (markup.items > 0 && own_.items[markup.firstItem].isRangeEdge())
      return addItems(markup.firstItem, markup.items);
    if (kind == Mark::Kind::open) {
      models_.push_back(markup.model);
    } else {
      models_.pop_back();
    }
    if (markup.items == 0) return;
    addItems(markup.firstItem, markup.items);
    depth_ = kind == Mark::Kind::open ? depth_ + 1 : depth_ - 1;
    if (kind == Mark::Kind::open) return;
    for (const WordMarkup* waiting : std::exchange(waiting_, {})) addSingle(*waiting);
  }

  void addSingle(const WordMarkup& markup) {
    // What has strayed into a link or a tracked insertion follows it, and does not join it.
    if (depth_ > markup.depth) return waiting_.push_back(&markup);
    if (!isLoneEdge(markup)) return addItems(markup.firstItem, markup.items);
    // The edges that make no pair keep their order, so that no range ends before it starts.
    while (!isLoneEdge(own_.markup[nextEdge_])) ++nextEdge_;
    addItems(own_.markup[nextEdge_++].firstItem, 1);
  }

  bool isLoneEdge(const WordMarkup& markup) const {
    const WordItem& item = own_.items[markup.firstItem];
    return markup.items > 0 && item.isRangeEdge() && item.kind == Mark::Kind::point;
  }

  const WordParagraph& own_;
  const SplicedDocument::Copy& copy_;
  std::string output_;
  WordRange run_;
  std::vector<size_t> models_;
  size_t depth_ = 0;
  std::vector<const WordMarkup*> waiting_;
  size_t nextEdge_ = 0;
};

}  // namespace

void translateWordParagraph(SplicedDocument& document, const XmlNode& paragraph) {
  WordParagraph own{paragraph.prefix(), wordItemsOf(document.source(), paragraph)};
  bool hasWords = false;
  for (size_t i = 0; i < own.items.size(); i += own.items[i].extent) {
    const WordItem& item = own.items[i];
    if (item.kind == Mark::Kind::point || item.kind == Mark::Kind::divider) continue;
    if (own.last == 0) own.first = i;
    own.last = i + item.extent;
    hasWords = hasWords || (!item.kind && !trimmed(item.text).empty());
  }
  if (!hasWords) return;
  Segment segment = WordSegmenter(own).segment();
  document.enclose(wordBodyStartOf(paragraph), paragraph.contentEnd, {std::move(segment)},
                   [own = std::move(own)](std::span<const Segment> translations,
                                          const SplicedDocument::Copy& copy) {
                     return WordParagraphWriter(own, copy).write(translations[0]);
                   });
}

}  // namespace weft::nmt
