// What a step of Transformer-base asks of a GPU. The emulation only counts its kernels.
#include <weft/profile.h>

#include "support/fixture.h"
#include "support/gpu.h"

namespace weft::test {
namespace {

class TransformerBase : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    ONLY_ON_THE_EMULATION();
    skipped_.emplace();
  }

  /// One batch of 16,000 tokens a side, in sentences of 25.
  static nmt::Options baseWith(int words, const Lines& flags) {
    std::string vocabulary = "</s>\n<unk>\n";
    for (int i = 2; i < words; ++i) vocabulary += std::to_string(i) + '\n';
    write("vocab.txt", vocabulary);
    std::string sentence = "2";
    for (int i = 3; i < 26; ++i) sentence += ' ' + std::to_string(i);
    write("text", joined(Lines(640, sentence)));
    write("base.yml", R"({train-sets: [text, text], vocabs: [vocab.txt, vocab.txt], dim-emb: 512,
transformer-dim-ffn: 2048, transformer-heads: 8, enc-depth: 6, dec-depth: 6, mini-batch: 640,
tied-embeddings-all: true, transformer-ffn-activation: relu, transformer-dropout: 0.1,
label-smoothing: 0.1, quiet: true})");
    Lines all{"-c", "base.yml", "--devices", std::to_string(testedDevice().no)};
    all.insert(all.end(), flags.begin(), flags.end());
    return nmt::Options::fromArguments(nmt::Command::train, all);
  }

 private:
  std::optional<SkippedKernels> skipped_;
};

TEST_F(TransformerBase, TrainsWithHalfTheBytesOfFloat32Activations) {
  // What the profile counts for this step when attention, the norms, the loss and the results of
  // products are all float32, and no two of them are fused.
  constexpr double kUnfusedBytes = 91'379'626'524;
  nmt::Trainer trainer(baseWith(32'000, {"--precision", "bfloat16"}));
  trainer.step();
  const Ptr<Backend> backend = trainer.graph()->getBackend();
  const auto profile = New<Profile>();
  backend->setProfile(profile);
  backend->takeScratchPeak();
  EXPECT_EQ(countsOf([&] { trainer.step(); }).misalignedProducts, 0U);
  double bytes = 0;
  for (const Profile::Total& total : profile->totals()) bytes += total.bytes;
  EXPECT_LE(bytes, kUnfusedBytes / 2) << profile->table();
  // No product converts an activation, which would not show in the profile.
  EXPECT_LT(backend->takeScratchPeak(), size_t{16'000} * 512 * sizeof(bfloat16));
}

TEST_F(TransformerBase, FitsItsBatchesWithTheScratchMemoryOfAnOddVocabulary) {
  constexpr size_t kMegabytes = 2000;
  nmt::Trainer trainer(baseWith(
      58'101, {"--precision", "bfloat16", "--mini-batch-fit", "-w", std::to_string(kMegabytes)}));
  const Ptr<Backend> backend = trainer.graph()->getBackend();
  backend->takeScratchPeak();
  EXPECT_EQ(countsOf([&] { trainer.step(); }).misalignedProducts, 0U);
  const size_t scratch = backend->takeScratchPeak();
  EXPECT_GT(scratch >> 20, kMegabytes / 10);
  EXPECT_LE((trainer.graph()->allocator()->peak() + scratch) >> 20, kMegabytes);
}

TEST_F(TransformerBase, DecodesAStepInEightyKernelsAndOneCopyEachWay) {
  for (const auto& [words, type, sentences] :
       {std::tuple(32'000, "packed16", 32), {58'101, "packed16", 256}, {32'000, "bfloat16", 1}}) {
    SCOPED_TRACE(formatMessage("{} sentences", sentences));
    const std::string size = std::to_string(words);
    const Ptr<nmt::Model> model = nmt::createModel(baseWith(words, {"--dim-vocabs", size, size}));
    const Graph graph = makeGraph({.inference = true});
    graph->getBackend()->setGemmType(type);
    // No kernel runs, so the best word is always number 0. That must not end a sentence.
    write("vocab.txt",
          "<unk>\n0\n</s>\n" + contentsOf("vocab.txt").substr(sizeof "</s>\n<unk>\n2"));
    nmt::BeamSearch search({{model}}, graph, nmt::Vocabulary("vocab.txt"),
                           {.beamSize = 4, .allowUnknown = true});
    for (int i = 0; i < sentences; ++i) search.add({nmt::Sentence(25, 5), {}, [](const auto&) {}});
    for (int step = 0; step < 4; ++step) search.step();
    const GpuCounts counts = countsOf([&] { search.step(); });
    EXPECT_EQ(search.load().sentences, static_cast<size_t>(sentences));
    EXPECT_LE(counts.kernels, 80U);
    RecordProperty(formatMessage("kernels_for_{}", sentences), static_cast<int>(counts.kernels));
    EXPECT_EQ(counts.uploads, 1U);
    EXPECT_EQ(counts.downloads, 1U);
    EXPECT_EQ(counts.heuristics + counts.misalignedProducts, 0U);
    if (standIn()->defersWork) {
      EXPECT_EQ(counts.graphLaunches, 1U);
    }
  }
}

}  // namespace
}  // namespace weft::test
