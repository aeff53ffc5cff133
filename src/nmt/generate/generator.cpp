#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "data/seeds.h"
#include "generate/generator_state.h"
#include "options/parsed/logging.h"
#include "system/generation.h"
#include "system/pair_scores.h"
#include "system/scheduling.h"
#include "text/tokens.h"
#include "tokens/chat.h"
#include "tokens/text_stream.h"

namespace weft::nmt {
namespace {

System openLanguageModel(const Options& options) {
  System system = System::open(options, Command::generate);
  if (!system.text.isPrompted)
    throwError(
        "{} is not a language model of a family that generates text; run it with 'weft translate'",
        system.origin.origin);
  return system;
}

Json jsonOfMessages(const std::vector<Message>& messages, const std::string& system) {
  Json list = Json::array();
  if (!system.empty() && messages.front().role != "system")
    list.push_back({{"role", "system"}, {"content", system}});
  for (const auto& [role, content] : messages)
    list.push_back({{"role", role}, {"content", content}});
  return list;
}

}  // namespace

LanguageModel::LanguageModel(System opened)
    : system(std::move(opened)),
      defaults(generationDefaultsOf(system.origin)),
      log(LogOptions(system.options)),
      scheduler(schedulingOf(system, GenerationOptions(system.options, defaults, {}).batchSize)) {
  for (const std::string& warning : system.warnings) log.warn(warning);
  Sentence& stops = system.rules.stopWords = system.text.stopWords;
  // A config may know nothing of the token that ends a turn, and the model would then play both
  // parts. A template that fails here says so when it is needed.
  try {
    const Json question = Json::array({{{"role", "user"}, {"content", "?"}}});
    if (const auto& chat = system.text.chat)
      endOfTurn = AnswerForm(*chat, question, system.target).end;
  } catch (const Error&) {
    endOfTurn.reset();
  }
  std::ranges::sort(stops);
}

Generator::State::State(Ptr<LanguageModel> shared, Options all)
    : model(std::move(shared)),
      unparsed(std::move(all)),
      options(unparsed, model->defaults, model->system.rules),
      search(New<const SearchOptions>(options.search)) {
  SearchOptions own = options.search;
  if (const std::optional<Word> end = model->endOfTurn)
    own.stopWords.insert(std::ranges::lower_bound(own.stopWords, *end), *end);
  searchInChat = New<const SearchOptions>(std::move(own));
}

bool Generator::State::isChat(const Prompt& prompt) const {
  return std::holds_alternative<std::vector<Message>>(prompt) ||
         (options.isChat && std::holds_alternative<std::string>(prompt));
}

Sentence Generator::State::wordsOfChat(const std::vector<Message>& messages,
                                       bool isComplete) const {
  const System& system = model->system;
  if (!system.text.chat)
    throwError("{} has no template for a chat; give one with --chat-template",
               system.origin.origin);
  if (messages.empty()) throwError("it has no message");
  const auto isText = [](const Message& own) { return isUtf8(own.role) && isUtf8(own.content); };
  if (!std::ranges::all_of(messages, isText) || !isUtf8(options.system))
    throwError("it is not UTF-8");
  const Json list = jsonOfMessages(messages, options.system);
  return system.source.encodePrompt(isComplete
                                        ? system.text.chat->render({{"messages", list}})
                                        : promptOfChat(*system.text.chat, list, options.thinks));
}

Sentence Generator::State::wordsOf(const Prompt& prompt, const std::string& name,
                                   bool isComplete) const {
  const Vocabulary& vocabulary = model->system.source;
  const auto* text = std::get_if<std::string>(&prompt);
  Sentence words;
  try {
    if (isChat(prompt)) {
      words = wordsOfChat(
          text ? std::vector<Message>{{"user", *text}} : std::get<std::vector<Message>>(prompt),
          isComplete);
    } else if (text) {
      if (!options.system.empty()) throwError("option 'system' needs 'chat'");
      if (!isUtf8(*text)) throwError("it is not UTF-8");
      words = vocabulary.encodePrompt({{*text}});
      words.insert(words.begin(), vocabulary.opening().begin(), vocabulary.opening().end());
    } else {
      words = std::get<Sentence>(prompt);
    }
  } catch (const Error& error) {
    throwError("{}: {}", name, error.what());
  }
  if (!words.empty() && std::ranges::max(words) >= vocabulary.rows())
    throwError("{} has the id {}, but the model's are below {}", name, std::ranges::max(words),
               vocabulary.rows());
  requireWithinContext(name, words.size(), model->system.model->context());
  return words;
}

SearchTask Generator::State::taskOf(const Prompt& prompt, size_t number,
                                    const std::string& name) const {
  SearchTask task{.source = wordsOf(prompt, name),
                  .options = isChat(prompt) ? searchInChat : search};
  if (task.source.empty())
    throwError("{} is empty, and this model has no token to start from", name);
  const bool draws = options.seed == 0 && search->sampling.method != Sampling::Method::none;
  task.guidance.seed = seedOf(draws ? std::random_device()() : options.seed, number);
  return task;
}

AnswerText::AnswerText(const Vocabulary& vocabulary, const SearchTask& task, bool isChat)
    : generation{.prompt = task.source, .isCut = true},
      end_(vocabulary.endOfSentence()),
      search_(task.options),
      // A message does not start with the space that its first token may bring.
      stream_(vocabulary, isChat ? std::span<const Word>() : task.source) {}

std::string AnswerText::add(std::span<const Word> words, bool isComplete) {
  std::string text;
  for (const Word word : words.subspan(std::min(words.size(), generation.words.size()))) {
    generation.words.push_back(word);
    generation.isCut = word != end_ && !std::ranges::binary_search(search_->stopWords, word);
    if (generation.isCut) text += stream_.add(word);
  }
  if (isComplete) text += stream_.finish();
  generation.text += text;
  return text;
}

Generator::Generator(const Options& options) {
  const auto model = New<LanguageModel>(openLanguageModel(options));
  state_ = New<const State>(model, model->system.options);
}

Generator::Generator(Ptr<const State> state) : state_(std::move(state)) {}
Generator::Generator(Generator&&) noexcept = default;
Generator& Generator::operator=(Generator&&) noexcept = default;
Generator::~Generator() = default;

Generator Generator::with(const Options& changes) const {
  requireCommand(changes, Command::generate);
  return Generator(
      New<const State>(state_->model, withGenerationChanges(state_->unparsed, changes)));
}

const Vocabulary& Generator::vocabulary() const { return state_->model->system.target; }

std::vector<Generation> Generator::generate(const std::vector<Prompt>& prompts,
                                            const Poll& poll) const {
  std::vector<Generation> results(prompts.size());
  std::vector<SearchTask> tasks;
  tasks.reserve(prompts.size());
  for (size_t i = 0; i < prompts.size(); ++i) {
    tasks.push_back(state_->taskOf(prompts[i], i, fmt::format("prompt {}", i + 1)));
    if (poll) poll();
  }
  const auto start = [&](size_t i, const Scheduler::Worker& worker) {
    SearchTask task = tasks[i];
    task.finish = [&, i](const std::vector<Hypothesis>& beam) {
      AnswerText answer(vocabulary(), tasks[i], state_->isChat(prompts[i]));
      answer.add(beam[0].words, true);
      results[i] = std::move(answer.generation);
    };
    worker.search(std::move(task));
  };
  state_->model->scheduler.run({prompts.size(), 1, start}, poll);
  return results;
}

std::vector<Score> Generator::score(const std::vector<Prompt>& texts, const Poll& poll) const {
  std::vector<Score> results(texts.size());
  std::vector<size_t> scored;
  SentencePairs pairs;
  for (size_t i = 0; i < texts.size(); ++i) {
    const Sentence words = state_->wordsOf(texts[i], fmt::format("text {}", i + 1), true);
    if (poll) poll();
    if (words.size() < 2) {
      results[i].source = words;
      continue;
    }
    scored.push_back(i);
    pairs.source.add(std::span(words).first(1));
    pairs.target.add(std::span(words).subspan(1));
  }
  LanguageModel& model = *state_->model;
  constexpr size_t kWordsOfBatch = 2048;
  std::vector<Score> scores =
      scorePairs(model.system, model.scheduler, pairs, {{.maxWords = kWordsOfBatch}}, poll);
  for (size_t i = 0; i < scored.size(); ++i) results[scored[i]] = std::move(scores[i]);
  return results;
}

}  // namespace weft::nmt
