#include "tokens/chat_template.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/tokens.h"
#include "tokens/jinja/builtins.h"
#include "tokens/jinja/evaluator.h"
#include "tokens/tokenizer_files.h"

namespace weft::nmt {
namespace {

constexpr const char* kTemplateRemedy = "; give a template of your own with --chat-template FILE";

jinja::Value usersText(const std::string& text, bool isRole) {
  if (!isUtf8(text)) throwError("the text for the chat template is not UTF-8");
  const auto isPlain = [](char c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
  const bool isMarkup = isRole && std::ranges::all_of(text, isPlain);
  return jinja::MarkedText(text, isMarkup ? jinja::Author::markup : jinja::Author::user);
}

jinja::Value templateValueOf(const Json& json, int& levels, bool isRole = false) {
  const jinja::Level level(levels, jinja::kMostNesting);
  if (json.is_string()) return usersText(json.get_ref<const std::string&>(), isRole);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_float() || (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX))
    return json.get<double>();
  if (json.is_number()) return json.get<int64_t>();
  if (json.is_array()) {
    jinja::Values items;
    for (const Json& item : json) items.push_back(templateValueOf(item, levels));
    return items;
  }
  if (!json.is_object()) return nullptr;
  jinja::Entries entries;
  for (const auto& [key, item] : json.items())
    entries.emplace_back(usersText(key, false), templateValueOf(item, levels, key == "role"));
  return jinja::Value(std::move(entries));
}

jinja::Variables templateVariables(const Json& given,
                                   const std::map<std::string, std::string>& tokens) try {
  jinja::Variables variables;
  int levels = 0;
  for (const auto& [name, value] : given.get_ref<const Json::object_t&>())
    variables.emplace_back(name, templateValueOf(value, levels));
  for (const auto& [name, token] : tokens) variables.emplace_back(name, jinja::MarkedText(token));
  variables.insert(variables.end(),
                   {{"tools", nullptr}, {"documents", nullptr}, {"add_generation_prompt", false}});
  return variables;
} catch (const Error& error) {
  throwError("cannot make a prompt of this input: {}", error.what());
}

PromptText partsByAuthor(const jinja::MarkedText& text) {
  PromptText parts;
  for (size_t at = 0; at < text.size();) {
    const Span run{at, text.endOfRun(at)};
    parts.push_back(
        {std::string(run.of(text.bytes())), text.authorAt(at) == jinja::Author::markup});
    at = run.end;
  }
  return parts;
}

}  // namespace

struct ChatTemplate::Program {
  static Program parsed(std::string source, std::string origin) {
    Program program{std::move(source), std::move(origin)};
    int line = 1;
    try {
      program.root = jinja::parseTemplate(program.source, line);
    } catch (const Error& error) {
      program.fault = program.messageFor(error, line);
    }
    return program;
  }

  std::string messageFor(const Error& error, int line) const {
    // The lines are the template's own, which in a config is one string among others.
    const char* which = origin.ends_with(".json") ? " of the chat template" : "";
    return fmt::format("{}: line {}{}: {}", origin, line, which, error.what());
  }

  std::string source, origin;
  jinja::Node root;
  /// Why it cannot be used, if so.
  std::string fault;
  /// A user who has given the template needs no advice to give one.
  const char* remedy = "";
};

ChatTemplate ChatTemplate::open(const std::string& vocabulary, const std::string& file) {
  const JsonConfig config = tokenizerConfigOf(vocabulary);
  ChatTemplate result;
  result.vocabulary_ = vocabulary;
  result.tokens_ = namedTokens(config);
  if (!file.empty()) {
    TemplateSource own = readChatTemplate(file);
    return result.withSource(std::move(own.text), std::move(own.origin));
  }
  auto program = std::make_shared<Program>();
  try {
    std::optional<TemplateSource> own = chatTemplateOf(vocabulary, config);
    if (!own) return result;
    *program = Program::parsed(std::move(own->text), std::move(own->origin));
  } catch (const Error& error) {
    program->fault = error.what();
  }
  program->remedy = kTemplateRemedy;
  result.program_ = std::move(program);
  return result;
}

ChatTemplate ChatTemplate::withSource(std::string source, std::string origin) const {
  ChatTemplate result = *this;
  result.program_ =
      std::make_shared<Program>(Program::parsed(std::move(source), std::move(origin)));
  return result;
}

const std::string& ChatTemplate::source() const {
  static const std::string none;
  return program_ ? program_->source : none;
}

PromptText ChatTemplate::render(const Json& variables) const {
  if (!program_) throwError("there is no chat template beside {}{}", vocabulary_, kTemplateRemedy);
  if (!program_->fault.empty()) throw Error(program_->fault + program_->remedy);
  if (!variables.is_object()) throwError("the variables of a chat template must be an object");
  jinja::renewSteps();
  jinja::Variables values = templateVariables(variables, tokens_);
  int line = 1;
  try {
    return partsByAuthor(jinja::outputOf(program_->root, std::move(values), line));
  } catch (const jinja::Refusal& refusal) {
    throw Error(program_->messageFor(refusal, line));
  } catch (const Error& error) {
    throw Error(program_->messageFor(error, line) + program_->remedy);
  }
}

}  // namespace weft::nmt
