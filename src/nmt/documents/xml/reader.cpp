// XML of any vocabulary. An element is inline if its parent has text beside it.
#include <algorithm>
#include <set>

#include "documents/escaping.h"
#include "documents/languages.h"
#include "documents/scanning.h"
#include "documents/xml/android.h"
#include "documents/xml/pieces.h"

namespace weft::nmt {
namespace {

// Local names from XHTML, DITA and DocBook.
constexpr std::string_view kXmlBlocks =
    "blockquote caption codeblock dd div dl dlentry dt entry fig figure h1 h2 h3 h4 h5 h6 hr "
    "itemizedlist li lines listitem lq msgblock note ol orderedlist p para pre programlisting row "
    "screen section shortdesc simpara simpletable sl sli step table td th title tr ul variablelist";
constexpr std::string_view kXmlCode =
    "apiname classname cmdname code codeblock codeph command computeroutput envar filename "
    "filepath kbd literal math msgblock pre programlisting samp screen script style svg synph var";
/// These interrupt a sentence without being a part of it.
constexpr std::string_view kXmlAsides = "anchor draft-comment fn footnote indexterm remark";

class XmlReader {
 public:
  XmlReader(const XmlFile& file, const DocumentOptions& options)
      : file_(file),
        language_(options.targetLanguage),
        sourceLanguage_(primaryLanguageOf(options.sourceLanguage)),
        isAndroid_(file.root().name == "resources") {}

  void read() {
    // The first element of a fragment is not its root.
    const auto isContent = [](const XmlNode& node) {
      return node.hasWords() || !node.name.empty();
    };
    if (std::ranges::count_if(file_.top.children, isContent) == 1)
      ownLanguage_ = primaryLanguageOf(file_.root().valueOf("xml:lang"));
    if (ownLanguage_.empty()) {
      LanguageTally tally;
      tallyLanguages(file_.top, {}, tally);
      ownLanguage_ = tally.commonest();
    }
    addBlock(file_.top, {});
  }

 private:
  using Kind = MarkupPiece::Kind;
  using Pieces = std::vector<MarkupPiece>;

  struct Scope {
    bool isWanted = true;
    bool preservesSpace = false;
    /// The nearest element that declares a language.
    const XmlNode* declarer = nullptr;
    std::string language;
  };

  bool translates(const Scope& scope) const {
    return scope.isWanted && (scope.language.empty() || scope.language == ownLanguage_ ||
                              scope.language == sourceLanguage_);
  }

  Scope scopeOf(const XmlNode& element, Scope scope) const {
    if (isNamedIn(kXmlCode, element.localName()) || element.name == "xliff:g")
      scope.isWanted = false;
    for (const char* name : {"translate", "its:translate", "translatable"}) {
      const std::string_view wish = element.valueOf(name);
      if (isNamedIn("yes true no false", wish)) scope.isWanted = isNamedIn("yes true", wish);
    }
    if (isAndroid_ && isAndroidValue(element)) scope.isWanted = false;
    scope.preservesSpace = element.preservesSpace(scope.preservesSpace);
    if (const XmlAttribute* own = element.attribute("xml:lang")) {
      scope.declarer = &element;
      scope.language = primaryLanguageOf(own->value);
    }
    return scope;
  }

  void tallyLanguages(const XmlNode& element, const Scope& scope, LanguageTally& tally) const {
    for (const XmlNode& node : element.children) {
      if (node.hasWords() && scope.isWanted) tally.add(scope.language);
      if (node.kind == XmlNode::Kind::element) tallyLanguages(node, scopeOf(node, scope), tally);
    }
  }

  /// Has its content translated apart from what is around it.
  void addBlock(const XmlNode& element, const Scope& scope) {
    const XmlNode* cdata = soleCdataOf(file_, element);
    if (cdata != nullptr && translates(scope)) {
      if (cdata->hasWords()) declareLanguage(scope);
      return translate<escapeCdata>(cdataPiecesOf(file_, *cdata, scope.preservesSpace));
    }
    const bool isMixed = isNamedIn("p para", element.localName()) ||
                         std::ranges::any_of(element.children, &XmlNode::hasWords);
    Pieces pieces;
    for (const XmlNode& node : element.children) {
      if (isMixed && translates(scope)) {
        if (&element == &file_.top && node.kind == XmlNode::Kind::text) {
          addLines(node, pieces);
        } else {
          addInline(node, scope, pieces);
        }
      } else if (node.kind == XmlNode::Kind::element) {
        addBlock(node, scopeOf(node, scope));
      }
    }
    translate<escapeXml>(std::move(pieces));
  }

  template <Escape kEscape>
  void translate(Pieces pieces) const {
    if (isAndroid_) pieces = withAndroidEscapesRead(file_.document->source(), std::move(pieces));
    translateInPlace(*file_.document, std::move(pieces),
                     isAndroid_ ? escapeAndroid<kEscape> : kEscape);
  }

  /// At the top level of a fragment, each line stands alone.
  void addLines(const XmlNode& node, Pieces& pieces) const {
    const std::string_view source = std::string_view(file_.document->source()).substr(0, node.end);
    size_t inText = 0;
    for (size_t at = node.start; at < node.end;) {
      const size_t end = std::min(source.find_first_of("\r\n", at), node.end);
      const size_t textEnd = std::min(node.text.find('\n', inText), node.text.size());
      pieces.push_back({Kind::text, at, end, node.text.substr(inText, textEnd - inText)});
      at = end + (source.substr(end).starts_with("\r\n") ? 2 : 1);
      inText = textEnd + 1;
    }
  }

  void addInline(const XmlNode& node, const Scope& outer, Pieces& pieces) {
    if (node.hasWords()) declareLanguage(outer);
    // An escape may end a segment, and that must not reach into the section from outside.
    if (isAndroid_ && node.kind == XmlNode::Kind::cdata &&
        node.text.find('\\') != std::string::npos) {
      pieces.push_back({Kind::divider, node.start, node.end});
      return translate<escapeCdata>(cdataPiecesOf(file_, node, outer.preservesSpace));
    }
    if (node.kind != XmlNode::Kind::element)
      return pieces.push_back(xmlLeafPiece(node, outer.preservesSpace));
    const Scope scope = scopeOf(node, outer);
    const Kind kind = kindOf(node, scope);
    if (kind != Kind::open) {
      pieces.push_back({kind, node.start, node.end, kind == Kind::kept ? node.plainText() : ""});
      return addBlock(node, scope);
    }
    pieces.push_back({Kind::open, node.start, node.contentStart, node.name});
    for (const XmlNode& child : node.children) addInline(child, scope, pieces);
    pieces.push_back({Kind::close, node.contentEnd, node.end, node.name});
  }

  Kind kindOf(const XmlNode& element, const Scope& scope) const {
    const std::string_view name = element.localName();
    if (isNamedIn(kXmlBlocks, name) || isNamedIn("br lb sbr", name)) return Kind::divider;
    if (isNamedIn(kXmlAsides, name) || (name == "a" && element.children.empty()))
      return Kind::point;
    // An empty one mostly stands for words, as a cross-reference does.
    return translates(scope) && !element.children.empty() ? Kind::open : Kind::kept;
  }

  void declareLanguage(const Scope& scope) {
    if (scope.declarer != nullptr && !language_.empty() && declared_.insert(scope.declarer).second)
      file_.setAttribute(*scope.declarer, "xml:lang", language_);
  }

  const XmlFile& file_;
  std::string language_;
  std::string sourceLanguage_, ownLanguage_;
  bool isAndroid_;
  std::set<const XmlNode*> declared_;
};

}  // namespace

std::unique_ptr<Document> readXml(std::string bytes, const DocumentOptions& options) {
  XmlFile file(bytes, options.name);
  XmlReader(file, options).read();
  return std::move(file.document);
}

}  // namespace weft::nmt
