// XLIFF 1.2 and 2.x. A new target is a copy of its source, with the text translated.
#include <algorithm>

#include "documents/escaping.h"
#include "documents/languages.h"
#include "documents/scanning.h"
#include "documents/xliff/pieces.h"

namespace weft::nmt {
namespace {

/// Some tools prepare a target with a marker for each segment, and nothing in them.
bool isXliffContentEmpty(const XmlNode& element) {
  return std::ranges::all_of(element.children, [](const XmlNode& node) {
    return node.isText() ? !node.hasWords()
                         : isXliffSegmentMarker(node) && isXliffContentEmpty(node);
  });
}

class XliffReader {
 public:
  XliffReader(const XmlFile& file, const DocumentOptions& options)
      : file_(file), document_(*file.document), language_(options.targetLanguage) {}

  void read() {
    const XmlNode& root = xliffRootOf(file_);
    isVersion2_ = root.valueOf("version").starts_with('2') || root.attribute("srcLang") != nullptr;
    if (isVersion2_) enterFile(root, "trgLang");
    walk(root, true, false);
  }

 private:
  void declareLanguage(const XmlNode& element, const std::string& attribute) {
    if (!language_.empty()) file_.setAttribute(element, attribute, language_);
  }

  void enterFile(const XmlNode& element, const std::string& attribute) {
    declared_ = element.attribute(attribute);
    declareLanguage(element, attribute);
  }

  void walk(const XmlNode& element, bool translates, bool preservesSpace) {
    const std::string_view name = element.localName();
    if (const XmlAttribute* wish = element.attribute("translate")) translates = wish->value != "no";
    preservesSpace = element.preservesSpace(preservesSpace);
    if (name == "file" && !isVersion2_) enterFile(element, "target-language");
    if (translates && isNamedIn("trans-unit segment", name)) addUnit(element, preservesSpace);
    if (!isNamedIn("xliff file body group unit", name)) return;
    for (const XmlNode& node : element.children) walk(node, translates, preservesSpace);
  }

  void addUnit(const XmlNode& unit, bool preservesSpace) {
    const XmlNode* source = unit.child("seg-source");
    if (source == nullptr) source = unit.child("source");
    if (source == nullptr) document_.rejectAt(unit.start, "<{}> has no <source>", unit.name);
    const XmlNode* target = unit.child("target");
    if (target != nullptr && !isXliffContentEmpty(*target)) {
      for (const XmlAttribute* own : {declared_, target->attribute("xml:lang")}) {
        if (own != nullptr) requireSameLanguage(document_, own->start, own->value, language_);
      }
      return;
    }
    if (isXliffContentEmpty(*source)) return;
    if (isVersion2_) {
      // Of its four states, this is the one before "reviewed".
      file_.setAttribute(unit, "state", "translated");
      file_.setAttribute(unit, "subState", "weft:" + std::string(kXliffReviewState));
    }
    preservesSpace = source->preservesSpace(preservesSpace);
    if (target == nullptr) {
      addTarget(*source, preservesSpace);
    } else {
      fillTarget(*target, *source, preservesSpace);
    }
  }

  void addTarget(const XmlNode& source, bool preservesSpace) {
    const std::string& all = document_.source();
    const size_t indented = all.find_last_not_of(kMarkupSpaces, source.start - 1) + 1;
    const std::string name = source.prefix() + "target";
    std::string tag = all.substr(indented, source.start - indented) + '<' + name;
    for (const XmlAttribute& own : source.attributes) {
      if (own.name == "xml:space" || own.name.starts_with("xmlns"))
        tag += ' ' + own.name + '=' + quotedValue(own.value);
    }
    if (!isVersion2_) tag += " state=" + quotedValue(kXliffReviewState);
    insertTranslation(source.end, tag + '>', source, "</" + name + '>', preservesSpace);
  }

  void fillTarget(const XmlNode& target, const XmlNode& source, bool preservesSpace) {
    if (!isVersion2_) file_.setAttribute(target, "state", kXliffReviewState);
    if (target.attribute("xml:lang") != nullptr) declareLanguage(target, "xml:lang");
    const bool isOneTag = target.contentStart == target.end;
    document_.replace(target.contentStart - (isOneTag ? 2 : 1), target.end, ">");
    insertTranslation(target.end, "", source, "</" + target.name + '>', preservesSpace);
  }

  std::vector<MarkupRun> runsOf(const XmlNode& source, bool preservesSpace) const {
    if (const XmlNode* cdata = soleCdataOf(file_, source))
      return markupRunsOf(document_.source(), cdataPiecesOf(file_, *cdata, preservesSpace),
                          escapeCdata);
    return markupRunsOf(document_.source(), xliffPiecesOf(source, preservesSpace), escapeXml);
  }

  void insertTranslation(size_t at, std::string before, const XmlNode& source, std::string after,
                         bool preservesSpace) {
    std::vector<MarkupRun> runs = runsOf(source, preservesSpace);
    std::vector<Segment> segments(runs.size());
    std::ranges::transform(runs, segments.begin(), &MarkupRun::segment);
    document_.enclose(at, at, std::move(segments),
                      [runs = std::move(runs), before = std::move(before), after = std::move(after),
                       start = source.contentStart, end = source.contentEnd](
                          std::span<const Segment> own, const SplicedDocument::Copy& copy) {
                        std::string output = before;
                        size_t done = start;
                        for (size_t i = 0; i < runs.size(); done = runs[i++].end)
                          output += copy(done, runs[i].start) + runs[i].written(own[i], copy);
                        return output + copy(done, end) + after;
                      });
  }

  const XmlFile& file_;
  SplicedDocument& document_;
  std::string language_;
  bool isVersion2_ = false;
  /// The target language that the file came with.
  const XmlAttribute* declared_ = nullptr;
};

}  // namespace

std::unique_ptr<Document> readXliff(std::string bytes, const DocumentOptions& options) {
  XmlFile file(bytes, options.name);
  XliffReader(file, options).read();
  return std::move(file.document);
}

}  // namespace weft::nmt
