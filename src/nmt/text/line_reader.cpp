#include "text/line_reader.h"

#include <algorithm>
#include <string_view>

#include "text/file_kinds.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

LineReader::LineReader(const std::string& file) : name_(file) {
  requireKind(file, FileRole::text);
  source_ = std::make_unique<ByteSource>(file);
}

// Leaves `searched_` at the line's end.
bool LineReader::hasLine() {
  searched_ = std::min(buffer_.find('\n', searched_), buffer_.size());
  if (searched_ - start_ > kMaxLineBytes) {
    throwError("{}:{}: the line is longer than {} MiB", name_, linesRead_ + 1, kMaxLineBytes >> 20);
  }
  return searched_ < buffer_.size() || ended_;
}

void LineReader::fill() {
  buffer_.erase(0, start_);
  searched_ -= start_;
  start_ = 0;
  ended_ = !source_->appendTo(buffer_);
}

bool LineReader::ready(std::chrono::milliseconds patience) {
  while (!hasLine()) {
    if (!source_->ready(patience)) return false;
    fill();
  }
  return true;
}

bool LineReader::next(std::string& line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (!hasLine()) fill();
  std::string_view text(buffer_.data() + start_, searched_ - start_);
  // Joining files leaves marks at the start of later lines too.
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.empty() && searched_ == buffer_.size()) return false;

  ++linesRead_;
  while (text.ends_with('\r')) text.remove_suffix(1);
  if (!isUtf8(text)) {
    throwError("{}:{}: this is not UTF-8 text; save it as UTF-8", name_, linesRead_);
  }
  // A lone CR is text, but a file that has them and no LF is hardly meant as one line.
  if (linesRead_ == 1 && searched_ == buffer_.size() && text.find('\r') != std::string_view::npos) {
    throwError("{}: its lines end in CR alone; save it with LF or CRLF", name_);
  }
  line = text;
  start_ = searched_ = std::min(searched_ + 1, buffer_.size());
  return true;
}

void LineReader::rewind() {
  source_->rewind();
  buffer_.clear();
  start_ = searched_ = linesRead_ = 0;
  ended_ = false;
}

std::string readText(const std::string& file, size_t maxBytes) {
  LineReader reader(file);
  std::string text;
  for (std::string line; reader.next(line);) {
    text += line;
    text += '\n';
    if (text.size() > maxBytes) throwError("{}: larger than {} MiB", file, maxBytes >> 20);
  }
  return text;
}

}  // namespace weft::nmt
