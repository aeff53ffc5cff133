#include "weft/nmt/distillation.h"

#include <fmt/format.h>

#include <atomic>

#include "distil/student_corpus.h"
#include "distil/teacher.h"
#include "distil/translations.h"
#include "options/parsed/training.h"
#include "options/student.h"
#include "store/stored_model.h"
#include "system/system.h"
#include "train/leader.h"
#include "train/model_folder.h"
#include "train/validation_set.h"
#include "weft/nmt/model.h"
#include "weft/nmt/trainer.h"

namespace weft::nmt {
namespace {

/// One worker's part in the stages before training. Rank 0 does all but translating alone.
class Preparation {
 public:
  Preparation(const Options& given, const DistillationOptions& options, Team& team)
      : given_(given), options_(options), team_(team), work_(options.student), inputs_(given) {}

  /// Returns the options of the student's training.
  Options run() {
    byLeader(team_, [&] { checkBeforeWork(); });
    const TeacherFacts teacher = translate();
    return trainingOptions(teacher, byLeader(team_, [&] { return makeCorpus(teacher); }));
  }

 private:
  std::vector<std::string> vocabularies() const {
    return options_.vocabularies.empty() ? std::vector(2, work_.vocabulary) : options_.vocabularies;
  }

  Options trainingOptions(const TeacherFacts& teacher, uint64_t tokens) const {
    Options training = options_.training;
    training.set("source-lang", teacher.sourceLanguage).set("target-lang", teacher.targetLanguage);
    training = withStudentRecipe(training, tokens, team_.size());
    training.set("train-sets", {work_.source, work_.target})
        .set("guided-alignment", work_.alignment)
        .set("vocabs", vocabularies());
    // The size was only a limit for the vocabulary, and the tables have a row for each piece.
    if (options_.vocabularies.empty()) training.set("dim-vocabs", {"0", "0"});
    if (!options_.hasValidationSets)
      training.set("valid-sets", {work_.validSource, work_.validTarget});
    return training;
  }

  /// Finds mistakes in the options before the teacher has worked for hours.
  void checkBeforeWork() {
    requireModelPath(options_.student);
    if (options_.text != "stdin") requireReadable(options_.text);
    Options training = trainingOptions({}, 1);
    const TrainingOptions parsed(training, 2);
    createModel(training.set("dim-vocabs", {"1", "1"}));
    const optim::Optimizer trial(createGraph(parsed.devices), parsed.optimizer);
    studentInputs_ = options_.inputs;
    for (const std::string& file : options_.vocabularies)
      studentInputs_["--vocabs"] += fmt::format("{:08x}", Vocabulary(file).checksum());
  }

  void claimFiles() {
    std::vector<std::string> files = checkpointFiles(options_.student);
    files.erase(files.begin());  // the student is among the options' outputs
    std::ranges::copy(work_.files(), std::back_inserter(files));
    inputs_.requireOutputs(given_, files);
    io::requireReplaceable(options_.student);
    for (const std::string& file : files) {
      if (fileExists(file)) inputs_.requireSideFile(file);
    }
    lock_ = std::make_unique<ModelFolder>(options_.student);
    work_.open();
  }

  /// The teacher's memory is free again afterwards.
  TeacherFacts translate() {
    const Teacher teacher = openTeacher(options_.teacherOn(team_.device(), team_.threads()),
                                        team_.rank() == 0, inputs_);
    const TeacherFacts facts = byLeader(team_, [&] {
      // A memory is read in the teacher's languages.
      if (options_.hasValidationSets) ValidationSet::check({trainingOptions(teacher.facts, 1), 2});
      claimFiles();
      return teacher.facts;
    });
    log_ = std::make_unique<Log>(options_.log.ofRank(team_.rank()));
    for (const std::string& warning : teacher.translator.warnings()) log_->warn(warning);
    byLeader(team_, [&] {
      sentences_ = listSentences({options_.text,
                                  {facts.sourceLanguage, facts.targetLanguage, options_.columns},
                                  options_.recombinations,
                                  !options_.hasValidationSets},
                                 work_.sentences, *log_);
      studentInputs_["the text"] = sentences_.checksum;
      studentInputs_["the teacher or its options"] = facts.checksum;
      if (!options_.startsAnew) work_.requireOwnStudent(studentInputs_);
    });
    translateMissing(team_, teacher.translator, work_.sentences, sentences_.all,
                     work_.translationsBy(facts.checksum), *log_);
    return facts;
  }

  /// Returns its source tokens.
  uint64_t makeCorpus(const TeacherFacts& teacher) {
    work_.startFrom(studentInputs_);
    selectPairs(work_, work_.translationsBy(teacher.checksum), sentences_, *log_);
    if (options_.vocabularies.empty()) learnStudentVocabulary(work_, options_.newVocabulary, *log_);
    const uint64_t tokens = alignCorpus(work_, vocabularies(), *log_);
    log_->info(options_.hasValidationSets
                   ? "Training the student"
                   : "Training the student, whose scores say how close it comes to the teacher");
    return tokens;
  }

  const Options& given_;
  const DistillationOptions& options_;
  Team& team_;
  WorkFolder work_;
  ProtectedFiles inputs_;
  /// It is opened once it is known to replace no input.
  UPtr<Log> log_;
  /// Only rank 0 has the rest.
  UPtr<ModelFolder> lock_;
  StudentInputs studentInputs_;
  SourceSentences sentences_;
};

}  // namespace

bool distil(const Options& options, const std::function<bool()>& stop) {
  requireCommand(options, Command::distil);
  const DistillationOptions parsed(options);
  std::atomic<bool> hasFinished = true;
  Team::run(parsed.devices.all(), [&](const Ptr<Team>& team) {
    const Options training = Preparation(options, parsed, *team).run();
    hasFinished = Trainer(training, team).run(stop);
  });
  return hasFinished;
}

}  // namespace weft::nmt
