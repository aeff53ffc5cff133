// A file of the wrong kind gets a message that says what it is, and what to do.
#include "support/fixture.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

class FileKinds : public Toy {
 protected:
  void SetUp() override {
    Toy::SetUp();
    train({"-v", "v.spm", "v.spm", "--after", "1u"});
  }

  static std::string refusalOf(const std::string& arguments) {
    const Outcome outcome = shell("weft " + arguments + " < /dev/null");
    EXPECT_EQ(outcome.status, 1) << arguments;
    return outcome.err;
  }
};

TEST_F(FileKinds, WeftsOwnFilesAreSentToTheirOptions) {
  printed("weft convert -f model.npz -t model.bin && echo 'a b' | weft vocab > words.yml");
  const std::pair<const char*, const char*> cases[] = {
      {"-m v.spm",
       "v.spm is a SentencePiece vocabulary, not a model that weft can open; name it with "
       "--vocabs"},
      {"-m words.yml",
       "words.yml is a vocabulary, not a model that weft can open; name it with --vocabs"},
      {"-m model.npz.decoder.yml",
       "is a file of options, not a model that weft can open; name it with --config"},
      {"-m model.npz.optimizer.npz", "is the optimizer's part of a checkpoint, not a model"},
      {"-m train.src",
       "train.src is a text file, not a model that weft can open; name an .npz or .bin file"},
      {"-c model.npz", "not a file of options; name it as the model"},
      {"-c words.yml", "words.yml is a vocabulary, not a file of options"},
      {"-m model.npz -v model.bin model.bin", "Marian's binary format, not a vocabulary"},
      {"-m model.npz -s model.bin", "Marian's binary format, not a shortlist"},
      {"-m model.npz -i v.spm", "v.spm is a SentencePiece vocabulary, not plain text"},
      {"-m model.npz --adapter model.npz", "not an adapter"}};
  for (const auto& [arguments, message] : cases)
    EXPECT_TRUE(mentions(refusalOf("translate "s + arguments), {message}));
}

TEST_F(FileKinds, OtherProgramsModelsAreNamedInAFolderToo) {
  printed("mkdir gguf ct2 lfs");
  write("gguf/m.gguf", "GGUF\3\0\0\0"s);
  write("ct2/model.bin", "\6\0\0\0\x10\0TransformerSpec\0"s);
  write("ct2/config.json", "{}");
  write("lfs/config.json", R"({"model_type": "t5"})");
  write("lfs/model.safetensors", "version https://git-lfs.example/spec/v1\noid sha256:00\n");
  write("page.npz", "\n<!DOCTYPE html>\n<title>Not found</title>");
  const std::pair<const char*, const char*> cases[] = {
      {"gguf", "GGUF"},        {"gguf/m.gguf", "GGUF"},
      {"ct2", "CTranslate2"},  {"ct2/model.bin", "CTranslate2"},
      {"lfs", "git lfs pull"}, {"page.npz", "page.npz is a web page, not a model"}};
  for (const auto& [model, message] : cases)
    EXPECT_TRUE(mentions(refusalOf("translate -m "s + model), {message}));
}

TEST_F(FileKinds, DocumentsThatWeftCannotReadAreNotTakenForText) {
  write("a.pdf", "%PDF-1.4\n1 0 obj\n<<>>\nendobj\n");
  write("a.rtf", "{\\rtf1\\ansi a b}\n");
  write("a.xlsx", "PK\3\4\0\0"s);
  EXPECT_TRUE(mentions(refusalOf("translate -m model.npz -i a.pdf"), {"is a PDF", "convert it"}));
  EXPECT_TRUE(mentions(refusalOf("translate -m model.npz -i a.rtf"), {"save it as .docx"}));
  for (const char* use :
       {"translate -m model.npz --glossary", "train -m new.npz -v v.spm v.spm -t"})
    EXPECT_TRUE(mentions(refusalOf(use + " a.xlsx"s), {"a spreadsheet", "save it as CSV"}));
}

TEST_F(FileKinds, TextThatOnlyMentionsAFormatIsText) {
  for (const char* line : {"GGUF is a format", "%PDF-1.4 starts a file", "version 2 of git-lfs",
                           "</s>: a b", "<html> is a tag"}) {
    const std::string file = write("notes.model", line + "\n"s);
    EXPECT_EQ(printed("weft translate -m model.npz --format raw -i " + file).size(), 1U) << line;
  }
}

}  // namespace
}  // namespace weft::test
