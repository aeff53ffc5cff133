#include "tokens/json/decoder.h"

#include <charconv>
#include <optional>

#include "text/characters.h"
#include "text/tokens.h"
#include "tokens/json/byte_level.h"
#include "tokens/json/pre_tokenizer.h"

namespace weft::nmt::json_tokens {
namespace {

using DecodedTokens = std::vector<std::string>;

void fuseTokens(DecodedTokens& tokens, GrowthLimit) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  tokens.resize(1);
  tokens[0] = std::move(text);
}

void spaceTokens(DecodedTokens& tokens, GrowthLimit) {
  for (size_t i = 1; i < tokens.size(); ++i) tokens[i - 1] += ' ';
}

void unspellTokens(DecodedTokens& tokens, GrowthLimit) {
  std::string bytes;
  for (const std::string& token : tokens) appendUnspelled(bytes, token);
  tokens = {wellFormed(bytes)};
}

/// Of a token such as `<0x0A>`.
std::optional<char> byteOfFallback(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || token[5] != '>') return {};
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return {};
  return static_cast<char>(byte);
}

void joinFallbackBytes(DecodedTokens& tokens, GrowthLimit) {
  DecodedTokens result;
  std::string bytes;
  const auto flush = [&] {
    if (!isUtf8(bytes)) {
      result.insert(result.end(), bytes.size(), "\uFFFD");
    } else if (!bytes.empty()) {
      result.push_back(bytes);
    }
    bytes.clear();
  };
  for (std::string& token : tokens) {
    if (const std::optional<char> byte = byteOfFallback(token)) {
      bytes += *byte;
    } else {
      flush();
      result.push_back(std::move(token));
    }
  }
  flush();
  tokens = std::move(result);
}

Decoder::Step marksToSpaces(const Metaspace& metaspace) {
  return [metaspace](DecodedTokens& tokens, GrowthLimit) {
    // `tokenizers` drops every mark of the first token, and not only the one that starts it.
    bool drops = metaspace.prepend != Metaspace::Prepend::never;
    for (std::string& token : tokens) {
      size_t kept = 0;
      for (size_t at = 0; at < token.size();) {
        const bool isMark = std::string_view(token).substr(at).starts_with(metaspace.mark);
        if (!isMark || !drops) token[kept++] = isMark ? ' ' : token[at];
        at += isMark ? metaspace.mark.size() : 1;
      }
      token.resize(kept);
      drops = false;
    }
  };
}

Decoder::Step replaceInTokens(const Pattern& pattern, const std::string& by) {
  return [=](DecodedTokens& tokens, GrowthLimit limit) {
    size_t bytes = 0;
    for (std::string& token : tokens) {
      replaceSpans(token, pattern.findAll(token), by, limit);
      limit.check(bytes += token.size());
    }
  };
}

Decoder::Step stripTokens(const std::string& character, uint32_t left, uint32_t right) {
  return [=](DecodedTokens& tokens, GrowthLimit) {
    for (std::string& token : tokens) {
      std::string_view rest = token;
      for (uint32_t i = 0; i < left && rest.starts_with(character); ++i)
        rest.remove_prefix(character.size());
      for (uint32_t i = 0; i < right && rest.ends_with(character); ++i)
        rest.remove_suffix(character.size());
      token = std::string(rest);
    }
  };
}

Decoder::Step decodingStep(const Setting& setting) {
  const std::string& type = setting["type"].text();
  if (type == "Metaspace") return marksToSpaces(Metaspace(setting));
  if (type == "ByteLevel") return unspellTokens;
  if (type == "ByteFallback") return joinFallbackBytes;
  if (type == "Fuse") return fuseTokens;
  if (type == "Replace")
    return replaceInTokens(Pattern(setting["pattern"]), setting["content"].text());
  if (type != "Strip") setting["type"].refuseAs("decoder");
  return stripTokens(setting["content"].character(), setting["start"].count(),
                     setting["stop"].count());
}

}  // namespace

Decoder::Decoder(const Setting& setting) {
  if (setting.isNull()) steps_.emplace_back(spaceTokens);
  for (const Setting& step : setting.steps("decoders")) steps_.push_back(decodingStep(step));
}

std::string Decoder::apply(std::vector<std::string> tokens) const {
  size_t bytes = 0;
  for (const std::string& token : tokens) bytes += token.size();
  const GrowthLimit limit(bytes);
  for (const Step& step : steps_) step(tokens, limit);
  fuseTokens(tokens, limit);
  return std::move(tokens[0]);
}

}  // namespace weft::nmt::json_tokens
