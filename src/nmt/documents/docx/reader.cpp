// Word's documents: a zip archive, whose parts are each spliced as XML.
#include "documents/docx/paragraph.h"
#include "documents/docx/zip_package.h"
#include "documents/errors.h"
#include "documents/scanning.h"

namespace weft::nmt {
namespace {

/// The styles hold no text, but the document's usual language.
constexpr std::string_view kWordPartRoots = "comments document endnotes footnotes ftr hdr styles";

bool mayBeWordPart(std::string_view name) {
  return name.starts_with("word/") && name.ends_with(".xml") && name.rfind('/') == 4;
}

/// `w` is the prefix of Word's elements. A paragraph may hold others, in a text box.
void addWordElement(const XmlFile& file, const XmlNode& element, const std::string& w,
                    const std::string& language) {
  if (element.name == w + "p") translateWordParagraph(*file.document, element);
  if (element.name == w + "lang" && !language.empty() && element.attribute(w + "val") != nullptr)
    file.setAttribute(element, w + "val", language);
  for (const XmlNode& node : element.children) addWordElement(file, node, w, language);
}

class WordDocument : public Document {
 public:
  WordDocument(std::string bytes, const DocumentOptions& options)
      : archive_(std::move(bytes)), name_(options.name) {
    bool hasBody = false;
    for (ZipMember& member : unzipped(archive_, name_, mayBeWordPart)) {
      XmlFile file(member.bytes, name_ + '/' + member.name);
      const XmlNode& root = file.root();
      if (!isNamedIn(kWordPartRoots, root.localName())) continue;
      hasBody = hasBody || root.localName() == "document";
      addWordElement(file, root, root.prefix(), options.targetLanguage);
      segments.insert(segments.end(), file.document->segments.begin(),
                      file.document->segments.end());
      parts_.push_back({std::move(member), std::move(file.document)});
    }
    if (!hasBody)
      rejectDocument(name_, 1, "this is not a Word document: it lacks word/document.xml");
  }

  std::string write(const std::vector<Segment>& translations) const override {
    std::vector<ZipMember> changed;
    auto next = translations.begin();
    for (const auto& [member, document] : parts_) {
      const auto end = next + std::ssize(document->segments);
      std::string bytes = document->write({next, end});
      if (bytes != member.bytes) changed.push_back({member.index, member.name, std::move(bytes)});
      next = end;
    }
    return rezipped(archive_, name_, changed);
  }

 private:
  struct Part {
    ZipMember member;
    std::unique_ptr<Document> document;
  };

  std::string archive_;
  std::string name_;
  std::vector<Part> parts_;
};

}  // namespace

size_t markupSizeOfDocx(std::string_view bytes, const std::string& name) {
  return unzippedSize(bytes, name, mayBeWordPart);
}

std::unique_ptr<Document> readDocx(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<WordDocument>(std::move(bytes), options);
}

}  // namespace weft::nmt
