// Markdown. Each paragraph, heading, cell and image has a segment. A block of HTML is read as HTML.
#include <algorithm>

#include "documents/errors.h"
#include "documents/html/tags.h"
#include "documents/markdown/inlines.h"
#include "documents/markdown/writer.h"
#include "documents/scanning.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

class MarkdownDocument : public LinedDocument {
 public:
  MarkdownDocument(std::string bytes, const DocumentOptions& options)
      : LinedDocument(std::move(bytes), options.name) {
    const MarkdownMask mask(body());
    const bool isWhole = visitMarkdown(mask.text, [&](const MarkdownLeaf& leaf) {
      const std::vector<std::string_view> texts = textsOf(leaf, mask);
      if (texts.empty()) return;
      if (leaf.depth > kMaxDocumentNesting) reject(texts[0], tooDeep("blocks and spans"));
      const bool wasProtected = protectedDepth_ > 0;
      if (leaf.isHtml) followProtection(spanning(texts.front(), texts.back()));
      if (wasProtected) return;
      if (leaf.isHtml) return addHtml(texts, options);
      addLeaf(markdownInlines(leaf.events, mask, body()), leaf.isCell);
    });
    if (!isWhole) {
      const std::string_view rest = std::string_view(source()).substr(done_);
      reject(trimmed(rest), "from here on, links or tables expand to many times the file's size");
    }
  }

 private:
  /// As parts of the source. Those of a block of HTML are its lines.
  std::vector<std::string_view> textsOf(const MarkdownLeaf& leaf, const MarkdownMask& mask) const {
    std::vector<std::string_view> texts;
    for (const MarkdownEvent& event : leaf.events) {
      if (!event.text.empty())
        texts.push_back(body().substr(event.text.data() - mask.text.data(), event.text.size()));
    }
    return texts;
  }

  /// `<div translate="no">` and `</div>` may be blocks of their own, with Markdown between them.
  void followProtection(std::string_view html) {
    for (size_t at = 0; (at = html.find('<', at)) != std::string_view::npos; ++at) {
      if (html.substr(at).starts_with("<!--")) at = std::min(html.find("-->", at), html.size());
      const std::optional<Inline> tag = leadingTag(html.substr(at));
      if (!tag || tag->kind > Inline::Kind::close) continue;
      const bool opens = tag->kind == Inline::Kind::open;
      if (protectedDepth_ == 0 && !(opens && tag->isProtected)) continue;
      if (protectedDepth_ == 0) protectedName_ = tag->name;
      if (tag->name == protectedName_) protectedDepth_ += opens ? 1 : -1;
    }
  }

  void addLeaf(std::vector<Inline> pieces, bool isCell) {
    if (pieces.empty()) return;
    const std::string_view part = spanning(pieces.front().source, pieces.back().source);
    if (startOf(part) < done_) return;
    done_ = endOf(part);
    const std::string_view before = std::string_view(source()).substr(0, startOf(part));
    const char marker = byteAt(before, before.find_last_not_of(" \t"));
    addText(std::move(pieces), {marker != '#' && marker != '|', marker == '#', isCell});
  }

  void addText(std::vector<Inline> pieces, MarkdownContext context) {
    const std::string_view part = spanning(pieces.front().source, pieces.back().source);
    // An image may need a label at its end once its description has changed.
    std::string end;
    if (context.isInImage) {
      end = pieces.back().text.empty() ? pieces.back().source : pieces.back().text;
      pieces.pop_back();
    }
    for (const Inline& piece : pieces) {
      if (piece.kind == Inline::Kind::text) context.writtenText.append(piece.source) += ' ';
    }
    InlineText text(std::move(pieces), *this, part);
    for (Inline& piece : text.markup) {
      if (!piece.description.empty())
        addText(std::move(piece.description), {.isCell = context.isCell, .isInImage = true});
    }
    if (!text.hasText()) return;
    enclose(startOf(part), endOf(part), {text.segment},
            [this, text, part, context, end](std::span<const Segment> own, const Copy& copy) {
              const std::string written = writtenMarkdown(text, own[0], context, [&](auto view) {
                return copy(startOf(view), endOf(view));
              });
              return written.empty() ? std::string(part) : written + end;
            });
  }

  void addHtml(const std::vector<std::string_view>& lines, const DocumentOptions& options) {
    const std::string_view part = spanning(lines.front(), lines.back());
    std::string html(part);
    // In a quote, the lines are read without the marks that stand between them.
    std::string lineBreak(lineEnd());
    if (lines.size() > 1) {
      const std::string_view gap = gapBetween(lines[0], lines[1]);
      if (gap.find('>') != std::string_view::npos) {
        lineBreak = gap;
        html.clear();
        for (const std::string_view line : lines)
          html.append(html.empty() ? "" : "\n").append(line);
      }
    }
    const bool hasBlankLines = withoutBlankLines(html, lineEnd()).size() < html.size();
    const std::shared_ptr<const Document> block = readHtmlAt(html, startOf(part), options);
    translate(startOf(part), done_ = endOf(part), block->segments,
              [block, lineBreak, hasBlankLines](std::span<const Segment> translations) {
                const std::string written =
                    block->write({translations.begin(), translations.end()});
                return hasBlankLines ? written : withoutBlankLines(written, lineBreak);
              });
  }

  std::unique_ptr<Document> readHtmlAt(const std::string& html, size_t place,
                                       const DocumentOptions& options) {
    try {
      return readHtml(html, options);
    } catch (const Error&) {
      // Once more for the message, with the lines counted as in the whole file.
      readHtml(std::string(lineAt(place) - 1, '\n') + html, options);
      throw;
    }
  }

  std::string protectedName_;
  int protectedDepth_ = 0;
  size_t done_ = 0;
};

}  // namespace

std::unique_ptr<Document> readMarkdown(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<MarkdownDocument>(std::move(bytes), options);
}

}  // namespace weft::nmt
