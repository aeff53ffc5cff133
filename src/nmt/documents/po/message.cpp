#include "documents/po/message.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "documents/escaping.h"
#include "documents/html/references.h"
#include "documents/html/tags.h"
#include "documents/po/accelerators.h"
#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool isUnprintable(unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7F; }

/// Whether it has an entity or an end tag. A lone `<file>`, as in a program's usage, is no HTML.
bool isHtmlMessage(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (entityLength(rest) > 0 || (rest.starts_with("</") && leadingTag(rest))) return true;
  }
  return false;
}

/// Whether a line break lies inside a sentence, as those of a wrapped help text do.
bool isWrappedAt(std::string_view text, size_t at) {
  size_t next = at + 1;
  const auto before = static_cast<UChar32>(previousCharacter(text, at));
  return (u_isalpha(before) != 0 || before == ',') &&
         u_islower(static_cast<UChar32>(nextCharacter(text, next))) != 0;
}

}  // namespace

PoMessage::PoMessage(const PoField& field, FormatSyntax syntax, LinedDocument& document)
    : syntax_(std::move(syntax)),
      text_(field.text),
      core_(trimmed(text_)),
      accelerator_(acceleratorIn(core_)),
      isHtml_(isHtmlMessage(core_)),
      inlines_(pieces(), document, field.source, Inline::Kind::kept) {}

/// Gives the length of what it has added, or 0 at plain text.
size_t PoMessage::addMarkup(std::vector<Inline>& pieces, std::string_view rest) {
  const auto add = [&](Inline piece) {
    return pieces.emplace_back(std::move(piece)).source.size();
  };
  if (rest[0] == '\n' && isWrappedAt(core_, rest.data() - core_.data()))
    return add({Inline::Kind::softBreak, rest.substr(0, 1)});
  if (isUnprintable(rest[0])) return add({Inline::Kind::divider, rest.substr(0, 1)});
  if (std::optional<Inline> tag = leadingTag(rest)) return add(std::move(*tag));
  const std::string_view directive = rest.substr(0, syntax_.leadingDirective(rest).length);
  if (directive.empty()) return 0;
  ++directives_;
  return add({Inline::Kind::kept, directive, std::string(directive)});
}

std::vector<Inline> PoMessage::pieces() {
  std::vector<Inline> pieces;
  for (size_t at = 0, length = 0; at < core_.size(); at += length) {
    const std::string_view rest = core_.substr(at);
    const std::string_view first = rest.substr(0, 1);
    if (at == accelerator_) {
      length = 1;
    } else if (syntax_.isDoubled(rest[0]) && byteAt(rest, 1) == rest[0]) {
      addInlineText(pieces, rest.substr(0, length = 2), first);
    } else if (length = entityLength(rest); length > 0) {
      const std::string_view entity = rest.substr(0, length);
      if (std::string text = entityText(entity); text != entity) {
        addInlineText(pieces, entity, text);
      } else {
        pieces.push_back({Inline::Kind::kept, entity});
      }
    } else if (length = addMarkup(pieces, rest); length == 0) {
      addInlineText(pieces, rest.substr(0, length = 1), first);
    }
  }
  // An `&` or `_` inside a tag or a directive marks no accelerator.
  if (accelerator_ != std::string_view::npos && std::ranges::any_of(pieces, [&](const Inline& p) {
        const size_t start = p.source.data() - core_.data();
        return p.kind != Inline::Kind::text && accelerator_ - start < p.source.size();
      }))
    accelerator_ = std::string_view::npos;
  return pieces;
}

/// The markup by id. If unnumbered directives have changed their order, they get numbers, or else
/// the translation's marks are put back in order.
std::vector<std::string> PoMessage::markupFor(Segment& translation) const {
  std::vector<std::string> plain;
  std::vector<std::string> numbered;
  bool canNumber = true;
  bool tagsHaveArguments = false;
  for (size_t next = 0; const Inline& piece : inlines_.markup) {
    if (plain.emplace_back(piece.source) ==
        numbered.emplace_back(syntax_.numbered(piece.source, next)))
      continue;
    canNumber = canNumber && syntax_.canNumber(piece.source);
    tagsHaveArguments = tagsHaveArguments || piece.kind != Inline::Kind::kept;
  }
  const auto idsOf = [&](bool all) {
    std::vector<size_t> ids;
    for (const Mark& mark : translation.marks) {
      if (all || plain[mark.id] != numbered[mark.id]) ids.push_back(mark.id);
    }
    return ids;
  };
  if (std::ranges::is_sorted(idsOf(false))) return plain;
  if (canNumber) return numbered;
  // Tags stay well nested only if all of them go back.
  std::vector<size_t> ids = idsOf(tagsHaveArguments);
  std::ranges::sort(ids);
  for (auto id = ids.begin(); Mark & mark : translation.marks) {
    if (tagsHaveArguments || plain[mark.id] != numbered[mark.id]) mark.id = *id++;
  }
  return plain;
}

std::string PoMessage::written(Segment translation) const {
  if (translation == segment()) return text_;
  const std::vector<std::string> markup = markupFor(translation);
  // DEL stands for the accelerator's mark until the text has been escaped.
  constexpr char kMark = '\x7F';
  std::ranges::replace_if(translation.text, isUnprintable, ' ');
  const bool hasKey = accelerator_ != std::string_view::npos;
  if (hasKey) translation = withAccelerator(std::move(translation), kMark, core_[accelerator_ + 1]);
  std::string result;
  inlines_.rewrapped(translation)
      .visit(
          [&](std::string_view part) {
            std::string text =
                syntax_.escaped(escapedBy(isHtml_ ? escapeXml : escapeTagStarts, part));
            if (hasKey) {
              const std::string mark{core_[accelerator_]};
              text = replaced(replaced(text, mark, mark + mark), {&kMark, 1}, mark);
            }
            result += text;
          },
          [&](const Mark& mark) { result += markup[mark.id]; });
  if (trimmed(result).empty()) return text_;
  return std::string(text_).replace(core_.data() - text_.data(), core_.size(), trimmed(result));
}

}  // namespace weft::nmt
