#include "documents/encoded_document.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "documents/errors.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

std::string actualEncodingOf(std::string_view bytes, const std::string& declared) {
  using namespace std::string_view_literals;
  UErrorCode status = U_ZERO_ERROR;
  const std::string_view start = bytes.substr(0, 8);
  if (const char* marked =
          ucnv_detectUnicodeSignature(start.data(), start.size(), nullptr, &status))
    return lowerCase(marked);
  // XML lets its declaration stand in for the mark.
  if (bytes.starts_with("<\0?\0"sv)) return "utf-16le";
  if (bytes.starts_with("\0<\0?"sv)) return "utf-16be";
  // A declaration of UTF-16 that could be read as ASCII is wrong, as .NET often writes it.
  return declared.empty() || declared.starts_with("utf") ? "utf-8" : declared;
}

icu::LocalUConverterPointer converterOf(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  ucnv_setFromUCallBack(converter.getAlias(), UCNV_FROM_U_CALLBACK_ESCAPE, UCNV_ESCAPE_XML_DEC,
                        nullptr, nullptr, &status);
  return converter;
}

std::string decodedFile(std::string_view bytes, const std::string& encoding,
                        const std::string& name) {
  requireDocumentSize(name, bytes.size());
  const auto converter = converterOf(encoding);
  if (converter.isNull())
    rejectDocument(name, 1, "the encoding {} is unknown; save the file as UTF-8", encoding);
  std::u16string wide(2 * bytes.size() + 1, u'\0');
  char16_t* end = wide.data();
  const char* next = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(converter.getAlias(), &end, end + wide.size(), &next, next + bytes.size(), nullptr,
                 true, &status);
  // UTF-16 without a byte-order mark can pass for another encoding, but for its zeros.
  char16_t* const zero = std::find(wide.data(), end, u'\0');
  if (U_FAILURE(status) || zero != end)
    rejectDocument(name, 1 + std::count(wide.data(), zero, u'\n'),
                   "this is not {}; save it as UTF-8, or declare its encoding if the format can",
                   encoding);
  std::string text;
  icu::UnicodeString(false, wide.data(), end - wide.data()).toUTF8String(text);
  if (!encoding.starts_with("utf-") && text.size() > bytes.size() && isUtf8(bytes))
    rejectDocument(name, 1, "the file is UTF-8, but declares another encoding; declare UTF-8");
  return text;
}

}  // namespace

std::string encodingAfter(std::string_view key, std::string_view tag) {
  const size_t equals = tag.find('=', tag.find(key));
  const size_t start = tag.find_first_not_of("=\"' \t\r\n", equals);
  if (start == std::string_view::npos) return {};
  const std::string rest = lowerCase(std::string(tag.substr(start)));
  return rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_"));
}

EncodedDocument::EncodedDocument(const std::string& bytes, const std::string& declared,
                                 const std::string& name)
    : SplicedDocument(decodedFile(bytes, actualEncodingOf(bytes, declared), name), name),
      encoding_(actualEncodingOf(bytes, declared)),
      original_(encoding_ == "utf-8" ? "" : bytes) {}

std::string EncodedDocument::write(const std::vector<Segment>& translations) const {
  std::string text = SplicedDocument::write(translations);
  if (encoding_ == "utf-8") return text;
  if (text == source()) return original_;
  const auto wide = icu::UnicodeString::fromUTF8(text);
  const auto converter = converterOf(encoding_);
  UErrorCode measuring = U_ZERO_ERROR;
  std::string bytes(wide.extract(nullptr, 0, converter.getAlias(), measuring), '\0');
  UErrorCode status = U_ZERO_ERROR;
  wide.extract(bytes.data(), bytes.size(), converter.getAlias(), status);
  if (U_FAILURE(status))
    rejectDocument(name(), 1, "cannot write {}: {}", encoding_, u_errorName(status));
  return bytes;
}

}  // namespace weft::nmt
