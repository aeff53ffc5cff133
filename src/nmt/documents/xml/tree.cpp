#include "documents/xml/tree.h"

#include <expat.h>

#include <algorithm>

#include "documents/errors.h"
#include "documents/escaping.h"
#include "documents/scanning.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

std::string declaredXmlEncoding(std::string_view bytes) {
  if (!bytes.starts_with("<?xml")) return {};
  return encodingAfter("encoding", bytes.substr(0, bytes.find("?>")));
}

bool hasXmlProlog(std::string_view text) {
  while ((text = trimmed(text)).starts_with("<!--") || text.starts_with("<?")) {
    if (text.starts_with("<?xml") && trimmed(text.substr(5, 1)).empty()) return true;
    const std::string_view closer = text[1] == '?' ? "?>" : "-->";
    const size_t end = text.find(closer);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + closer.size());
  }
  return text.starts_with("<!DOCTYPE");
}

class XmlTreeBuilder {
 public:
  explicit XmlTreeBuilder(SplicedDocument& document)
      : document_(document), source_(document.source()) {
    XML_Parser parser = parser_.get();
    XML_SetUserData(parser, this);
    // With a DTD that might define them, unknown entities are no error. None is ever loaded.
    XML_UseForeignDTD(parser, XML_TRUE);
    XML_SetElementHandler(parser, handler<&XmlTreeBuilder::startElement>,
                          handler<&XmlTreeBuilder::endElement>);
    XML_SetCdataSectionHandler(parser, handler<&XmlTreeBuilder::startCdata>,
                               handler<&XmlTreeBuilder::close>);
    XML_SetCharacterDataHandler(parser, handler<&XmlTreeBuilder::addText>);
    // This one also keeps entities from being expanded.
    XML_SetDefaultHandler(parser, handler<&XmlTreeBuilder::addOther>);
  }

  XmlNode build() {
    std::string input(afterByteOrderMarks(source_));
    const size_t skipped = source_.size() - input.size();
    const std::string wrapper = hasXmlProlog(input) ? "" : "<fragment>";
    if (wrapper.empty()) {
      open_.push_back({Kind::element});
    } else {
      input = wrapper + input + "</fragment>";
    }
    shift_ = skipped - wrapper.size();
    if (XML_Parse(parser_.get(), input.data(), input.size(), XML_TRUE) != XML_STATUS_OK) fail();
    return std::move(open_.front());
  }

 private:
  using Kind = XmlNode::Kind;

  template <auto Method, class... Arguments>
  static void handler(void* data, Arguments... arguments) {
    auto* self = static_cast<XmlTreeBuilder*>(data);
    if (!self->isTooDeep_) (self->*Method)(arguments...);
  }

  /// Of the current event.
  size_t start() const { return XML_GetCurrentByteIndex(parser_.get()) + shift_; }
  size_t end() const { return start() + XML_GetCurrentByteCount(parser_.get()); }

  [[noreturn]] void fail() {
    const size_t line = XML_GetCurrentLineNumber(parser_.get());
    const std::string& name = document_.name();
    if (isTooDeep_) rejectDocument(name, line, tooDeep("elements"));
    const XML_Error error = XML_GetErrorCode(parser_.get());
    if ((error == XML_ERROR_TAG_MISMATCH || error == XML_ERROR_NO_ELEMENTS) && open_.size() > 1)
      rejectDocument(name, line, "malformed XML: <{}> of line {} is not closed", open_.back().name,
                     document_.lineAt(open_.back().start));
    rejectDocument(name, line, "malformed XML: {}", XML_ErrorString(error));
  }

  void startElement(const char* name, const char** attributes) {
    if (open_.empty()) return open_.push_back({Kind::element});
    if (open_.size() > kMaxDocumentNesting) {
      isTooDeep_ = true;
      XML_StopParser(parser_.get(), XML_FALSE);
      return;
    }
    XmlNode& element = open_.emplace_back(XmlNode{Kind::element, start(), 0, end(), 0, name});
    // Expat has checked the tag, so its values are just what is quoted, in their order.
    size_t at = element.start;
    for (int i = 0; i < XML_GetSpecifiedAttributeCount(parser_.get()); i += 2) {
      const size_t quote = source_.find_first_of("\"'", at);
      at = source_.find(source_[quote], quote + 1) + 1;
      element.attributes.push_back({attributes[i], attributes[i + 1], quote, at});
    }
  }

  void endElement(const char* /*name*/) {
    if (open_.size() > 1) close();
  }

  void startCdata() { open_.push_back({Kind::cdata, start(), 0, end()}); }

  void close() {
    XmlNode node = std::move(open_.back());
    open_.pop_back();
    node.contentEnd = start();
    node.end = end();
    open_.back().children.push_back(std::move(node));
  }

  void addText(const char* data, int length) {
    const std::string_view text(data, length);
    XmlNode& parent = open_.back();
    if (parent.kind == Kind::cdata) {
      parent.text += text;
      return;
    }
    const bool isHard = source_[start()] == '&' && text.find_first_of("\t\n\r") == 0;
    std::vector<XmlNode>& siblings = parent.children;
    if (isHard || siblings.empty() || siblings.back().kind != Kind::text)
      siblings.push_back({isHard ? Kind::hardSpace : Kind::text, start()});
    siblings.back().text += text;
    siblings.back().end = end();
  }

  void addOther(const char* data, int /*length*/) {
    open_.back().children.push_back({*data == '&' ? Kind::entity : Kind::comment, start(), end()});
  }

  SplicedDocument& document_;
  std::string_view source_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate("UTF-8"),
                                                                  XML_ParserFree};
  /// From a place in Expat's input to that in the source. It may wrap around.
  size_t shift_ = 0;
  std::vector<XmlNode> open_;
  bool isTooDeep_ = false;
};

}  // namespace

bool XmlNode::hasWords() const { return isText() && !trimmed(text).empty(); }

std::string_view XmlNode::localName() const {
  return std::string_view(name).substr(name.find(':') + 1);
}

std::string XmlNode::prefix() const { return name.substr(0, name.find(':') + 1); }

const XmlAttribute* XmlNode::attribute(std::string_view qualifiedName) const {
  const auto found = std::ranges::find(attributes, qualifiedName, &XmlAttribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::string_view XmlNode::valueOf(std::string_view qualifiedName) const {
  const XmlAttribute* found = attribute(qualifiedName);
  return found == nullptr ? std::string_view() : found->value;
}

const XmlNode* XmlNode::child(std::string_view local) const {
  const auto found = std::ranges::find(children, local, &XmlNode::localName);
  return found == children.end() ? nullptr : &*found;
}

std::string XmlNode::plainText() const {
  std::string all = text;
  for (const XmlNode& node : children) all += node.plainText();
  return all;
}

bool XmlNode::preservesSpace(bool inherited) const {
  const std::string_view space = valueOf("xml:space");
  return space.empty() ? inherited : space == "preserve";
}

XmlFile::XmlFile(const std::string& bytes, const std::string& name)
    : document(std::make_unique<EncodedDocument>(bytes, declaredXmlEncoding(bytes), name)),
      top(XmlTreeBuilder(*document).build()) {}

const XmlNode& XmlFile::root() const {
  const auto found = std::ranges::find(top.children, XmlNode::Kind::element, &XmlNode::kind);
  return found == top.children.end() ? top : *found;
}

void XmlFile::setAttribute(const XmlNode& element, const std::string& name,
                           std::string_view value) const {
  if (const XmlAttribute* own = element.attribute(name)) {
    const std::string_view previous = std::string_view(document->source()).substr(own->start);
    return document->replace(own->start, own->end, quotedValue(value, previous));
  }
  const size_t at = element.attributes.empty() ? element.start + 1 + element.name.size()
                                               : element.attributes.back().end;
  document->replace(at, at, ' ' + name + '=' + quotedValue(value));
}

}  // namespace weft::nmt
