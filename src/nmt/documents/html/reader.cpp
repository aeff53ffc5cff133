// Gumbo's tree says which text to translate. The order of text and tags is that of the source.
#include <algorithm>
#include <set>
#include <span>

#include "documents/encoded_document.h"
#include "documents/escaping.h"
#include "documents/html/references.h"
#include "documents/html/tags.h"
#include "documents/html/tree.h"
#include "documents/languages.h"
#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::string declaredHtmlEncoding(std::string_view bytes) {
  // Browsers look further than the 1024 bytes that the standard asks for.
  const std::string head = lowerCase(std::string(bytes.substr(0, 16384)));
  for (const MarkupPiece& tag : htmlPiecesOf(head, 0)) {
    const std::string_view written = std::string_view(head).substr(tag.start, tag.end - tag.start);
    const bool declares = written.find("http-equiv") != std::string::npos ||
                          written.find("content") == std::string::npos;
    if (!written.starts_with("<meta") || !declares) continue;
    std::string name = encodingAfter("charset", written);
    if (isNamedIn("ascii us-ascii iso-8859-1 latin1", name)) return "windows-1252";
    if (!name.empty()) return name;
  }
  return {};
}

template <class T>
std::span<const T* const> gumboItems(const GumboVector& vector) {
  return {reinterpret_cast<const T* const*>(vector.data), vector.length};
}

bool isGumboElement(const GumboNode& node) {
  return node.type == GUMBO_NODE_ELEMENT || node.type == GUMBO_NODE_TEMPLATE;
}

std::string gumboTextOf(const GumboNode& node) {
  if (!isGumboElement(node))
    return node.type == GUMBO_NODE_COMMENT ? "" : wellFormed(node.v.text.text);
  std::string text;
  for (const GumboNode* child : gumboItems<GumboNode>(node.v.element.children))
    text += gumboTextOf(*child);
  return text;
}

std::string htmlKeyword(const GumboElement& element, const char* attribute) {
  const GumboAttribute* found = gumbo_get_attribute(&element.attributes, attribute);
  return found == nullptr ? "" : lowerCase(withSpacesCollapsed(found->value));
}

std::string htmlLanguageOf(const GumboElement& element) {
  const std::string language = htmlKeyword(element, "lang");
  return primaryLanguageOf(language.empty() ? htmlKeyword(element, "xml:lang") : language);
}

bool optsOutOfTranslation(const GumboElement& element) {
  return htmlKeyword(element, "translate") == "no" ||
         isNamedIn(htmlKeyword(element, "class"), "notranslate");
}

void tallyHtmlLanguages(const GumboElement& element, std::string language, LanguageTally& tally) {
  const std::string_view name = gumbo_normalized_tagname(element.tag);
  if (name == "head" || isNamedIn(kOpaqueHtml, name) || optsOutOfTranslation(element)) return;
  if (std::string own = htmlLanguageOf(element); !own.empty()) language = std::move(own);
  for (const GumboNode* child : gumboItems<GumboNode>(element.children)) {
    if (child->type == GUMBO_NODE_TEXT) tally.add(language);
    if (isGumboElement(*child)) tallyHtmlLanguages(child->v.element, language, tally);
  }
}

bool holdsHtmlText(const GumboElement& element, std::string_view attribute) {
  if (attribute == "value")
    return element.tag == GUMBO_TAG_INPUT &&
           isNamedIn("button reset submit", htmlKeyword(element, "type"));
  if (attribute == "content")
    return element.tag == GUMBO_TAG_META && htmlKeyword(element, "name") == "description";
  // The title of a style sheet is its identifier.
  if (element.tag == GUMBO_TAG_LINK || element.tag == GUMBO_TAG_STYLE) return false;
  return isNamedIn("alt aria-label placeholder title", attribute);
}

class HtmlReader {
 public:
  HtmlReader(SplicedDocument& document, const DocumentOptions& options)
      : document_(document),
        language_(options.targetLanguage),
        sourceLanguage_(primaryLanguageOf(options.sourceLanguage)),
        tree_(document.source(), options.name),
        source_(tree_.page()) {}

  void read() {
    const GumboElement& root = tree_.root().v.element;
    ownLanguage_ = htmlLanguageOf(root);
    if (ownLanguage_.empty()) {
      LanguageTally tally;
      tallyHtmlLanguages(root, "", tally);
      ownLanguage_ = tally.commonest();
    }
    addElement(tree_.root(), {});
    declareLanguage(&root);
    translateInPlace(document_, piecesInOrder(), escapeHtml);
  }

 private:
  using Kind = MarkupPiece::Kind;

  struct Scope {
    bool translates() const { return isWanted && !isForeign; }

    bool isWanted = true;
    /// In another language than the page's own.
    bool isForeign = false;
    /// The nearest element that declares a language.
    const GumboElement* declarer = nullptr;
    size_t depth = 0;
  };

  size_t startOf(const GumboStringPiece& piece) const { return piece.data - source_.data(); }
  size_t endOf(const GumboStringPiece& piece) const { return startOf(piece) + piece.length; }

  /// The tag that Gumbo points to. It counts an ignored `</>` as a part of what follows.
  std::optional<MarkupPiece> tagOf(const GumboStringPiece& piece) const {
    if (piece.length == 0) return std::nullopt;
    return htmlPiecesOf(source_.substr(0, endOf(piece)), startOf(piece)).back();
  }

  void addElement(const GumboNode& node, Scope scope) {
    const GumboElement& element = node.v.element;
    const std::string_view name = gumbo_normalized_tagname(element.tag);
    const bool isInText = scope.translates();
    const std::string wish = htmlKeyword(element, "translate");
    if (wish == "yes") scope.isWanted = true;
    if (optsOutOfTranslation(element)) scope.isWanted = false;
    if (const std::string language = htmlLanguageOf(element); !language.empty()) {
      scope.declarer = &element;
      scope.isForeign = language != ownLanguage_ && language != sourceLanguage_;
    }
    tree_.requireDepth(node, ++scope.depth);
    if (scope.translates()) addAttributes(element, scope);

    const bool isOpaque = isNamedIn(kOpaqueHtml, name);
    if (isOpaque || (isNamedIn(kHtmlCode, name) && wish != "yes")) scope.isWanted = false;
    const size_t before = pieces_.size();
    if (!isOpaque) addChildren(element, scope);
    std::optional<MarkupPiece> tag = tagOf(element.original_tag);
    if (!tag || (!isInText && !scope.translates())) return;
    if (isInText != scope.translates() && tag->kind == Kind::open) {
      const bool isWhollyLeft = isInText && pieces_.size() == before;
      tag =
          isWhollyLeft ? leftAlone(node, *tag) : MarkupPiece{Kind::boundary, tag->start, tag->end};
    }
    pieces_.push_back(*tag);
  }

  /// The piece for an element that is not translated. It can move in its sentence only if it has
  /// an end tag of its own.
  MarkupPiece leftAlone(const GumboNode& node, const MarkupPiece& tag) const {
    const GumboElement& element = node.v.element;
    const auto endTag = tagOf(element.original_end_tag);
    if (!endTag || endTag->kind != Kind::close || endTag->text != tag.text ||
        endTag->start < tag.end)
      return {Kind::boundary, tag.start, tag.end};
    if (isNamedIn("script style", tag.text)) return {Kind::point, tag.start, endTag->end};
    return {Kind::kept, tag.start, endTag->end,
            isNamedIn(kOpaqueHtml, tag.text) ? "" : gumboTextOf(node)};
  }

  void addChildren(const GumboElement& element, const Scope& scope) {
    for (const GumboNode* child : gumboItems<GumboNode>(element.children)) {
      if (isGumboElement(*child)) {
        addElement(*child, scope);
      } else if (scope.translates() && child->v.text.original_text.length > 0) {
        addText(*child, scope);
      }
    }
  }

  void addText(const GumboNode& node, const Scope& scope) {
    const size_t start = startOf(node.v.text.original_text);
    const size_t end = endOf(node.v.text.original_text);
    if (node.type == GUMBO_NODE_COMMENT) return pieces_.push_back({Kind::loose, start, end});
    if (node.type == GUMBO_NODE_TEXT) declareLanguage(scope.declarer);
    if (node.parent->v.element.tag == GUMBO_TAG_TITLE)
      return pieces_.push_back({Kind::text, start, end, gumboTextOf(node)});
    for (MarkupPiece& piece : htmlPiecesOf(source_.substr(0, end), start)) {
      if (piece.kind == Kind::text) piece.text = withoutHtmlReferences(piece.text);
      pieces_.push_back(std::move(piece));
    }
  }

  void addAttributes(const GumboElement& element, const Scope& scope) {
    for (const GumboAttribute* attribute : gumboItems<GumboAttribute>(element.attributes)) {
      if (!holdsHtmlText(element, attribute->name) || !claim(*attribute)) continue;
      const GumboStringPiece& value = attribute->original_value;
      document_.translate(startOf(value), endOf(value),
                          {Segment{withSpacesCollapsed(wellFormed(attribute->value))}},
                          [previous = std::string(value.data, 1)](std::span<const Segment> own) {
                            return quotedValue(own[0].text, previous);
                          });
      declareLanguage(scope.declarer);
    }
  }

  void declareLanguage(const GumboElement* element) {
    if (element == nullptr || language_.empty()) return;
    for (const char* name : {"lang", "xml:lang"}) {
      const GumboAttribute* attribute = gumbo_get_attribute(&element->attributes, name);
      if (attribute == nullptr || attribute->value == language_ || !claim(*attribute)) continue;
      const GumboStringPiece& value = attribute->original_value;
      document_.replace(startOf(value), endOf(value), quotedValue(language_, {value.data, 1}));
    }
  }

  /// Whether it has a value that has not been dealt with. Misnested elements come several times.
  bool claim(const GumboAttribute& attribute) {
    return attribute.original_value.length > 0 && !trimmed(attribute.value).empty() &&
           claimed_.insert(attribute.original_value.data).second;
  }

  /// Sorts the pieces, and fills the gaps between them with end tags and those that the tree lacks.
  std::vector<MarkupPiece> piecesInOrder() {
    std::ranges::stable_sort(pieces_, {}, &MarkupPiece::start);
    pieces_.push_back({Kind::boundary, source_.size(), source_.size()});
    std::vector<MarkupPiece> ordered;
    size_t done = 0;
    for (MarkupPiece& piece : pieces_) {
      if (piece.start < done) continue;
      while (const auto tag = htmlTagAt(source_.substr(0, piece.start), done))
        done = ordered.emplace_back(*tag).end;
      done = ordered.emplace_back(std::move(piece)).end;
    }
    return ordered;
  }

  SplicedDocument& document_;
  std::string language_;
  std::string sourceLanguage_, ownLanguage_;
  HtmlTree tree_;
  std::string_view source_;
  std::vector<MarkupPiece> pieces_;
  std::set<const char*> claimed_;
};

}  // namespace

std::unique_ptr<Document> readHtml(std::string bytes, const DocumentOptions& options) {
  auto document =
      std::make_unique<EncodedDocument>(bytes, declaredHtmlEncoding(bytes), options.name);
  HtmlReader(*document, options).read();
  return document;
}

}  // namespace weft::nmt
