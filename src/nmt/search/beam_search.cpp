#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "search/selection.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

// Decoders whose caches have no more rows than this are kept from one search to the next.
constexpr size_t kKeptWords = 1024;

void requireValid(const SearchOptions& options) {
  if (options.beamSize == 0) throwError("beamSearch: the beam size is 0");
  if (!std::isfinite(options.maxLengthFactor)) throwError("beamSearch: the length has no limit");
  if (!(options.repetitionPenalty > 0 && options.sampling.temperature > 0))
    throwError("beamSearch: the repetition penalty and the temperature must be positive");
  if (options.sampling.topK == 0)
    throwError("beamSearch: there is no word to draw from the best 0");
  if (!std::ranges::is_sorted(options.stopWords))
    throwError("beamSearch: the stop words are not in order");
}

}  // namespace

struct BeamSearch::State {
  struct PlannedStep {
    Selection::Nodes nodes;
    Plan plan;
  };

  void switchTo(size_t model) const {
    if (ensemble.size() > 1 || !ensemble[0].nameSpace.empty())
      graph->switchParams(ensemble[model].nameSpace);
  }

  bool isLanguageModel() const { return ensemble[0].model->context() > 0; }

  DecodingRequest requestOfBeams() const {
    // Later sentences may be longer than these. Only the host's memory is free until it is touched.
    const size_t spare = waiting.size() > 1 && graph->getDeviceId().type == DeviceType::cpu ? 4 : 1;
    // A language model's limit is far off, and its rows are wide.
    constexpr size_t kUsualAnswer = 128;
    DecodingRequest request;
    for (const Beam& beam : waiting) {
      const SearchTask& task = beam.task();
      const size_t length = isLanguageModel() ? std::min(beam.limit(), kUsualAnswer) : beam.limit();
      const Sentence& prompt = isLanguageModel() ? task.source : task.guidance.prompt;
      request.alignment = request.alignment || beam.options().alignment;
      request.sourceWords += spare * task.source.size();
      request.targetWords += spare * (length * beam.options().beamSize + prompt.size());
    }
    request.sourceWords = std::max(request.sourceWords, kKeptWords);
    request.targetWords = std::max(request.targetWords, kKeptWords);
    return request;
  }

  static bool isSmall(const DecodingRequest& request) {
    return !request.alignment && std::max(request.sourceWords, request.targetWords) <= kKeptWords;
  }

  void dropDecoders() {
    plans.clear();
    decoders.clear();
    bans.clear();
    started = nullptr;
    graph->clear();
  }

  bool isIdle() const { return beams.empty() && waiting.empty(); }

  /// With no sentence left: keeps decoders that have plans and hold little memory, for the next. A
  /// language model's always stay, with the prompts that they have read.
  void rest() {
    isResting = true;
    if (!decoders.empty() && ((plans.empty() && !isLanguageModel()) || !mayBeKept)) dropDecoders();
  }

  void startDecoders() {
    const DecodingRequest request = requestOfBeams();
    const GemmType gemmNow = graph->getBackend()->getGemmType();
    isResting = false;
    mayBeKept = isSmall(request) || isLanguageModel();
    if (!decoders.empty() && mayBeKept && started->val() && gemmNow == gemmType) return;
    dropDecoders();
    started = graph->zeros({1});
    gemmType = gemmNow;
    for (size_t model = 0; model < ensemble.size(); ++model) {
      switchTo(model);
      decoders.push_back(ensemble[model].model->startDecoding(graph, request));
    }
  }

  /// Lets those waiting sentences arrive whose sources fit into the step, so that a long prompt
  /// holds up nobody, and its memory is bounded. Of the first that could not fit into any step, a
  /// part is read ahead.
  void admitWaiting() {
    constexpr size_t kWordsOfStep = 512;
    constexpr size_t kLeastPart = 128;
    ahead.clear();
    size_t left = kWordsOfStep;
    std::vector<Beam> later;
    for (Beam& beam : waiting) {
      const size_t unread = decoders[0]->unread(beam.task().source);
      (unread <= left ? beams : later).push_back(std::move(beam));
      if (unread <= left) left -= unread;
    }
    waiting.clear();
    std::ranges::move(later, std::back_inserter(waiting));
    for (const Beam& beam : waiting) {
      const Sentence& source = beam.task().source;
      const size_t unread = decoders[0]->unread(source);
      if (unread <= kWordsOfStep) continue;
      ahead = source;
      return ahead.resize(source.size() - unread + std::max(left, kLeastPart));
    }
  }

  /// One row of bans for all beams, if their columns mean the same and they ban the same.
  Expr commonBans() {
    const auto kindOf = [](const Beam& beam) {
      const SearchOptions& own = beam.options();
      return std::array{own.allowUnknown, own.allowSpecial, own.allowUnused};
    };
    const auto isLikeFirst = [&](const Beam& beam) {
      return beam.task().guidance.shortlist.empty() && kindOf(beam) == kindOf(beams[0]);
    };
    const bool bansNothing = kindOf(beams[0]) == std::array{true, true, true};
    if (bansNothing || !std::ranges::all_of(beams, isLikeFirst)) return nullptr;
    Expr& ofKind = bans[kindOf(beams[0])];
    if (ofKind) return ofKind;
    std::vector<float> row(target.rows());
    for (const Word word : rules.bansOf(beams[0].options())) row[word] = -INFINITY;
    return ofKind = graph->constant({1, static_cast<int>(target.rows())},
                                    inits::fromVector(std::move(row)));
  }

  bool isOneModel() const { return ensemble.size() == 1 && ensemble[0].weight == 1; }

  void listHypotheses() {
    parents.clear();
    words.clear();
    for (const Beam& beam : beams) {
      for (size_t i = 0; beam.length() > 0 && i < beam.live(); ++i) {
        parents.push_back(beam.parentOf(i));
        words.push_back(beam.lastWordOf(i));
      }
    }
  }

  /// On a GPU, a new form costs as much as several steps, and a few more rows cost next to nothing.
  /// So there the first hypotheses are listed once more, up to one of four sizes in each doubling.
  /// Nothing goes on from those rows.
  void padHypotheses() {
    constexpr size_t kSizes = 4;
    if (graph->getDeviceId().type != DeviceType::gpu) return;
    const size_t unit = std::max<size_t>(std::bit_floor(parents.size()) / kSizes, 1);
    for (size_t i = 0; parents.size() % unit != 0; ++i) {
      parents.push_back(parents[i]);
      words.push_back(words[i]);
    }
  }

  /// Runs the step by a plan, which it captures if this is the first of its form. Null if the step
  /// has to be built, as when sentences arrive.
  const Selection::Nodes* replayStep(const Expr& bansOfAll) {
    if (!isOneModel() || beams.back().length() == 0 || !ahead.empty() || !selection.isRepeatable())
      return nullptr;
    switchTo(0);
    const size_t hypotheses = parents.size();
    padHypotheses();
    const std::optional<nn::StepForm> form = decoders[0]->prepare(parents, words);
    if (form) selection.padTo(parents.size());
    parents.resize(hypotheses);
    words.resize(hypotheses);
    if (!form) return nullptr;
    if (std::exchange(generation, form->generation) != form->generation) plans.clear();
    PlannedStep& step = plans[{form->number, selection.form(), bansOfAll}];
    if (!step.plan) {
      step.plan = graph->capture(
          [&] { step.nodes = selection.build(decoders[0]->buildPrepared(), bansOfAll, beams); });
    }
    selection.update(step.nodes);
    step.plan.run();
    return &step.nodes;
  }

  /// A step with no hypothesis.
  void readAhead() {
    std::vector<Expr> results;
    results.reserve(ensemble.size());
    for (size_t model = 0; model < ensemble.size(); ++model) {
      switchTo(model);
      results.push_back(decoders[model]->step({}, {}, {.ahead = ahead}));
    }
    graph->forward();
  }

  /// The scores. `own` gets each model's log-probabilities, unless there is just one, of weight 1.
  Expr buildStep(std::vector<Expr>& own) {
    Arrivals arrivals{.ahead = ahead};
    for (const Beam& beam : beams) {
      if (beam.length() > 0) continue;
      const Guidance& guidance = beam.task().guidance;
      arrivals.sources.add(beam.task().source);
      arrivals.shortlists.push_back(guidance.shortlist);
      if (!guidance.prompt.empty()) arrivals.prompts.add(guidance.prompt);
    }
    std::vector<Expr> weighted;
    for (size_t model = 0; model < ensemble.size(); ++model) {
      switchTo(model);
      Expr logits = decoders[model]->step(parents, words, arrivals);
      if (isOneModel()) return logits;
      weighted.push_back(own.emplace_back(logProbabilities(logits)) * ensemble[model].weight);
    }
    return plus(weighted);
  }

  /// For each chosen candidate, its score by each model.
  std::vector<float> modelScoresOf(const std::vector<Expr>& own) const {
    std::vector<IndexType> places;
    for (size_t b = 0, row = 0; !own.empty() && b < beams.size(); row += beams[b++].live()) {
      for (const Candidate& candidate : selection.chosenBy(b))
        places.push_back((row + candidate.hypothesis) * own[0]->shape()[-1] + candidate.column);
    }
    std::vector<float> scores;
    if (places.empty()) return scores;
    std::vector<Expr> columns(own.size());
    for (size_t model = 0; model < own.size(); ++model)
      columns[model] = rows(reshape(own[model], {own[model]->shape().elements(), 1}), places);
    const Expr all = concatenate(columns, -1);
    graph->forward();
    all->val()->get(scores);
    return scores;
  }

  std::vector<Member> ensemble;
  Ptr<ExpressionGraph> graph;
  Vocabulary target;
  Ptr<const SearchOptions> options;
  WordRules rules{target};

  /// Those that have had a step come first, then those that arrive in this one.
  std::vector<Beam> beams;
  /// Those that have yet to arrive, and what this step reads ahead of one.
  std::vector<Beam> waiting;
  Sentence ahead;
  bool isResting = true;
  /// Those of the step, which are members so that it allocates nothing.
  std::vector<IndexType> parents;
  std::vector<Word> words;
  Selection selection;

  /// The rest lasts from one `clear()` of the graph to the next, which takes the value of
  /// `started`.
  std::vector<UPtr<Decoder>> decoders;
  Expr started;
  GemmType gemmType = GemmType::Float32;
  bool mayBeKept = false;
  std::map<std::array<bool, 3>, Expr> bans;
  /// By the decoder's form, that of the selection, and the bans.
  std::map<std::tuple<size_t, std::pair<size_t, size_t>, Expr>, PlannedStep> plans;
  size_t generation = 0;
};

BeamSearch::BeamSearch(std::vector<Member> ensemble, Ptr<ExpressionGraph> graph,
                       const Vocabulary& target, const SearchOptions& options) {
  requireValid(options);
  if (!graph || ensemble.empty() ||
      !std::ranges::all_of(ensemble, [](const Member& m) { return m.model != nullptr; }))
    throwError("beamSearch: needs a graph and a model");
  if (std::ranges::any_of(ensemble, [&](const Member& m) {
        return (m.model->context() > 0) != (ensemble[0].model->context() > 0);
      }))
    throwError("beamSearch: a language model can form an ensemble only with others of its kind");
  state_ = std::make_unique<State>(
      State{std::move(ensemble), std::move(graph), target, New<const SearchOptions>(options)});
}

BeamSearch::BeamSearch(BeamSearch&&) noexcept = default;
BeamSearch& BeamSearch::operator=(BeamSearch&&) noexcept = default;
BeamSearch::~BeamSearch() = default;

void BeamSearch::add(SearchTask task, size_t wordsOfBeam) {
  if (!task.options) task.options = state_->options;
  requireValid(*task.options);
  const auto requireWords = [&](const std::vector<Word>& words) {
    if (!words.empty() && std::ranges::max(words) >= state_->target.rows())
      throwError(
          "beamSearch: a prefix, shortlist, prompt or ban has a word that the vocabulary lacks");
  };
  for (const std::vector<Word>* words : std::initializer_list<const std::vector<Word>*>{
           &task.guidance.prefix, &task.guidance.shortlist, &task.guidance.prompt,
           &task.options->bannedFirst})
    requireWords(*words);
  for (const Sentence& run : task.options->bannedRuns) requireWords(run);
  size_t longest = SIZE_MAX;
  for (const Member& member : state_->ensemble) {
    const size_t context = member.model->context();
    if (context == 0) continue;
    requireWithinContext("the prompt", task.source.size() + task.guidance.prefix.size(), context);
    // The last word of an output is never read.
    longest = std::min(longest, context - task.source.size() + 1);
  }
  Beam beam(std::move(task), state_->target.endOfSentence(), wordsOfBeam, longest);
  if (beam.live() == 0) return beam.finish();
  state_->waiting.push_back(std::move(beam));
}

std::vector<SearchTask> BeamSearch::cancel(const std::function<bool(const SearchTask&)>& isOver) {
  std::vector<SearchTask> tasks;
  for (std::vector<Beam>* list : {&state_->beams, &state_->waiting}) {
    std::erase_if(*list, [&](const Beam& beam) {
      if (isOver && !isOver(beam.task())) return false;
      tasks.push_back(beam.task());
      return true;
    });
  }
  // A step that has failed may have left the decoders half advanced.
  if (state_->isIdle() && !state_->isResting) {
    state_->mayBeKept = false;
    state_->rest();
  }
  return tasks;
}

SearchCapacity BeamSearch::load() const {
  SearchCapacity used{0, 0, 0, 0};
  for (const std::vector<Beam>* list : {&state_->beams, &state_->waiting}) {
    for (const Beam& beam : *list) {
      ++used.sentences;
      used.sourceWords += beam.task().source.size();
      used.hypotheses += beam.options().beamSize;
    }
  }
  return used;
}

// Places are refilled several at a time, so that the encoder's products have enough rows.
bool BeamSearch::hasCapacity(const SearchCapacity& capacity) const {
  const SearchCapacity used = load();
  const bool isFilling = used.sentences == 0 || !state_->waiting.empty();
  const auto fits = [&](size_t own, size_t most) {
    return isFilling ? own < most : own <= most - 1 - (most - 1) / 4;
  };
  return used.sourceWords < capacity.sourceWords && fits(used.sentences, capacity.sentences) &&
         fits(used.hypotheses, capacity.hypotheses);
}

void BeamSearch::step() {
  State& s = *state_;
  if (s.isIdle()) return;
  if (s.isResting) s.startDecoders();
  s.admitWaiting();
  if (s.beams.empty()) return s.readAhead();
  s.listHypotheses();
  const Expr bans = s.commonBans();
  s.selection.prepare(s.beams, s.rules, !s.isOneModel(), static_cast<bool>(bans));
  const bool aligns =
      std::ranges::any_of(s.beams, [](const Beam& beam) { return beam.options().alignment; });
  std::vector<float> modelScores, weights;
  size_t width = 0;
  const Selection::Nodes* replayed = nullptr;
  const auto replay = [&] { replayed = s.replayStep(bans); };
  if (!aligns) s.graph->getBackend()->gatherUploads(std::cref(replay));
  if (replayed) {
    s.selection.choose(*replayed, s.beams);
  } else {
    // The caches may grow from here on.
    s.mayBeKept = s.mayBeKept && (s.parents.empty() || s.isLanguageModel());
    std::vector<Expr> own;
    const Selection::Nodes nodes = s.selection.build(s.buildStep(own), bans, s.beams);
    const Expr alignment = aligns ? s.decoders[0]->alignment() : nullptr;
    s.graph->forward();
    if (aligns) alignment->val()->get(weights);
    if (aligns) width = alignment->shape()[-1];
    s.selection.choose(nodes, s.beams);
    modelScores = s.modelScoresOf(own);
  }
  std::span<const float> rest = modelScores;
  for (size_t b = 0, row = 0; b < s.beams.size(); ++b) {
    const std::vector<Candidate>& chosen = s.selection.chosenBy(b);
    const auto own = rest.first(modelScores.empty() ? 0 : chosen.size() * s.ensemble.size());
    rest = rest.subspan(own.size());
    s.beams[b].advance(chosen, std::exchange(row, row + s.beams[b].live()), own, weights, width);
  }
  std::vector<Beam> ended;
  for (Beam& beam : s.beams) {
    if (beam.live() == 0) ended.push_back(std::move(beam));
  }
  std::erase_if(s.beams, [](const Beam& beam) { return beam.live() == 0; });
  if (s.isIdle()) s.rest();
  for (Beam& beam : ended) beam.finish();
}

void BeamSearch::run(const Feed& feed, const SearchCapacity& capacity, const Poll& poll) try {
  if (capacity.sentences == 0 || capacity.sourceWords == 0 || capacity.hypotheses == 0)
    throwError("beamSearch: there is no room for a sentence");
  for (;; step()) {
    for (std::optional<SearchTask> task; hasCapacity(capacity) && (task = feed());)
      add(std::move(*task), capacity.wordsOfBeam);
    if (state_->isIdle()) return;
    if (poll) poll();
  }
} catch (...) {
  cancel();
  throw;
}

std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options) {
  std::vector<std::vector<Hypothesis>> results(sources.size());
  size_t next = 0;
  const Ptr<const Model> borrowed(Ptr<const Model>(), &model);
  BeamSearch({Member{borrowed}}, graph, target, options).run([&]() -> std::optional<SearchTask> {
    if (next == sources.size()) return std::nullopt;
    const size_t i = next++;
    return SearchTask{
        {sources[i].begin(), sources[i].end()}, {}, [&results, i](std::vector<Hypothesis> beam) {
          results[i] = std::move(beam);
        }};
  });
  return results;
}

}  // namespace weft::nmt
