#include "documents/xliff/pieces.h"

#include "documents/scanning.h"

namespace weft::nmt {
namespace {

/// What the start and the end of a span that may overlap others have in common.
std::string xliffSpanIdOf(const XmlNode& code) {
  for (const char* name : {"rid", "startRef"}) {
    if (const XmlAttribute* own = code.attribute(name)) return '#' + own->value;
  }
  return '#' + std::string(code.valueOf("id"));
}

MarkupPiece xliffCodePiece(const XmlNode& code) {
  using enum MarkupPiece::Kind;
  const std::string_view name = code.localName();
  if (isNamedIn("bpt bx sc sm", name)) return {open, code.start, code.end, xliffSpanIdOf(code)};
  if (isNamedIn("ept ex ec em", name)) return {close, code.start, code.end, xliffSpanIdOf(code)};
  if (name == "it") return {loose, code.start, code.end};
  if (code.valueOf("ctype") == "lb" || code.valueOf("subType") == "xlf:lb")
    return {divider, code.start, code.end};
  return {kept, code.start, code.end, name == "mrk" ? code.plainText() : ""};
}

void addXliffPieces(const XmlNode& parent, bool preservesSpace, std::vector<MarkupPiece>& pieces) {
  using enum MarkupPiece::Kind;
  // The id of an <sm translate="no"/> whose <em/> is still to come.
  std::string protectedSpan;
  for (const XmlNode& node : parent.children) {
    const std::string_view name = node.localName();
    const bool isProtected =
        node.valueOf("translate") == "no" || node.valueOf("mtype") == "protected";
    if (!protectedSpan.empty()) {
      pieces.back().end = node.end;
      pieces.back().text += node.plainText();
      if (name == "em" && xliffSpanIdOf(node) == protectedSpan) protectedSpan.clear();
    } else if (node.kind != XmlNode::Kind::element) {
      pieces.push_back(xmlLeafPiece(node, preservesSpace));
    } else if (name == "sm" && isProtected) {
      protectedSpan = xliffSpanIdOf(node);
      pieces.push_back({kept, node.start, node.end});
    } else if (isNamedIn("g pc mrk", name) && !isProtected && !node.children.empty()) {
      const bool isSegment = isXliffSegmentMarker(node);
      pieces.push_back({isSegment ? boundary : open, node.start, node.contentStart});
      addXliffPieces(node, preservesSpace, pieces);
      pieces.push_back({isSegment ? boundary : close, node.contentEnd, node.end});
    } else {
      pieces.push_back(xliffCodePiece(node));
    }
  }
}

}  // namespace

const XmlNode& xliffRootOf(const XmlFile& file) {
  const XmlNode& root = file.root();
  if (root.localName() != "xliff")
    file.document->rejectAt(root.start, "this is not XLIFF: the root is not <xliff>");
  return root;
}

bool isXliffSegmentMarker(const XmlNode& node) {
  return node.localName() == "mrk" && node.valueOf("mtype") == "seg";
}

std::vector<MarkupPiece> xliffPiecesOf(const XmlNode& element, bool preservesSpace) {
  std::vector<MarkupPiece> pieces;
  addXliffPieces(element, preservesSpace, pieces);
  return pieces;
}

}  // namespace weft::nmt
