#include "documents/docx/items.h"

#include <algorithm>
#include <map>

#include "documents/docx/ranges.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// The styles for code, as Word and Pandoc name them.
constexpr std::string_view kWordCodeStyles = "HTMLCode HTMLPreformatted SourceCode VerbatimChar";

bool hasWordCodeStyle(const XmlNode* properties, std::string_view kind) {
  const XmlNode* style = properties == nullptr ? nullptr : properties->child(kind);
  return style != nullptr && isNamedIn(kWordCodeStyles, style->valueOf(style->prefix() + "val"));
}

WordItem::Role wordRoleOf(const XmlNode& node) {
  const std::string_view name = node.localName();
  if (name == "instrText") return WordItem::Role::fieldCode;
  if (name.ends_with("Start")) return WordItem::Role::rangeStart;
  if (name.ends_with("End")) return WordItem::Role::rangeEnd;
  if (name == "commentReference") return WordItem::Role::rangeReference;
  if (name != "fldChar") return WordItem::Role::other;
  const std::string_view type = node.valueOf(node.prefix() + "fldCharType");
  if (type == "begin") return WordItem::Role::fieldBegin;
  return type == "end" ? WordItem::Role::fieldEnd : WordItem::Role::fieldSeparator;
}

std::string wordRangeNameOf(const XmlNode& node) {
  std::string name(node.localName());
  for (const char* edge : {"Range", "Reference", "Start", "End"}) name = replaced(name, edge, "");
  return name.append(node.valueOf(node.prefix() + "id"));
}

/// The parts of a field are dividers, which keep their order, until the whole field is found.
Mark::Kind wordMarkKindOf(const XmlNode& node) {
  const std::string_view name = node.localName();
  if (isNamedIn("br cr fldChar instrText oMathPara ptab tab", name)) return Mark::Kind::divider;
  const bool isWord = node.kind == XmlNode::Kind::entity || node.child("inline") != nullptr ||
                      isNamedIn("fldSimple oMath object pgNum ruby sdt sym", name);
  return isWord ? Mark::Kind::kept : Mark::Kind::point;
}

class WordItemLister {
 public:
  explicit WordItemLister(std::string_view source) : source_(source) {}

  void addContent(const XmlNode& parent) {
    const size_t start = wordBodyStartOf(parent);
    for (const XmlNode& node : parent.children) {
      const std::string_view name = node.localName();
      if (node.isText() || name == "proofErr" || node.start < start) continue;
      if (name == "r" && node.prefix() == parent.prefix()) {
        addRun(node, parent);
      } else if (const XmlNode* content = contentOf(node)) {
        addContainer(node, *content);
      } else {
        add(node, {.kind = wordMarkKindOf(node)});
      }
    }
  }

  std::vector<WordItem> items;

 private:
  WordItem& add(const XmlNode& node, WordItem item) {
    item.range = {node.start, node.end};
    item.role = wordRoleOf(node);
    if (item.isRangeEdge()) item.rangeName = wordRangeNameOf(node);
    return items.emplace_back(std::move(item));
  }

  /// The element that has its runs, if those are to be translated.
  static const XmlNode* contentOf(const XmlNode& node) {
    const std::string_view name = node.localName();
    const bool isLink = name == "fldSimple" &&
                        trimmed(node.valueOf(node.prefix() + "instr")).starts_with("HYPERLINK");
    if (isLink || isNamedIn("bdo customXml dir hyperlink ins moveTo smartTag", name)) return &node;
    // Word would overwrite the text of a control that is bound to data.
    const XmlNode* properties = node.child("sdtPr");
    if (properties != nullptr && properties->child("dataBinding") != nullptr) return nullptr;
    return node.child("sdtContent");
  }

  void addContainer(const XmlNode& node, const XmlNode& content) {
    const size_t first = items.size();
    items.push_back({Mark::Kind::open, {node.start, wordBodyStartOf(content)}});
    addContent(content);
    if (items.size() == first + 1) {
      items.back() = {Mark::Kind::point, {node.start, node.end}};
    } else if (items.size() == first + 2 && items.back().role == WordItem::Role::rangeReference) {
      // A comment that was made while changes were tracked has its reference in an insertion.
      items.erase(items.begin() + first);
      items.back().range = {node.start, node.end};
      items.back().run = {};
    } else {
      items.push_back({Mark::Kind::close, {content.contentEnd, node.end}});
    }
  }

  size_t formatOf(const XmlNode* properties) {
    std::string key;
    for (size_t i = 0; properties != nullptr && i < properties->children.size(); ++i) {
      const XmlNode& own = properties->children[i];
      if (!own.isText() && !isNamedIn("lang noProof", own.localName()))
        key += source_.substr(own.start, own.end - own.start);
    }
    return formats_.try_emplace(key, formats_.size()).first->second;
  }

  void addRun(const XmlNode& run, const XmlNode& parent) {
    const XmlNode* properties = run.child("rPr");
    const WordItem common{.run = {run.start, wordBodyStartOf(run)},
                          .format = formatOf(properties),
                          .parent = parent.start};
    const bool isCode = hasWordCodeStyle(properties, "rStyle");
    for (const XmlNode& node : run.children) {
      const std::string_view name = node.localName();
      if (node.isText() || node.start < common.run.end ||
          isNamedIn("lastRenderedPageBreak softHyphen", name))
        continue;
      WordItem& item = add(node, common);
      if (isNamedIn("t instrText", name)) item.text = node.plainText();
      // Word shows these as spaces.
      std::ranges::replace_if(item.text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      if (name == "noBreakHyphen") {
        item.text = "\u2011";
      } else if (name != "t") {
        item.kind = wordMarkKindOf(node);
      } else if (isCode ||
                 std::ranges::count(node.children, XmlNode::Kind::entity, &XmlNode::kind) > 0)
        item.kind = Mark::Kind::kept;
    }
  }

  std::string_view source_;
  std::map<std::string, size_t> formats_;
};

/// A link becomes a pair around its text. Word computes the text of any other field, so it is kept.
void joinWordField(std::vector<WordItem>& items, size_t begin, size_t separator, size_t end) {
  if (items[begin].parent != items[end].parent) return;
  std::string code;
  for (size_t i = begin + 1; items[i].role == WordItem::Role::fieldCode; ++i) code += items[i].text;
  const bool isLink = trimmed(code).starts_with("HYPERLINK") && separator > begin &&
                      items[separator].parent == items[begin].parent;
  items[begin].kind = isLink ? Mark::Kind::open : Mark::Kind::kept;
  items[begin].extent = (isLink ? separator : end) - begin + 1;
  if (isLink) items[end].kind = Mark::Kind::close;
}

void joinWordFields(std::vector<WordItem>& items) {
  struct Field {
    size_t begin, separator;
  };
  std::vector<Field> open;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].role == WordItem::Role::fieldBegin) open.push_back({i, i});
    if (open.empty()) continue;
    if (items[i].role == WordItem::Role::fieldSeparator) open.back().separator = i;
    if (items[i].role != WordItem::Role::fieldEnd) continue;
    if (open.size() <= kMaxDocumentNesting)
      joinWordField(items, open.back().begin, open.back().separator, i);
    open.pop_back();
  }
}

}  // namespace

size_t wordBodyStartOf(const XmlNode& element) {
  const auto first = std::ranges::find(element.children, XmlNode::Kind::element, &XmlNode::kind);
  const bool hasProperties = first != element.children.end() && first->name.ends_with("Pr");
  return hasProperties ? first->end : element.contentStart;
}

std::vector<WordItem> wordItemsOf(std::string_view source, const XmlNode& paragraph) {
  if (hasWordCodeStyle(paragraph.child("pPr"), "pStyle")) return {};
  WordItemLister lister(source);
  lister.addContent(paragraph);
  joinWordFields(lister.items);
  pairWordRanges(lister.items);
  return std::move(lister.items);
}

}  // namespace weft::nmt
