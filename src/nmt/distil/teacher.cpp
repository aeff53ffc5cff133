#include "distil/teacher.h"

#include <fstream>
#include <set>

#include "distil/checksum.h"
#include "options/parsed/distillation.h"
#include "options/parsed/tokens.h"

namespace weft::nmt {
namespace {

void addContents(Checksum& checksum, const std::string& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string block(size_t{1} << 20, '\0');
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    checksum.add(std::string_view(block).substr(0, stream.gcount()));
}

/// The one language that a side can have, or else the one that the user has named.
std::string languageOfSide(const std::vector<LanguagePairs>& pairs,
                           std::vector<std::string> LanguagePairs::* side,
                           const std::string& named) {
  std::set<std::string> codes;
  for (const LanguagePairs& own : pairs) codes.insert((own.*side).begin(), (own.*side).end());
  return codes.size() == 1 ? *codes.begin() : named == "none" ? "" : named;
}

}  // namespace

Teacher openTeacher(const Options& options, bool readsChecksum, ProtectedFiles& inputs) {
  Checksum checksum;
  std::set<std::string> files;
  // At once, since the files of an archive do not last.
  const ReadWatch watch([&](const std::string& file) {
    inputs.add(file);
    if (readsChecksum && isRegularFile(file) && files.insert(file).second)
      addContents(checksum, file);
  });
  Translator translator(options);
  checksum.add(settingsOfTeacher(translator.options()));

  const std::vector<LanguagePairs> pairs = translator.languages();
  const LanguageOptions named(translator.options());
  TeacherFacts facts{checksum.text(), languageOfSide(pairs, &LanguagePairs::sources, named.source),
                     languageOfSide(pairs, &LanguagePairs::targets, named.target)};
  // T5 would take a guess at each sentence.
  if (pairs.size() > 1 && facts.targetLanguage.empty() && named.prefix.empty())
    throwError("the teacher translates into several languages; choose one with --target-lang");
  return {std::move(translator), std::move(facts)};
}

}  // namespace weft::nmt
