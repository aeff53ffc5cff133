// XML as a tree that knows where its parts lie in the source.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "documents/encoded_document.h"

namespace weft::nmt {

struct XmlAttribute {
  std::string name, value;
  /// Of the value, with its quotes.
  size_t start, end;
};

struct XmlNode {
  enum class Kind {
    element,
    text,
    cdata,
    /// A line break or a tab that is written as a character reference, and so is meant.
    hardSpace,
    /// A reference to an entity other than XML's own five. It is never expanded or loaded.
    entity,
    /// Or a processing instruction.
    comment,
  };

  bool isText() const { return kind == Kind::text || kind == Kind::cdata; }
  /// Whether it is text other than white space.
  bool hasWords() const;
  std::string_view localName() const;
  /// With its colon, if there is one.
  std::string prefix() const;
  const XmlAttribute* attribute(std::string_view qualifiedName) const;
  /// Empty if the attribute is missing.
  std::string_view valueOf(std::string_view qualifiedName) const;
  /// The first with that local name, or null.
  const XmlNode* child(std::string_view local) const;
  /// All the text inside it.
  std::string plainText() const;
  /// Whether xml:space preserves its white space, given whether it does so in its parent.
  bool preservesSpace(bool inherited) const;

  Kind kind;
  size_t start, end;
  /// Between the tags of an element, or the delimiters of CDATA. Both are `end` for `<a/>`.
  size_t contentStart, contentEnd;
  std::string name, text;
  std::vector<XmlAttribute> attributes;
  std::vector<XmlNode> children;
};

/// Parses a file. Without a declaration or a DOCTYPE it may be a fragment, which has text and any
/// number of elements at its top level. Throws an Error if it is malformed or nested too deeply.
struct XmlFile {
  XmlFile(const std::string& bytes, const std::string& name);

  /// The first element, or `top` if there is none.
  const XmlNode& root() const;
  /// Adds the attribute if it is missing.
  void setAttribute(const XmlNode& element, const std::string& name, std::string_view value) const;

  std::unique_ptr<EncodedDocument> document;
  /// Has no name, and the top level as its children.
  XmlNode top;
};

}  // namespace weft::nmt
