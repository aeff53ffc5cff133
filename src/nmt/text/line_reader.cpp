#include "text/line_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

LineReader::LineReader(const std::string& file) : name_(file) {
  if (file != "stdin") requireReadable(file);
  descriptor_ = file == "stdin" ? dup(STDIN_FILENO) : open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throwSystemError("cannot read", file);
}

LineReader::~LineReader() { close(descriptor_); }

bool LineReader::isTerminal() const { return isatty(descriptor_) != 0; }

// Leaves `searched_` at the line's end.
bool LineReader::hasLine() {
  searched_ = std::min(buffer_.find('\n', searched_), buffer_.size());
  if (searched_ - start_ > kMaxLineBytes) {
    throwError("{}:{}: the line is longer than {} MiB", name_, linesRead_ + 1, kMaxLineBytes >> 20);
  }
  return searched_ < buffer_.size() || ended_;
}

void LineReader::fill() {
  constexpr size_t kChunk = size_t{64} << 10;
  buffer_.erase(0, start_);
  searched_ -= start_;
  start_ = 0;
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kChunk);
  ssize_t count = 0;
  do {
    count = read(descriptor_, &buffer_[kept], kChunk);
  } while (count < 0 && errno == EINTR);
  if (count < 0) throwSystemError("cannot read", name_);
  buffer_.resize(kept + static_cast<size_t>(count));
  ended_ = count == 0;
}

bool LineReader::ready() {
  pollfd request{descriptor_, POLLIN, 0};
  while (!hasLine()) {
    if (poll(&request, 1, 0) <= 0) return false;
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
    throwError("{}:{}: this is not UTF-8 text; unpack it, or save it as UTF-8", name_, linesRead_);
  }
  // A lone CR is text, but a file that has them and no LF is hardly meant as one line.
  if (linesRead_ == 1 && searched_ == buffer_.size() && text.find('\r') != std::string_view::npos) {
    throwError("{}: its lines end in CR alone; save it with LF or CRLF", name_);
  }
  line = text;
  start_ = searched_ = std::min(searched_ + 1, buffer_.size());
  return true;
}

std::optional<size_t> LineReader::countLines() {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const off_t origin = lseek(descriptor_, 0, SEEK_CUR);
  for (std::string line; next(line);) {
  }
  if (lseek(descriptor_, origin, SEEK_SET) < 0) throwSystemError("cannot rewind", name_);
  buffer_.clear();
  start_ = searched_ = 0;
  ended_ = false;
  return std::exchange(linesRead_, 0);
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
