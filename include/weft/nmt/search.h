#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/nmt/model.h"

namespace weft::nmt {

/// Each step's scores become those of a draw from the words that are kept.
struct Sampling {
  enum class Method {
    none,
    full,
    topk,     ///< keeps the `parameter` best words
    nucleus,  ///< keeps a word if the better ones have a probability of at most `parameter`
    epsilon,  ///< keeps the best word, and those with a probability of at least `parameter`
    /// As in Transformers: the temperature comes first, and then `topK`, `topP` and `minP`.
    filtered,
  };
  Method method = Method::none;
  float parameter = 0;
  float temperature = 1;
  size_t topK = SIZE_MAX;
  float topP = 1;
  float minP = 0;
};

struct SearchOptions {
  size_t beamSize = 12;
  /// A finished hypothesis of `n` words ranks by `(sum - wordPenalty * n) / n^normalize`.
  float normalize = 0;
  float wordPenalty = 0;
  /// A hypothesis ends when it is this many times as long as its own source.
  float maxLengthFactor = 3;
  /// Whether the output may hold `<unk>`, and the bytes below 32 of a SentencePiece vocabulary.
  bool allowUnknown = false;
  bool allowSpecial = false;
  /// Scores are logits instead of log-probabilities, which is enough for a beam of 1.
  bool skipSoftmax = false;
  /// Whether hypotheses get their `alignment`.
  bool alignment = false;
  /// The score of a word that a hypothesis already has is made worse by this factor.
  float repetitionPenalty = 1;
  /// If not 0, no run of this many words occurs twice.
  size_t noRepeatNgram = 0;
  Sampling sampling;
  /// Bounds on an output's words with its `</s>`, where 0 is none. The upper one outranks the
  /// lower, and that outranks the factor.
  size_t minLength = 0;
  size_t maxLength = 0;
  /// The last word that `maxLength` leaves room for is `</s>`.
  bool forcesEnd = false;
  /// With a beam of 1 the repetition penalty is on logits, as in Transformers.
  bool penalizesLogits = false;
  /// No output holds one of these runs, or has one of these words right after its prefix.
  std::vector<Sentence> bannedRuns;
  std::vector<Word> bannedFirst;
  /// `maxLengthFactor` ends no hypothesis before it has this many words.
  size_t leastLimit = 0;
  /// These end a hypothesis as `</s>` does. They must be in order.
  std::vector<Word> stopWords;
  /// So many words of each source are no text, such as its `</s>` or the prompt around it. A source
  /// with no more is empty, and `maxLengthFactor` counts them as one.
  size_t framingWords = 1;
  /// The penalty, the bans and `noRepeatNgram` see the source as the output's beginning.
  bool continuesSource = false;
  /// Whether the output may hold padding, and rows that have no token.
  bool allowUnused = false;
};

/// What holds for the search of one sentence alone.
struct Guidance {
  /// The output starts with these words.
  std::vector<Word> prefix;
  /// Unless it is empty, the softmax is over these words, and those of the prefix.
  std::vector<Word> shortlist;
  /// For sampling.
  uint64_t seed = 0;
  /// Whether the first word may be one that gives no text, such as `</s>`.
  bool allowBlankStart = true;
  /// What the decoder reads first, as in SentencePairs. It is no part of the output or its score.
  /// All tasks of a search have one, or none has.
  Sentence prompt;
};

/// One model of an ensemble, with its parameters in that namespace of the graph.
struct Member {
  Ptr<const Model> model;
  std::string nameSpace;
  float weight = 1;
};

/// For each target word, a probability per source word.
using Alignment = std::vector<std::vector<float>>;

struct Hypothesis {
  /// Without `</s>` if it ended at the length limit.
  Sentence words;
  std::vector<float> wordScores;
  /// Their sum, and what the hypothesis ranks by.
  float logProbability = 0;
  float score = 0;
  /// Each model's own log-probability, with no weight or penalty.
  std::vector<float> modelScores;
  /// By the first model.
  Alignment alignment;
};

struct SearchTask {
  Sentence source;
  Guidance guidance;
  /// Gets up to `beamSize` hypotheses, best first. Those of an empty source are empty.
  std::function<void(std::vector<Hypothesis>)> finish;
  /// If not null, in place of the search's own.
  Ptr<const SearchOptions> options;
  /// If set, it gets an error that concerns this task alone, and the others go on.
  std::function<void(std::exception_ptr)> fail;
  /// If set, with a beam of 1 it gets each word but the last as soon as that is chosen, with its
  /// place from 0. It must not throw. A task that starts again repeats its words.
  std::function<void(size_t place, Word)> onWord;
};

/// Called often, on the thread that asked for the work. It cancels the work by throwing.
using Poll = std::function<void()>;

/// A search takes no more sentences once it has this many, or this many of their words.
struct SearchCapacity {
  size_t sentences = 32;
  size_t sourceWords = 512;
  /// Bounds memory: when a sentence's hypotheses have more words than this, counting those of a
  /// shared start once, only the best goes on.
  size_t wordsOfBeam = SIZE_MAX;
  /// Or once their beam sizes add up to this.
  size_t hypotheses = SIZE_MAX;
};

/// Translates many sentences at a time, and gives the place of one that has ended to the next. A
/// sentence's result does not depend on the others.
class BeamSearch {
 public:
  using Feed = std::function<std::optional<SearchTask>()>;

  /// `graph` is an inference graph, which the search clears. Steps in which no sentence arrives
  /// are captured where the decoder allows it, and then allocate nothing until a hypothesis ends.
  BeamSearch(std::vector<Member> ensemble, Ptr<ExpressionGraph> graph, const Vocabulary& target,
             const SearchOptions& options = {});
  BeamSearch(BeamSearch&&) noexcept;
  BeamSearch& operator=(BeamSearch&&) noexcept;
  ~BeamSearch();

  /// The task joins the others at the next step. A language model reads a few hundred words of its
  /// sources in a step, so there a task may take some steps to join.
  void add(SearchTask task, size_t wordsOfBeam = SIZE_MAX);
  /// Gives each task one more word, and finishes those that have ended. After an error, cancel all.
  void step();
  /// Drops the tasks that are over, or all, and returns them.
  std::vector<SearchTask> cancel(const std::function<bool(const SearchTask&)>& isOver = {});
  /// What its tasks take up, and whether it is time to add one.
  SearchCapacity load() const;
  bool hasCapacity(const SearchCapacity& capacity) const;

  /// Returns when all tasks are finished and `feed` has no other.
  void run(const Feed& feed, const SearchCapacity& capacity = {}, const Poll& poll = {});

 private:
  struct State;
  UPtr<State> state_;
};

/// The hypotheses of each source, by one model.
std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options = {});

/// The alignment of each given pair, on an inference graph, which it clears.
std::vector<Alignment> align(const Model& model, const Ptr<ExpressionGraph>& graph,
                             const SentencePairs& batch);
/// Likewise `Model::attention`, for one pair.
std::vector<Alignment> attentionOfLayers(const Model& model, const Ptr<ExpressionGraph>& graph,
                                         const SentencePairs& pair);

}  // namespace weft::nmt
