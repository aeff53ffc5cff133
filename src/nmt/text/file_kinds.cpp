#include "text/file_kinds.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <string_view>

#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

using namespace std::string_view_literals;

/// A file's name in lower case, and its first bytes.
class FileHead {
 public:
  explicit FileHead(const std::string& file)
      : name_(lowerCase(std::filesystem::path(file).filename().string())),
        bytes_(readBytes(file, kBytes)) {}

  bool endsIn(std::string_view suffixes) const {
    return std::ranges::any_of(splitAt(suffixes, ' '),
                               [&](std::string_view suffix) { return name_.ends_with(suffix); });
  }
  bool startsWith(std::string_view start) const { return bytes_.starts_with(start); }
  bool startsWith(uint64_t number) const {
    return bytes_.size() >= sizeof number &&
           std::memcmp(bytes_.data(), &number, sizeof number) == 0;
  }
  bool has(std::string_view part) const { return bytes_.find(part) != std::string::npos; }
  bool isZip() const { return startsWith("PK\3\4"); }
  bool isText() const {
    const auto isControl = [](unsigned char byte) {
      return byte < '\t' || (byte > '\r' && byte < ' ');
    };
    return !bytes_.empty() && std::ranges::none_of(bytes_, isControl);
  }
  bool isBinary() const { return !bytes_.empty() && !isText(); }
  bool isWebPage() const {
    const std::string start = lowerCase(std::string(trimmed(bytes_)));
    return start.starts_with("<!doctype html") || start.starts_with("<html");
  }

 private:
  static constexpr size_t kBytes = 1024;

  std::string name_;
  std::string bytes_;
};

constexpr unsigned rolesOf(std::initializer_list<FileRole> roles) {
  unsigned bits = 0;
  for (const FileRole role : roles) bits |= 1U << static_cast<unsigned>(role);
  return bits;
}

struct FileKind {
  bool (*matches)(const FileHead& head);
  std::string_view description;
  /// The roles that such a file can have, as bits.
  unsigned roles;
  /// Empty if only the role can say what to do.
  std::string_view advice;
};

constexpr unsigned kNoRole = 0;
constexpr unsigned kAsModel = rolesOf({FileRole::model});
constexpr unsigned kAsText = rolesOf({FileRole::document, FileRole::text});
constexpr unsigned kAsVocabulary = rolesOf({FileRole::vocabulary});
constexpr unsigned kAsConfig = rolesOf({FileRole::config});
constexpr unsigned kAsShortlist = rolesOf({FileRole::shortlist});

constexpr uint64_t kMarianBinVersion = 1;
constexpr std::string_view kUseOriginal =
    "give the Hugging Face folder or Marian model that it was converted from; weft quantizes a "
    "model by itself with --gemm-type";
constexpr std::string_view kNameAsModel = "name it as the model, with -m";
constexpr std::string_view kNameAsVocabulary = "name it with --vocabs";

// clang-format off
constexpr FileKind kForeignModels[] = {
  {[](const FileHead& f) { return f.startsWith("GGUF") && f.isBinary(); }, "a model in llama.cpp's GGUF format", kNoRole, kUseOriginal},
  {[](const FileHead& f) { return f.endsIn(".onnx") && f.isBinary(); }, "an ONNX model", kNoRole, kUseOriginal},
  {[](const FileHead& f) { return f.endsIn(".bin") && !f.isZip() && !f.startsWith(kMarianBinVersion) && f.has("Spec\0"sv); }, "a CTranslate2 model", kNoRole, kUseOriginal},
  {[](const FileHead& f) { return f.endsIn(".h5 .msgpack .tflite") && f.isBinary(); }, "a model for TensorFlow or Flax", kNoRole, "download the same model's model.safetensors"},
};

// The first row that matches counts.
constexpr FileKind kFileKinds[] = {
  {[](const FileHead& f) { return f.startsWith("version ") && f.has("git-lfs") && f.has("\noid sha256:"); }, "a Git LFS pointer", kNoRole, "run 'git lfs pull' in its repository to download the real file"},
  {[](const FileHead& f) { return f.endsIn(".optimizer.npz") && f.isZip(); }, "the optimizer's part of a checkpoint", kNoRole, "the model is the file of the same name without .optimizer.npz"},
  {[](const FileHead& f) { return f.endsIn(".npz") && f.isZip(); }, "a model or another NumPy archive", kAsModel, kNameAsModel},
  {[](const FileHead& f) { return f.startsWith(kShortlistMagic); }, "a binary shortlist", kAsShortlist, "name it with --shortlist"},
  {[](const FileHead& f) { return f.startsWith(kMarianBinVersion); }, "a model in Marian's binary format", kAsModel, kNameAsModel},
  {[](const FileHead& f) { return f.endsIn(".safetensors pytorch_model.bin") && f.isBinary(); }, "a model's weights", kAsModel, "name its folder as the model, with -m"},
  {[](const FileHead& f) { return f.endsIn(".pt .pth .ckpt") && f.isBinary(); }, "a PyTorch checkpoint", kNoRole, "save the model as a Hugging Face folder, with its config.json and tokenizer, and name that folder"},
  {[](const FileHead& f) { return f.endsIn(".spm .model") && f.startsWith("\n") && f.isBinary(); }, "a SentencePiece vocabulary", kAsVocabulary, kNameAsVocabulary},
  {[](const FileHead& f) { return f.endsIn(".docx") && f.isZip(); }, "a Word document", rolesOf({FileRole::document}), "weft translate reads it with --input; for any other use, save it as plain text"},
  {[](const FileHead& f) { return f.endsIn(".xlsx .xlsm .ods .xls") && f.isBinary(); }, "a spreadsheet", kNoRole, "save it as CSV or TSV in UTF-8"},
  {[](const FileHead& f) { return (f.endsIn(".doc .odt .pages") && f.isBinary()) || f.startsWith("{\\rtf1"); }, "a DOC, ODT, RTF or Pages document", kNoRole, "save it as .docx or as plain text"},
  {[](const FileHead& f) { return f.endsIn(".ppt .pptx .odp .epub") && f.isBinary(); }, "a presentation or an e-book", kNoRole, "export its text as .docx, HTML or plain text"},
  {[](const FileHead& f) { return f.startsWith("%PDF-") && f.has(" obj"); }, "a PDF document", kNoRole, "convert it to .docx or to plain text first"},
  {[](const FileHead& f) { return f.startsWith("\x89PNG") || f.startsWith("\xFF\xD8\xFF"); }, "an image", kNoRole, ""},
  // A Word document may have any name.
  {[](const FileHead& f) { return f.endsIn(".zip") && f.isZip(); }, "a zip archive", rolesOf({FileRole::model, FileRole::adapter, FileRole::document}), "unpack it, and name the file inside"},
  {[](const FileHead& f) { return f.isText() && f.isWebPage(); }, "a web page", kAsText, "if it was downloaded, the download has failed or its link led to a page about the file"},
  {[](const FileHead& f) { return f.isText() && f.endsIn("config.json") && (f.has("\"model_type\"") || f.has("\"architectures\"")); }, "a Hugging Face model's config", kAsText, "name its folder as the model, with -m"},
  {[](const FileHead& f) { return f.isText() && (f.endsIn("tokenizer.json") || f.startsWith("</s>:") || f.startsWith("\"</s>\":")); }, "a vocabulary", kAsText | kAsVocabulary, kNameAsVocabulary},
  {[](const FileHead& f) { return f.isText() && f.endsIn("decoder.yml .npz.yml .bin.yml") && (f.has("vocabs:") || f.has("models:") || f.has("model:")); }, "a file of options", kAsText | kAsConfig, "name it with --config"},
  {[](const FileHead& f) { return f.isText() && f.endsIn(".yml .yaml"); }, "a YAML file", kAsText | kAsConfig | kAsVocabulary | kAsShortlist, "name a file of options with --config, or a vocabulary with --vocabs"},
  {[](const FileHead& f) { return f.isText(); }, "a text file", kAsText | kAsConfig | kAsVocabulary | kAsShortlist, ""},
};

struct RoleWording {
  std::string_view noun;
  std::string_view advice;
};

/// In the order of FileRole.
constexpr RoleWording kRoleWordings[] = {
  {"a model that weft can open", "name an .npz or .bin file, a Hugging Face folder, or an archive of a model"},
  {"a vocabulary", "name an .spm, .yml or .json file, or a list of tokens"},
  {"a file of options", "name a YAML file with lines of 'key: value'"},
  {"a shortlist", "name a binary shortlist, or a text with lines of 'TARGET SOURCE PROBABILITY'"},
  {"an adapter", "name a folder that has an adapter_config.json"},
  {"a document that weft reads", "name a text, HTML, Markdown, subtitle, PO, XLIFF or Word file"},
  {"plain text", "name a file of UTF-8 text"},
};
// clang-format on

template <size_t kCount>
void requireKindAmong(const FileKind (&kinds)[kCount], const FileHead& head,
                      const std::string& file, FileRole role) {
  const auto kind =
      std::ranges::find_if(kinds, [&](const FileKind& own) { return own.matches(head); });
  if (kind == std::end(kinds) || (kind->roles & rolesOf({role})) != 0) return;
  const RoleWording& wanted = kRoleWordings[static_cast<size_t>(role)];
  throwError("{} is {}, not {}; {}", file, kind->description, wanted.noun,
             kind->advice.empty() ? wanted.advice : kind->advice);
}

}  // namespace

void requireKind(const std::string& file, FileRole role) {
  if (file == "stdin" || !isRegularFile(file)) return;
  const FileHead head(file);
  requireKindAmong(kForeignModels, head, file, role);
  requireKindAmong(kFileKinds, head, file, role);
}

void refuseForeignModelIn(const std::string& folder) {
  std::set<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  for (const std::string& file : files)
    requireKindAmong(kForeignModels, FileHead(file), file, FileRole::model);
}

}  // namespace weft::nmt
