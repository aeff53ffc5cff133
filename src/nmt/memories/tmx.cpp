// TMX 1.1 to 1.4, the format in which translation tools exchange their memories.
#include "documents/scanning.h"
#include "documents/xml/pieces.h"
#include "memories/formats.h"
#include "memories/plain_text.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

void addTmxContent(const XmlNode& parent, PlainText& text) {
  for (const XmlNode& node : parent.children) {
    const std::string_view name = node.localName();
    if (node.kind != XmlNode::Kind::element) {
      text.add(std::vector{xmlLeafPiece(node, true)});
    } else if (!isNamedIn("bpt ept it ph ut", name) && !node.children.empty()) {
      addTmxContent(node, text);  // <hi>, or a tag that a tool has copied from a document
    } else if (const std::string code = lowerCase(node.plainText());
               name == "br" || node.valueOf("type") == "lb" || code.starts_with("<br")) {
      text.add(" ");
    } else if (!isNamedIn("bpt ept it", name)) {
      text.addCode();
    }
  }
}

}  // namespace

MemoryUnits readTmxUnits(std::string bytes, const std::string& name,
                         const MemoryOptions& /*options*/) {
  const XmlFile file(bytes, name);
  const XmlNode& root = file.root();
  const XmlNode* body = root.child("body");
  if (root.localName() != "tmx" || body == nullptr)
    file.document->rejectAt(root.start, "this is not TMX: the root is no <tmx> with a <body>");
  MemoryUnits memory;
  if (const XmlNode* header = root.child("header"); header && header->valueOf("srclang") != "*all*")
    memory.sourceTag = trimmed(header->valueOf("srclang"));
  for (const XmlNode& entry : body->children) {
    if (entry.localName() != "tu") continue;
    MemoryUnit& unit = memory.units.emplace_back();
    for (const XmlNode& variant : entry.children) {
      if (variant.localName() != "tuv") continue;
      const std::string_view tag =
          trimmed(variant.valueOf(variant.attribute("xml:lang") ? "xml:lang" : "lang"));
      if (tag.empty()) file.document->rejectAt(variant.start, "<tuv> has no xml:lang");
      PlainText text;
      if (const XmlNode* segment = variant.child("seg")) addTmxContent(*segment, text);
      unit.push_back({std::string(tag), text.line()});
    }
  }
  return memory;
}

}  // namespace weft::nmt
