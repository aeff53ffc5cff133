#include "documents/html/tags.h"

#include <algorithm>
#include <cctype>

#include "documents/escaping.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kHtmlBlocks =
    "address article aside audio base blockquote body canvas caption center col colgroup datalist "
    "dd details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 "
    "h3 h4 h5 h6 head header hgroup hr html iframe legend li link listing main menu meta nav "
    "noembed noframes noscript object ol optgroup option p plaintext pre search section select "
    "summary table tbody td template tfoot th thead title tr ul video xmp";

/// The place of the `>` that is outside quoted values.
size_t htmlTagEnd(std::string_view source, size_t at) {
  while ((at = source.find_first_of("=>", at)) != std::string_view::npos && source[at] == '=') {
    at = source.find_first_not_of(kMarkupSpaces, at + 1);
    if (at == std::string_view::npos) break;
    const bool isQuoted = source[at] == '"' || source[at] == '\'';
    at = isQuoted ? source.find(source[at], at + 1) : source.find_first_of(" \t\n\r\f>", at);
  }
  return at;
}

bool saysNotToTranslate(std::string tag) {
  std::erase_if(tag, [](char c) { return c == '"' || c == '\''; });
  std::ranges::replace_if(tag, [](char c) { return c == '>' || c == '\n' || c == '\r'; }, ' ');
  tag = replaced(replaced(lowerCase(std::move(tag)), " =", "="), "= ", "=");
  return tag.find(" translate=no ") != std::string::npos ||
         tag.find("notranslate ") != std::string::npos;
}

/// What the start tag of an element with this lower-case name is to a sentence.
MarkupPiece::Kind htmlTagKind(std::string_view name) {
  using enum MarkupPiece::Kind;
  if (isNamedIn(kHtmlBlocks, name)) return boundary;
  if (name == "br") return divider;
  if (isNamedIn("embed img input", name)) return kept;
  return isNamedIn("area param source track wbr", name) ? point : open;
}

}  // namespace

std::optional<MarkupPiece> htmlTagAt(std::string_view source, size_t at) {
  using enum MarkupPiece::Kind;
  const std::string_view rest = source.substr(at);
  if (rest.size() < 2 || rest[0] != '<') return std::nullopt;
  const auto until = [&](size_t end, std::string_view closer, MarkupPiece::Kind kind) {
    if (end == std::string_view::npos) return MarkupPiece{boundary, at, source.size()};
    return MarkupPiece{kind, at, at + end + closer.size()};
  };
  if (rest.starts_with("<!--")) return until(rest.find("-->", 2), "-->", point);
  const size_t nameStart = rest[1] == '/' ? 2 : 1;
  const std::string initial = lowerCase(std::string(rest.substr(nameStart, 1)));
  if (initial < "a" || initial > "z") {
    if (rest[1] != '/' && rest[1] != '!' && rest[1] != '?') return std::nullopt;
    return until(rest.find('>'), ">", loose);
  }
  const size_t nameEnd = rest.find_first_of(" \t\n\r\f/>", nameStart);
  const std::string name = lowerCase(std::string(rest.substr(nameStart, nameEnd - nameStart)));
  MarkupPiece tag = until(htmlTagEnd(rest, nameEnd), ">", htmlTagKind(name));
  if (nameStart == 2 && tag.kind != boundary && tag.kind != divider) tag.kind = close;
  if (tag.kind != kept) tag.text = name;
  return tag;
}

std::vector<MarkupPiece> htmlPiecesOf(std::string_view source, size_t start) {
  std::vector<MarkupPiece> pieces;
  const auto addText = [&](size_t end) {
    if (end == start) return;
    pieces.push_back(
        {MarkupPiece::Kind::text, start, end, std::string(source.substr(start, end - start))});
  };
  for (size_t at = start; (at = source.find('<', at)) != std::string_view::npos;) {
    if (const auto tag = htmlTagAt(source, at)) {
      addText(at);
      pieces.push_back(*tag);
      at = start = tag->end;
    } else {
      ++at;
    }
  }
  addText(source.size());
  return pieces;
}

Inline inlineTag(std::string_view tag) {
  using enum MarkupPiece::Kind;
  const bool closes = tag.starts_with("</");
  const std::string_view rest = tag.substr(closes ? 2 : 1);
  // WebVTT has classes after a dot, as in `<c.yellow>`.
  std::string name = lowerCase(std::string(rest.substr(0, rest.find_first_of(" \t\r\n./>"))));
  const MarkupPiece::Kind kind = htmlTagKind(name);
  if (kind == divider || name == "hr") return {Inline::Kind::divider, tag, {}, std::move(name)};
  if (kind == kept) return {Inline::Kind::kept, tag, {}, std::move(name)};
  if (std::isalpha(static_cast<unsigned char>(byteAt(name, 0))) == 0 || name == "wbr" ||
      tag.ends_with("/>"))
    return {Inline::Kind::point, tag};
  const bool isProtected = isNamedIn(kHtmlCode, name) || isNamedIn(kOpaqueHtml, name) ||
                           saysNotToTranslate(std::string(tag));
  const Inline::Kind end = closes ? Inline::Kind::close : Inline::Kind::open;
  return {end, tag, {}, std::move(name), isProtected, kind == boundary};
}

std::optional<Inline> leadingTag(std::string_view text) {
  if (!startsLikeTag(text)) return std::nullopt;
  const size_t end = text.find_first_of("<>", 1);
  if (byteAt(text, end) != '>') return std::nullopt;
  return inlineTag(text.substr(0, end + 1));
}

}  // namespace weft::nmt
