#include "documents/xml/pieces.h"

#include "documents/html/tags.h"
#include "text/tokens.h"

namespace weft::nmt {

MarkupPiece xmlLeafPiece(const XmlNode& node, bool preservesSpace) {
  using enum MarkupPiece::Kind;
  if (node.isText()) return {preservesSpace ? preserved : text, node.start, node.end, node.text};
  if (node.kind == XmlNode::Kind::hardSpace) return {divider, node.start, node.end};
  return {node.kind == XmlNode::Kind::entity ? kept : point, node.start, node.end};
}

const XmlNode* soleCdataOf(const XmlFile& file, const XmlNode& element) {
  // A character reference does not work in there.
  if (!file.document->isUnicode()) return nullptr;
  const XmlNode* found = nullptr;
  for (const XmlNode& node : element.children) {
    if (node.kind == XmlNode::Kind::text && !node.hasWords()) continue;
    if (node.kind != XmlNode::Kind::cdata || found != nullptr) return nullptr;
    found = &node;
  }
  return found;
}

std::vector<MarkupPiece> cdataPiecesOf(const XmlFile& file, const XmlNode& cdata,
                                       bool preservesSpace) {
  using enum MarkupPiece::Kind;
  const std::string_view source = file.document->source();
  std::vector<MarkupPiece> pieces =
      htmlPiecesOf(source.substr(0, cdata.contentEnd), cdata.contentStart);
  // What follows a `<` that starts no whole tag, as in `a<b`, is text after all.
  if (!pieces.empty() && pieces.back().kind == boundary && source[pieces.back().end - 1] != '>') {
    MarkupPiece& rest = pieces.back();
    rest = {text, rest.start, rest.end,
            std::string(source.substr(rest.start, rest.end - rest.start))};
  }
  for (MarkupPiece& piece : pieces) {
    if (piece.kind == text && preservesSpace)
      piece = {preserved, piece.start, piece.end, replaced(piece.text, "\r\n", "\n")};
  }
  return pieces;
}

}  // namespace weft::nmt
