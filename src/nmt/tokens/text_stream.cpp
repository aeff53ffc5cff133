#include "tokens/text_stream.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kBrokenCharacter = "\uFFFD";

}  // namespace

TextStream::TextStream(Vocabulary vocabulary, std::span<const Word> context)
    : vocabulary_(std::move(vocabulary)) {
  if (!vocabulary_.isReversed()) before_.assign(context.begin(), context.end());
}

std::string TextStream::add(Word word) {
  if (vocabulary_.token(word).empty()) word = vocabulary_.unknown();
  if (word == vocabulary_.endOfSentence() || vocabulary_.isSpecial(word)) return {};
  waiting_.push_back(word);
  return mayChange() ? std::string() : finish();
}

bool TextStream::mayChange() const {
  constexpr size_t kLongestCharacter = 4;
  const std::string& last = vocabulary_.token(waiting_.back());
  if (vocabulary_.isReversed() || (last.size() == 6 && last.starts_with("<0x"))) return true;
  // White space that a decoder drops at the start of a text is no use as the next piece's context.
  const std::string end =
      vocabulary_.decode(std::span(waiting_).last(std::min(waiting_.size(), kLongestCharacter)));
  return end.empty() || end.ends_with(kBrokenCharacter);
}

std::string TextStream::finish() {
  if (waiting_.empty()) return {};
  const std::string old = vocabulary_.decode(before_);
  before_.insert(before_.end(), waiting_.begin(), waiting_.end());
  const std::string text = vocabulary_.decode(before_);
  before_ = std::exchange(waiting_, {});
  if (text.starts_with(old)) return text.substr(old.size());
  // Only the context can end in bytes. The new ones have spoilt its last character, or completed
  // it.
  if (!old.ends_with(kBrokenCharacter)) return vocabulary_.decode(before_);
  size_t same = std::ranges::mismatch(old, text).in2 - text.begin();
  while (same > 0 && isContinuationByte(text[same])) --same;
  return text.substr(same);
}

}  // namespace weft::nmt
