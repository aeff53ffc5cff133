#include "convert/firefox_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "convert/calibration_text.h"
#include "convert/firefox_engine.h"
#include "convert/firefox_model.h"
#include "convert/new_folder.h"
#include "convert/shortlist_learner.h"
#include "evaluate/model_trial.h"
#include "log/log.h"
#include "options/parsed/corpus.h"
#include "store/package.h"
#include "system/settings.h"
#include "text/output.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr size_t kTrialLines = 1000;
/// At most one in so many pairs is held out from the shortlist that is measured.
constexpr size_t kPairsForOneHeldOut = 5;
/// A vocabulary has some pieces that even its own corpus is never cut into.
constexpr double kLeastKnownShare = 0.75;

/// Such as `ende`.
std::string pairInNames(const LanguageOptions& languages) {
  std::string pair;
  for (const auto& [option, code] :
       {std::pair("source-lang", languages.source), {"target-lang", languages.target}}) {
    const std::string own = lowerCase(code.substr(0, code.find_first_of("-_")));
    const auto isLetter = [](char c) { return c >= 'a' && c <= 'z'; };
    if (own.size() < 2 || own.size() > 3 || !std::ranges::all_of(own, isLetter)) {
      throwError(
          "Firefox's files are named after their languages, so --{} needs a code such as en{}",
          option, code.empty() ? "" : fmt::format(", not '{}'", excerpt(code)));
    }
    pair += own;
  }
  return pair;
}

MemoryOptions memoryOptionsOf(const Options& options) {
  const LanguageOptions languages(options);
  return {languages.source, languages.target, columnsOf(options)};
}

/// That of the model from which this one was fine-tuned, if that is still where it was.
Ptr<const Shortlist> shortlistOfBase(const ModelFile& model, const Vocabularies& vocabularies,
                                     Unpacker& unpacker) try {
  const auto base = savedOption(model.stored.origin + ".yml", "pretrained-model");
  if (!base || base->empty()) return nullptr;
  const auto [files, options] =
      resolveModels(Options(Command::convert).set("from", *base), unpacker);
  const std::optional<ShortlistFile> file = ShortlistFile::of(options);
  if (!file || openVocabulariesOf(ModelFile(files[0], options)).record().checksums !=
                   vocabularies.record().checksums)
    return nullptr;
  return openShortlist(*file, vocabularies, unpacker);
} catch (const Error&) {
  return nullptr;
}

class FirefoxConversion {
 public:
  FirefoxConversion(const ModelFile& file, const ConversionOptions& conversion, Unpacker& unpacker)
      : conversion_(conversion),
        threads_(DeviceOptions(file.options).threads),
        model_(FirefoxModel::of(file, conversion.from)),
        pair_(pairInNames(LanguageOptions(file.options))),
        text_(conversion.calibrationText, "calibrate", memoryOptionsOf(file.options),
              model_.vocabularies),
        log_(conversion.log) {
    if (!conversion.validationText.empty())
      validation_ = CalibrationText(conversion.validationText, "valid-sets",
                                    memoryOptionsOf(file.options), model_.vocabularies)
                        .take(SIZE_MAX);
    if (const std::optional<ShortlistFile> named = ShortlistFile::of(file.options)) {
      base_ = openShortlist(*named, model_.vocabularies, unpacker);
    } else if (!conversion.namesShortlist) {
      base_ = shortlistOfBase(file, model_.vocabularies, unpacker);
      if (base_) log_.info("The shortlist keeps the entries of the pretrained model's");
    }
  }

  /// Returns the report.
  std::string writeInto(const std::string& folder) {
    const ShortlistLearner learner(model_.vocabularies, model_.rows, model_.hasOneVocabulary(),
                                   base_);
    const SentencePairs& all = text_.pairs();
    const bool restricts =
        learner.knownShare(all) >= kLeastKnownShare && all.size() >= kPairsForOneHeldOut;
    SentencePairs others;
    const TrialLines heldOut = text_.take(
        restricts ? std::min(kTrialLines, all.size() / kPairsForOneHeldOut) : kTrialLines, &others);

    FirefoxEngine plain(model_.shape, model_.parameters, FirefoxArithmetic::float32, threads_);
    std::vector<Sentence> outputs =
        translate(plain, "Calibrating", text_.take(kTrialLines), nullptr);
    outputs.resize(heldOut.encoded.size());  // those lines come first
    const std::string file = fmt::format("{}/model.{}.intgemm.alphas.bin", folder, pair_);
    model_.save(file, plain.calibratedMultipliers());
    writeVocabularies(folder);

    log_.info(fmt::format("Learning the shortlist from {} pairs", all.size()));
    ShortlistLearner::Entries entries = learner.learn(restricts ? others : all);
    const size_t first =
        restricts ? learner.firstWordsFor(entries, heldOut, outputs) : model_.rows[1];
    tellOfShortlist(first);
    const Shortlist ofOthers = learner.listOf(entries, first);
    const Shortlist whole = restricts ? learner.listOf(learner.learn(all), first) : ofOthers;

    // A list that has seen the lines would hide what it loses.
    const Shortlist& measured = validation_ ? whole : ofOthers;
    const std::string list = fmt::format("{}/lex.50.50.{}.s2t.bin", folder, pair_);
    measured.save(list);
    if (validation_) outputs = translate(plain, "Translating in float32", *validation_, nullptr);
    std::string report =
        measure(folder, file, measured, validation_ ? *validation_ : heldOut, outputs);
    whole.save(list);
    return report;
  }

 private:
  std::vector<Sentence> translate(FirefoxEngine& engine, const std::string& label,
                                  const TrialLines& lines, const Shortlist* shortlist) {
    log_.info(fmt::format("{}: {} lines", label, lines.encoded.size()));
    log_.startProgress();
    double done = 0;
    const Vocabulary& target = model_.vocabularies.target;
    return engine.translate(
        lines.encoded, {target.endOfSentence(), target.unknown(), shortlist, [&](size_t words) {
                          log_.progress(label, ++done / static_cast<double>(lines.encoded.size()),
                                        words);
                        }});
  }

  void writeVocabularies(const std::string& folder) const {
    for (size_t side = 0; side < (model_.hasOneVocabulary() ? 1 : 2); ++side) {
      const char* kind = model_.hasOneVocabulary() ? "" : side == 0 ? "src" : "trg";
      io::writeFile(fmt::format("{}/{}vocab.{}.spm", folder, kind, pair_), model_.pieces[side]);
    }
  }

  void tellOfShortlist(size_t first) {
    if (first < model_.rows[1]) {
      log_.info(fmt::format("The shortlist always keeps the first {} of {} pieces", first,
                            model_.rows[1]));
      return;
    }
    log_.warn(
        "the shortlist keeps every piece, since this text is too small for a shorter one that "
        "loses no quality. For a faster model, calibrate on more text, or add an earlier list with "
        "--shortlist");
  }

  Contender contenderOf(std::string name, const std::vector<Sentence>& outputs) const {
    Contender own{std::move(name)};
    for (const Sentence& output : outputs)
      own.lines.push_back(model_.vocabularies.target.decode(output));
    return own;
  }

  /// From the files as they have been written.
  std::string measure(const std::string& folder, const std::string& file,
                      const Shortlist& shortlist, const TrialLines& lines,
                      const std::vector<Sentence>& inFloat32) {
    std::vector<Contender> contenders{contenderOf("float32", inFloat32)};
    const std::vector<io::Item> items = io::loadItems(file);
    for (const auto& [name, arithmetic] :
         {std::pair("Firefox with VNNI", FirefoxArithmetic::exact),
          {"Firefox without VNNI", FirefoxArithmetic::saturating}}) {
      FirefoxEngine engine(model_.shape, items, arithmetic, threads_);
      contenders.push_back(contenderOf(
          name, translate(engine, fmt::format("Translating as {}", name), lines, &shortlist)));
    }
    Options translating(Command::translate);
    translating.set("models", folder).set("format", "raw").set("quiet", "true");
    translating.set("cpu-threads", std::to_string(threads_));
    contenders.push_back(tryModel("weft", translating, lines.sources));

    const Comparison comparison(std::move(contenders), {lines.references});
    const double change =
        std::min(comparison.bleuOf(1), comparison.bleuOf(2)) - comparison.bleuOf(0);
    return fmt::format(
        "Quality on {} lines of {}, with Firefox's beam of 1:\n\n{}\n"
        "Against float32, the model loses {:.2f} BLEU in Firefox's arithmetic, as weft emulates "
        "it.\n",
        lines.sources.size(),
        (validation_ ? conversion_.validationText : conversion_.calibrationText)[0],
        comparison.asTable(), std::max(0.0, -change));
  }

  const ConversionOptions& conversion_;
  size_t threads_;
  FirefoxModel model_;
  std::string pair_;
  CalibrationText text_;
  std::optional<TrialLines> validation_;
  Ptr<const Shortlist> base_;
  Log log_;
};

}  // namespace

void writeFirefoxFolder(const ModelFile& model, const ConversionOptions& conversion,
                        Unpacker& unpacker) {
  FirefoxConversion own(model, conversion, unpacker);
  std::string report;
  writeNewFolder(conversion.to, [&](const std::string& draft) { report = own.writeInto(draft); });
  writeOutput("stdout", report);
}

}  // namespace weft::nmt
