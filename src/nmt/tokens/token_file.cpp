#include "tokens/token_file.h"

#include <fmt/format.h>

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <unordered_set>

#include "text/line_reader.h"
#include "text/tokens.h"
#include "tokens/mapping_parser.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

bool contains(const std::vector<std::string>& tokens, const char* token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

std::vector<std::string> tokensOfMapping(const std::string& file) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  std::vector<std::string> tokens = parseTokenMapping(readText(file, kMaxBytes), file);
  if (tokens.empty()) throwError("{}: the vocabulary is empty", file);
  // Older vocabularies leave ids 0 and 1 out, or have other names for them.
  tokens.resize(std::max<size_t>(tokens.size(), 2));
  const auto imply = [&](size_t id, const char* oldName, const char* name) {
    if (!contains(tokens, name) && (tokens[id].empty() || tokens[id] == oldName)) tokens[id] = name;
  };
  imply(0, "eos", kEndToken);
  imply(1, "UNK", kUnknownToken);
  return tokens;
}

std::vector<std::string> readList(const std::string& file) {
  LineReader reader(file);
  std::vector<std::string> tokens;
  std::unordered_set<std::string> seen;
  const auto refuse = [&](std::string_view why) {
    throwError("{}:{}: {}; a plain vocabulary has one token a line", file, tokens.size() + 1, why);
  };
  for (std::string line; reader.next(line);) {
    const std::vector<std::string_view> words = splitAt(line, ' ');
    if (words.empty()) continue;  // harmless at the end, where it shifts no id
    if (reader.linesRead() > tokens.size() + 1) refuse("the line is empty");
    if (words.size() > 1) refuse("the line holds a space");
    if (!seen.emplace(words[0]).second) refuse(fmt::format("'{}' is listed twice", words[0]));
    if (tokens.size() == kMaxTokens) throwError("{}: more than {} tokens", file, kMaxTokens);
    tokens.emplace_back(words[0]);
  }
  return tokens;
}

}  // namespace

VocabularyFormat formatOf(const std::string& file) {
  const std::string name = lowerCase(unpackedName(file));
  if (name.ends_with(".spm") || name.ends_with(".model")) return VocabularyFormat::sentencePiece;
  if (name.ends_with(".yml") || name.ends_with(".yaml")) return VocabularyFormat::yaml;
  if (name.ends_with("tokenizer.json")) return VocabularyFormat::tokenizer;
  if (name.ends_with(".json")) return VocabularyFormat::json;
  if (name.ends_with(".fsv")) throwError("{}: weft does not support factored vocabularies", file);
  return VocabularyFormat::plain;
}

std::vector<std::string> readTokens(const std::string& file) {
  const bool plain = formatOf(file) == VocabularyFormat::plain;
  std::vector<std::string> tokens = plain ? readList(file) : tokensOfMapping(file);
  for (const char* needed : {kEndToken, kUnknownToken}) {
    if (!contains(tokens, needed)) throwError("{}: the vocabulary lacks {}", file, needed);
  }
  return tokens;
}

std::string formatTokens(const std::vector<std::string>& tokens, VocabularyFormat format) {
  if (format == VocabularyFormat::plain) {
    std::string text;
    for (const std::string& token : tokens) text += token + '\n';
    return text;
  }
  YAML::Emitter out;
  if (format == VocabularyFormat::json) {
    out.SetMapFormat(YAML::Flow);
    out.SetStringFormat(YAML::DoubleQuoted);
    out.SetOutputCharset(YAML::EscapeAsJson);
  }
  out << YAML::BeginMap;
  for (size_t id = 0; id < tokens.size(); ++id) {
    out << YAML::Key;
    // The emitter leaves a lone CR unquoted, where YAML takes it for a line's end.
    if (tokens[id].find('\r') != std::string::npos) out << YAML::DoubleQuoted;
    out << tokens[id] << YAML::Value << id;
  }
  out << YAML::EndMap;
  return {out.c_str(), out.size()};
}

}  // namespace weft::nmt
