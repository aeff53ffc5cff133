#include "tokens/json/pre_tokenizer.h"

#include <unicode/uchar.h>

#include "text/characters.h"
#include "tokens/json/byte_level.h"

namespace weft::nmt::json_tokens {
namespace {

/// What becomes of the matches at which a chunk is split.
enum class Delimiters { removed, isolated, mergedWithPrevious, mergedWithNext, contiguous };

Delimiters delimitersOf(const Setting& setting) {
  const std::string_view name = setting.text("Isolated");
  if (name == "Removed") return Delimiters::removed;
  if (name == "Isolated") return Delimiters::isolated;
  if (name == "MergedWithPrevious") return Delimiters::mergedWithPrevious;
  if (name == "MergedWithNext") return Delimiters::mergedWithNext;
  if (name == "Contiguous") return Delimiters::contiguous;
  setting.refuseAs("split behavior");
}

bool joinsPreviousPart(Delimiters delimiters, bool wasMatch, bool isMatch) {
  if (delimiters == Delimiters::mergedWithPrevious) return isMatch && !wasMatch;
  if (delimiters == Delimiters::mergedWithNext) return wasMatch && !isMatch;
  return delimiters == Delimiters::contiguous && isMatch == wasMatch;
}

/// `find(text, take)` calls `take(span)` for each match in a chunk.
template <class Find>
PreTokenizer::Step splittingStep(Find find, Delimiters delimiters, bool inverts = false) {
  return [=](Chunks& chunks) {
    std::vector<Span> spans;
    spans.reserve(chunks.text.size() / 4);
    for (const Span chunk : chunks.spans) {
      const size_t first = spans.size();
      size_t done = chunk.start;
      bool wasMatch = false;
      const auto add = [&](size_t end, bool isMatch) {
        if (spans.size() > first && joinsPreviousPart(delimiters, wasMatch, isMatch)) {
          spans.back().end = end;
        } else if (!isMatch || delimiters != Delimiters::removed) {
          spans.push_back({done, end});
        }
        wasMatch = isMatch;
        done = end;
      };
      find(chunk.of(chunks.text), [&](Span match) {
        if (done < chunk.start + match.start) add(chunk.start + match.start, inverts);
        add(chunk.start + match.end, !inverts);
      });
      if (done < chunk.end) add(chunk.end, inverts);
    }
    std::erase_if(spans, [](Span span) { return span.start == span.end; });
    chunks.spans = std::move(spans);
  };
}

template <bool (*isMatch)(char32_t)>
constexpr auto kFindCharacters = [](std::string_view text, const auto& take) {
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    if (isMatch(nextCharacter(text, at))) take(Span{start, at});
  }
};

bool isNumeral(char32_t c) { return (U_GET_GC_MASK(c) & U_GC_N_MASK) != 0; }

bool isPunctuationMark(char32_t c) {
  if (c < 0x80) return u_isgraph(c) && !u_isalnum(c);
  // `tokenizers` goes by Unicode 8, and two marks have since been given another category.
  return (u_ispunct(c) && isInUnicode(8, c)) || c == 0x166D || c == 0x111C9;
}

/// `rewrite(chunk, isFirst, result)` appends to the text and the spans of the result.
template <class Rewrite>
PreTokenizer::Step rewritingStep(Rewrite rewrite) {
  return [=](Chunks& chunks) {
    Chunks result;
    result.isFirst = chunks.isFirst && !chunks.spans.empty() && chunks.spans[0].start == 0;
    result.text.reserve(2 * chunks.text.size());
    result.spans.reserve(chunks.text.size() / 4);
    for (const Span chunk : chunks.spans)
      rewrite(chunk.of(chunks.text), chunks.isFirst && chunk.start == 0, result);
    chunks = std::move(result);
  };
}

PreTokenizer::Step metaspaceStep(const Metaspace& metaspace) {
  return rewritingStep([metaspace](std::string_view chunk, bool isFirst, Chunks& result) {
    const std::string& mark = metaspace.mark;
    std::string& text = result.text;
    size_t start = text.size();
    const bool prepends = metaspace.prepend == Metaspace::Prepend::always ||
                          (metaspace.prepend == Metaspace::Prepend::first && isFirst);
    if (prepends && chunk[0] != ' ' && !chunk.starts_with(mark)) text += mark;
    size_t copied = 0;
    for (size_t at = 0; at < chunk.size(); ++at) {
      const bool isSpace = chunk[at] == ' ';
      if (!isSpace && (chunk[at] != mark[0] || !chunk.substr(at).starts_with(mark))) continue;
      text.append(chunk, copied, at - copied);
      copied = at + (isSpace ? 1 : mark.size());
      if (metaspace.splits && start < text.size()) {
        result.spans.push_back({start, text.size()});
        start = text.size();
      }
      text += mark;
    }
    result.spans.push_back({start, text.append(chunk, copied).size()});
  });
}

PreTokenizer::Step byteLevelStep(bool addsSpace, bool findsWords) {
  return rewritingStep([=](std::string_view chunk, bool, Chunks& result) {
    std::string spaced;
    if (addsSpace && chunk[0] != ' ') chunk = spaced.append(" ").append(chunk);
    for (size_t at = 0; at < chunk.size();) {
      const Span word{at, findsWords ? endOfByteLevelWord(chunk, at) : chunk.size()};
      const size_t start = result.text.size();
      appendSpelled(result.text, word.of(chunk));
      result.spans.push_back({start, result.text.size()});
      at = word.end;
    }
  });
}

PreTokenizer::Step preTokenizingStep(const Setting& setting) {
  const std::string& type = setting["type"].text();
  if (type == "Metaspace") return metaspaceStep(Metaspace(setting));
  if (type == "ByteLevel")
    return byteLevelStep(setting["add_prefix_space"].flag(true), setting["use_regex"].flag(true));
  if (type == "Punctuation")
    return splittingStep(kFindCharacters<isPunctuationMark>, delimitersOf(setting["behavior"]));
  if (type == "Digits") {
    const bool each = setting["individual_digits"].flag(false);
    return splittingStep(kFindCharacters<isNumeral>,
                         each ? Delimiters::isolated : Delimiters::contiguous);
  }
  auto atSpaces = splittingStep(kFindCharacters<isWhiteSpace>, Delimiters::removed);
  if (type == "WhitespaceSplit") return atSpaces;
  if (type == "Whitespace") {
    const auto atWords = splittingStep(kFindCharacters<isWordCharacter>, Delimiters::contiguous);
    return [=](Chunks& chunks) {
      atSpaces(chunks);
      atWords(chunks);
    };
  }
  if (type != "Split") setting["type"].refuseAs("pre-tokenizer");
  const auto find = [pattern = Pattern(setting["pattern"])](std::string_view text,
                                                            const auto& take) {
    for (const Span match : pattern.findAll(text)) take(match);
  };
  return splittingStep(find, delimitersOf(setting["behavior"]), setting["invert"].flag(false));
}

}  // namespace

Metaspace::Metaspace(const Setting& setting)
    : mark(setting["replacement"].character()), splits(setting["split"].flag(true)) {
  const std::string_view scheme = setting["prepend_scheme"].text("always");
  if (scheme == "never" || !setting["add_prefix_space"].flag(true)) {
    prepend = Prepend::never;
  } else if (scheme == "first") {
    prepend = Prepend::first;
  } else if (scheme != "always") {
    setting["prepend_scheme"].refuseAs("prepend_scheme");
  }
}

PreTokenizer::PreTokenizer(const Setting& setting) {
  for (const Setting& step : setting.steps("pretokenizers"))
    steps_.push_back(preTokenizingStep(step));
}

Chunks PreTokenizer::apply(Passage passage, GrowthLimit limit) const {
  const Span whole{0, passage.text.size()};
  Chunks chunks{std::move(passage), {whole}};
  for (const Step& step : steps_) {
    step(chunks);
    limit.check(chunks.text.size());
  }
  return chunks;
}

}  // namespace weft::nmt::json_tokens
