#include "tokens/jinja/marked_text.h"

#include <algorithm>

#include "weft/error.h"

namespace weft::nmt::jinja {

size_t MarkedText::endOfRun(size_t at) const {
  const Author other = authorAt(at) == Author::user ? Author::markup : Author::user;
  return std::min(authors_.find(static_cast<char>(other), at), size());
}

Author MarkedText::author() const {
  const bool isMarkup = authors_.find(static_cast<char>(Author::user)) == std::string::npos;
  return isMarkup ? Author::markup : Author::user;
}

void MarkedText::checkGrowth(size_t more) const {
  if (size() + more > kMostTextBytes)
    throwError("a text has more than {} MiB", kMostTextBytes >> 20);
  spendOnBytes(more);
}

MarkedText& MarkedText::append(std::string_view bytes, Author author) {
  checkGrowth(bytes.size());
  bytes_ += bytes;
  authors_.append(bytes.size(), static_cast<char>(author));
  return *this;
}

MarkedText& MarkedText::append(const MarkedText& other, Span part) {
  checkGrowth(part.size());
  bytes_ += part.of(other.bytes_);
  authors_ += part.of(other.authors_);
  return *this;
}

MarkedText MarkedText::part(Span span) const {
  MarkedText result;
  result.append(*this, span);
  return result;
}

}  // namespace weft::nmt::jinja
