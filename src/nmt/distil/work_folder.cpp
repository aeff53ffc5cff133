#include "distil/work_folder.h"

#include <fmt/format.h>

#include <filesystem>

#include "options/yaml.h"
#include "text/files.h"
#include "text/output.h"
#include "train/model_folder.h"

namespace weft::nmt {

// A link may have come with a download, and is never followed.
void WorkFolder::open() const try {
  if (std::filesystem::is_symlink(folder)) std::filesystem::remove(folder);
  std::filesystem::create_directory(folder);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_symlink()) std::filesystem::remove(entry);
  }
} catch (const std::filesystem::filesystem_error& error) {
  throwError("cannot write to the folder {}: {}", folder, error.code().message());
}

std::vector<std::string> WorkFolder::derivedFiles() const {
  return {alignment, tokens, vocabulary, source, target, validSource, validTarget};
}

std::vector<std::string> WorkFolder::files() const {
  std::vector<std::string> all = derivedFiles();
  all.insert(all.end(), {record, sentences});
  return all;
}

std::vector<std::string> WorkFolder::changesSinceRecord(const StudentInputs& inputs) const {
  StudentInputs recorded;
  if (fileExists(record)) {
    forEachEntry(readMapping(record), record, [&](const std::string& name, const YAML::Node& node) {
      recorded[name] = node.Scalar();
    });
  }
  StudentInputs differing;
  std::ranges::set_symmetric_difference(recorded, inputs,
                                        std::inserter(differing, differing.end()));
  std::vector<std::string> names;
  for (const auto& [name, value] : differing) names.push_back(name);
  return names;
}

void WorkFolder::requireOwnStudent(const StudentInputs& inputs) const {
  const std::vector<std::string> changes = changesSinceRecord(inputs);
  if (changes.empty() || !fileExists(student)) return;
  throwError("{} exists, {}; choose another --model, or add --no-reload to replace it", student,
             fileExists(record)
                 ? fmt::format("and since it was started there is a change in {}",
                               fmt::join(changes, ", "))
                 : fmt::format("but there is no {} to say what it was distilled from", record));
}

void WorkFolder::startFrom(const StudentInputs& inputs) const {
  if (changesSinceRecord(inputs).empty()) return;
  std::vector<std::string> outdated = checkpointFiles(student);
  if (fileExists(student)) outdated[0] = io::linkTarget(student);
  std::ranges::copy(derivedFiles(), std::back_inserter(outdated));
  for (const std::string& file : outdated) {
    if (std::error_code error; !std::filesystem::remove(file, error) && error)
      throwError("cannot remove {}: {}", file, error.message());
  }
  YAML::Emitter yaml;
  yaml << inputs;
  writeSideFile(record, std::string(yaml.c_str()) + '\n');
}

}  // namespace weft::nmt
