// The finished translations of XLIFF 1.2 and 2.x.
#include <map>

#include "documents/scanning.h"
#include "documents/xliff/pieces.h"
#include "memories/formats.h"
#include "memories/language_choice.h"
#include "memories/plain_text.h"

namespace weft::nmt {
namespace {

/// Whether the element marks a draft, as weft's own translations are marked.
bool isXliffDraft(const XmlNode& element) {
  const std::string_view state = element.valueOf("state");
  return isNamedIn("new initial", state) || state.starts_with("needs-") ||
         element.valueOf("subState").ends_with(kXliffReviewState);
}

/// In the order of the file.
void findSegmentMarkers(const XmlNode& parent, std::vector<const XmlNode*>& found) {
  for (const XmlNode& node : parent.children)
    isXliffSegmentMarker(node) ? found.push_back(&node) : findSegmentMarkers(node, found);
}

class XliffUnits {
 public:
  XliffUnits(const XmlFile& file, const MemoryOptions& options) : file_(file), options_(options) {
    const XmlNode& root = xliffRootOf(file);
    declare(root.valueOf("srcLang"), root.valueOf("trgLang"));
    walk(root, true);
  }

  MemoryUnits memory;

 private:
  void declare(std::string_view source, std::string_view target) {
    tags_ = tagsOfSides(std::string(source), std::string(target), options_);
  }

  void walk(const XmlNode& element, bool translates) {
    const std::string_view name = element.localName();
    if (const XmlAttribute* wish = element.attribute("translate")) translates = wish->value != "no";
    if (name == "file" && element.attribute("source-language"))
      declare(element.valueOf("source-language"), element.valueOf("target-language"));
    if (translates && isNamedIn("trans-unit segment", name)) addUnit(element);
    if (!isNamedIn("xliff file body group unit", name)) return;
    for (const XmlNode& node : element.children) walk(node, translates);
  }

  void addUnit(const XmlNode& unit) {
    const XmlNode* source = unit.child("source");
    const XmlNode* target = unit.child("target");
    if (source == nullptr) file_.document->rejectAt(unit.start, "<{}> has no <source>", unit.name);
    if (target == nullptr || isXliffDraft(unit) || isXliffDraft(*target)) {
      ++memory.unfinished;
      return;
    }
    if (memory.sourceTag.empty()) memory.sourceTag = tags_.source;
    const XmlAttribute* own = target->attribute("xml:lang");
    const auto add = [&](const XmlNode& from, const XmlNode& into) {
      memory.units.push_back(
          {{tags_.source, textOf(from)}, {own ? own->value : tags_.target, textOf(into)}});
    };
    // A paragraph that a tool has cut into sentences may be translated only in part.
    std::vector<const XmlNode*> sources, targets;
    if (const XmlNode* segmented = unit.child("seg-source"))
      findSegmentMarkers(*segmented, sources);
    findSegmentMarkers(*target, targets);
    if (sources.empty() || targets.empty()) return add(*source, *target);
    std::map<std::string_view, const XmlNode*> translations;
    for (const XmlNode* marker : targets) translations.emplace(marker->valueOf("mid"), marker);
    for (const XmlNode* marker : sources) {
      const auto found = translations.extract(marker->valueOf("mid"));
      found ? add(*marker, *found.mapped()) : void(++memory.unfinished);
    }
  }

  std::string textOf(const XmlNode& element) const {
    const XmlNode* cdata = soleCdataOf(file_, element);
    return plainLineOf(cdata ? cdataPiecesOf(file_, *cdata, true) : xliffPiecesOf(element, true));
  }

  const XmlFile& file_;
  const MemoryOptions& options_;
  /// Of the <file> in hand.
  MemoryPair tags_;
};

}  // namespace

MemoryUnits readXliffUnits(std::string bytes, const std::string& name,
                           const MemoryOptions& options) {
  const XmlFile file(bytes, name);
  return std::move(XliffUnits(file, options).memory);
}

}  // namespace weft::nmt
