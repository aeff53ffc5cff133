#include <algorithm>
#include <initializer_list>

#include "options/flags.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr Domain integer(double min, double max = 1e15) { return {Kind::integer, min, max}; }
constexpr Domain number(double min, double max = 1e30) { return {Kind::number, min, max}; }
constexpr Domain oneOf(std::string_view choices) { return {.choices = choices}; }
constexpr Domain listOf(Domain domain) {
  domain.list = true;
  return domain;
}

constexpr Domain kSwitch{Kind::boolean};
constexpr Domain kText{Kind::text};
constexpr Domain kPath{.kind = Kind::path, .use = Use::reads};
constexpr Domain kOutput{.kind = Kind::path, .use = Use::writes};
constexpr Domain kLog{.kind = Kind::path, .use = Use::appends};
constexpr Domain kScript{.kind = Kind::path, .use = Use::runs};
constexpr Domain kPaths = listOf(kPath);
constexpr Domain kRepeatedText{.list = true, .isRepeated = true};
constexpr Domain kPeriod{Kind::period};
constexpr Domain kCount = integer(0);
constexpr Domain kWidth = integer(1, 1 << 20);
constexpr Domain kDepth = integer(1, 1000);
constexpr Domain kLength = integer(1, 1000000);
constexpr Domain kBatch = integer(1, 1e9);
constexpr Domain kDropout = number(0, 0.999);
constexpr Domain kMetric = oneOf("cross-entropy ce-mean ce-mean-words ce-sum perplexity");
constexpr Domain kActivation = oneOf("swish relu gelu sigmoid");
constexpr Domain kCell = oneOf("gru lstm ssru");
constexpr Domain kSort = oneOf("none src trg");

constexpr unsigned kInference = kTranslate | kScore;
constexpr unsigned kPacking = kInference | kGenerate | kInspect;
constexpr unsigned kSearch = kTrain | kTranslate | kConvert;

class Table {
 public:
  void add(Section section, Role role, std::initializer_list<Flag> rows) {
    for (Flag flag : rows) {
      flag.section = section;
      flag.role = role;
      flags.push_back(flag);
    }
  }
  std::vector<Flag> flags;
};

// Each row is: name, letter, commands, domain, default, help, and the value when given alone.
// clang-format off
void addDistillation(Table& table) {
  table.add(Section::distillation, Role::setting, {
    {"teacher", 0, kDistil, kPaths, "", "The model that translates the text: a file, a folder or an archive. Several form an ensemble"},
    {"teacher-vocabs", 0, kDistil, kPaths, "", "The teacher's vocabularies, unless they lie beside the teacher"},
    {"teacher-gemm-type", 0, kDistil, oneOf("float32 int4 int8 int16 float16 bfloat16 tf32"), "int8", "The arithmetic of the teacher's matrix products"},
    {"teacher-config", 0, kDistil, kPath, "", "A YAML file with further options of weft translate for the teacher, such as a glossary"},
    {"train-sets", 't', kDistil, kPaths, "", "The text, in the source language: lines, a document, or a translation memory"},
    {"columns", 0, kDistil, listOf(kText), "", "A table's source and target column, unless its header names the languages"},
    {"valid-sets", 0, kDistil, kPaths, "", "Source and target text to validate on; otherwise some of the teacher's translations are held out"},
    {"recombine", 0, kDistil, integer(0, 100), "3", "Enlarge a text of under 300,000 sentences with up to this many recombined sentences for each original one"},
    {"model", 'm', kDistil, kOutput, "student.npz", "Where the student is saved, and resumed from"},
    {"shape", 0, kDistil, oneOf("tiny base-memory base"), "tiny", "The student's architecture, which is one of Firefox's"},
    {"vocabs", 'v', kDistil, kPaths, "", "The student's source and target vocabulary; otherwise one is learnt"},
    {"precision", 0, kDistil, listOf(oneOf("float32 float16 bfloat16")), "", "The arithmetic of training, by default bfloat16 if the CPU has instructions for it"},
  });
  table.add(Section::distillation, Role::action, {
    {"no-reload", 0, kDistil, kSwitch, "false", "Replace the student if it exists; the teacher's translations are kept"},
  });
}

void addFiles(Table& table) {
  table.add(Section::files, Role::setting, {
    {"model", 'm', kTrain, kOutput, "model.npz", "Where the model is saved, and resumed from"},
    {"model", 'm', kScore, kPath, "model.npz", "The model: an .npz, a .bin, a folder or an archive"},
    {"models", 'm', kTranslate | kInspect, kPaths, "", "The model: an .npz, a .bin, a folder or an archive. Several models form an ensemble"},
    {"models", 'm', kServe, kPaths, "", "A model, as en-de=MODEL, or as MODEL if it knows its languages. Repeat the flag for each model"},
    {"models", 'm', kGenerate, kPaths, "", "The language model: a Hugging Face folder, or a file that weft convert or weft train has written"},
    {"adapter", 0, kAll & ~kTrain, kPath, "", "A folder with a LoRA adapter, which is added to the model's weights"},
    {"chat-template", 0, kRunning, kPath, "", "A file with a Jinja template, in place of a language model's own"},
    {"from", 'f', kConvert, kPath, "model.npz", "The model: an .npz, a .bin, a folder or an archive"},
    {"to", 't', kConvert, kOutput, "model.bin", "What to write: an .npz, a .bin, or with any other name a folder"},
    {"format", 0, kConvert, oneOf("auto firefox"), "auto", "The form of a folder, where auto is that of Hugging Face's Transformers"},
    {"calibrate", 0, kConvert, kPaths, "", "For firefox: source and target text, or translation memories, from which the activations' scales and the shortlist are learnt"},
    {"valid-sets", 0, kConvert, kPaths, "", "For firefox: source and target text to measure the loss on, in place of a part of the --calibrate text"},
    {"vocabs", 'V', kConvert, kPaths, "", "Source and target vocabulary, unless they lie beside the model"},
    {"dump-shortlist", 'd', kConvert, kOutput, "", "Write no model, but write --shortlist to this file in the binary format"},
    {"vocabs", 'v', kTrain, kPaths, "", "Source and target vocabulary (.spm, .yml, .json, tokenizer.json or plain); missing ones are created"},
    {"vocabs", 'v', kPacking, kPaths, "", "Source and target vocabulary (.spm, .yml, .json, tokenizer.json or plain), unless they lie beside the model"},
    {"train-sets", 't', kTrain, kPaths, "", "Source and target text, one sentence a line; or translation memories: TMX, XLIFF, PO, CSV or TSV"},
    {"train-sets", 't', kScore, kPaths, "", "Source and target text, one sentence a line"},
    {"valid-sets", 0, kTrain, kPaths, "", "Source and target text to validate on, or translation memories"},
    {"columns", 0, kTrain | kConvert, listOf(kText), "", "A table's source and target column, unless its header names the languages: numbers from 1, or headings"},
    {"tsv", 0, kOnCorpus, kSwitch, "false", "Read the text as one file of tab-separated fields"},
    {"tsv-fields", 0, kOnCorpus, kCount, "0", ""},
    {"guided-alignment", 0, kTrain, kPath, "none", "Train attention towards this file's alignments; with --tsv, give a field's number, counted from 0"},
    {"data-weighting", 0, kTrain, kPath, "", "Weigh the cost by this file's numbers; with --tsv, give a field's number, counted from 0"},
    {"tempdir", 'T', kTrain, kText, "", "Where a large corpus is shuffled; otherwise $TMPDIR or /tmp"},
    {"pretrained-model", 0, kTrain, kPath, "", "Fine-tune this model, with defaults that suit it: an .npz, a .bin, a folder or an archive. With --type, take only its parameters of the same names"},
    {"input", 'i', kVocab, kPaths, "stdin", "The text whose words are counted"},
    {"input", 'i', kTranslate, kPaths, "stdin", "The text or document to read; with --force-decode, a second file has the prefixes"},
    {"input", 'i', kGenerate, kPath, "stdin", "A file with the prompt. On a terminal, each line is a prompt"},
    {"output", 'o', kPacking | kVocab, kOutput, "stdout", "The file to write"},
    {"max-size", 'm', kVocab, kCount, "0", "The most tokens, </s> and <unk> included; 0 keeps all"},
  });
  table.add(Section::general, Role::action, {
    {"config", 'c', kAll, kPaths, "", "YAML files of options; flags and later files win"},
    {"relative-paths", 0, kAll, kSwitch, "false", "Set in a config file, makes that file's paths relative to its folder"},
    {"task", 0, kTrain, listOf(oneOf("transformer-base transformer-big transformer-base-prenorm transformer-big-prenorm")), "", "A preset of architecture and training, which other options outrank"},
    {"best-deep", 0, kTrain, kSwitch, "false", "The preset of a deep s2s model"},
    {"dump-config", 0, kAll, oneOf("false full minimal expand"), "false", "Print the options as YAML and exit", "full"},
    {"help", 'h', kAll | kVocab, kSwitch, "false", "Print this text and exit"},
    {"version", 0, kAll | kVocab, kSwitch, "false", "Print the version and exit"},
  });
  table.add(Section::general, Role::setting, {
    {"cpu-threads", 0, kAll, integer(0, 1024), "0", "The number of threads; 0 uses every available core"},
    {"devices", 'd', kRunning, listOf(kText), "", "Run on the GPUs with these numbers, or on 'all'. Ignored if --cpu-threads is above 0"},
    {"precision", 0, kTrain, listOf(oneOf("float32 float16 bfloat16")), "float32", "The type of the operands of matrix products. bfloat16 also keeps the largest activations in 16 bits. A CPU trains float16 in float32"},
    {"precision", 0, kAll & ~kTrain, listOf(oneOf("float32 float16 bfloat16 int16 int8")), "float32", "The type of the operands of matrix products; sums stay float32"},
    {"fp16", 0, kAll, kSwitch, "false", "The same as --precision float16"},
    {"cost-scaling", 0, kTrain, listOf(number(1e-30)), "256 2000 2 0.00390625", "Loss scaling for float16: the first scale, the updates until it grows, the factor of each change, and the smallest scale"},
    {"gemm-type", 'g', kTrain, oneOf("float32 auto bfloat16 float16 tf32"), "float32", "The arithmetic of matrix products"},
    {"gemm-type", 'g', kPacking, oneOf("float32 auto int4 int8 int16 float16 bfloat16 tf32 packed8 packed8avx2 packed8avx512 packed16 intgemm8 intgemm16"), "float32", "The arithmetic of matrix products. int8 is fast, int4 is small, and a quantized model has its own default"},
    {"gemm-type", 'g', kConvert, oneOf("float32 float16 int16 int8 int4 intgemm16 intgemm8"), "float32", "How the weights are stored: int4 is the smallest, and Marian reads intgemm in a .bin"},
    {"gemm-precision", 0, kPacking, {}, "", ""},
    {"quantize-range", 0, kPacking, number(0), "0", "If not 0, integer weights are clipped at this many standard deviations"},
    {"seed", 0, kAll, kCount, "0", "Seeds every random choice; 0 takes the clock"},
    {"log", 0, kAll, kLog, "", "Also append the log to this file"},
    {"log-level", 0, kAll, oneOf("trace debug info warn err critical off"), "info", "The lowest level that is logged"},
    {"quiet", 0, kAll, kSwitch, "false", "Log nothing to stderr"},
    {"quiet-translation", 0, kTrain | kTranslate, kSwitch, "true", "With false, each translation is logged too"},
    {"quiet-translation", 0, kAll & ~(kTrain | kTranslate), kSwitch, "true", ""},
  });
}

void addBatches(Table& table) {
  table.add(Section::batches, Role::setting, {
    {"mini-batch", 0, kTrain | kScore, kBatch, "64", "Sentences in a batch"},
    {"mini-batch", 0, kTranslate, kBatch, "64", "Sentences that a thread translates at once; by default fewer with a wide beam"},
    {"mini-batch", 0, kGenerate, kBatch, "64", "Prompts that a thread works on at once"},
    {"mini-batch-words", 0, kOnCorpus, kCount, "0", "Source words in a batch, in place of --mini-batch"},
    {"mini-batch-fit", 0, kTrain, kSwitch, "false", "Make the largest batches that fit --workspace"},
    {"workspace", 'w', kTrain, integer(1, 1e9), "2048", "Megabytes for a batch's activations. Without --mini-batch-fit, adapters and language models take a larger batch in parts"},
    {"optimizer-delay", 0, kTrain, number(0.001, 10000), "1", "Accumulate each update's gradient over this many parts; fitted batches grow by this factor"},
    {"gradient-checkpointing", 0, kTrain, kSwitch, "false", "Compute each layer twice, to save memory"},
    {"maxi-batch", 0, kOnCorpus, integer(0, 1e9), "100", "Batches that are read ahead and sorted by length"},
    {"maxi-batch-sort", 0, kTrain | kScore, kSort, "trg", "The side to sort by"},
    {"maxi-batch-sort", 0, kTranslate, kSort, "src", ""},
    {"max-length", 0, kTrain, kLength, "512", "Leave out pairs with a side of more tokens, </s> included; a resumed run keeps its earlier limit"},
    {"max-length", 0, kInference, kLength, "1000", "Raw lines and lines to score are cropped to this many tokens, with a warning"},
    {"max-length-crop", 0, kTrain, kSwitch, "false", "Crop pairs that exceed --max-length, and do not leave them out"},
    {"max-length-crop", 0, kInference, kSwitch, "false", "Crop at --max-length without a warning"},
    {"shuffle", 0, kTrain, oneOf("data batches none"), "data", "What is shuffled in each epoch"},
    {"no-shuffle", 0, kTrain, kSwitch, "false", "The same as --shuffle none"},
    {"shuffle-memory", 0, kTrain, integer(1, 1e9), "256", "Megabytes of text, beyond which shuffling uses a temporary file"},
    {"shuffle-in-ram", 0, kTrain, kSwitch, "false", "Always shuffle in memory"},
    {"data-threads", 0, kTrain, integer(1, 1024), "8", "The most threads that cut text into tokens"},
    {"sentencepiece-alphas", 0, kTrain, listOf(number(0, 100)), "", "For each side: sample SentencePiece's segmentations, more evenly with a smaller value; 0 is off"},
    {"all-caps-every", 0, kTrain, kCount, "0", "Write every Nth pair in capitals; 0 is off"},
    {"english-title-case-every", 0, kTrain, kCount, "0", "Write the source of every Nth pair in English title case; 0 is off"},
    {"no-spm-encode", 0, kAll, kSwitch, "false", "The input is already cut into SentencePiece's pieces"},
    {"sentencepiece-options", 0, kTrain, kText, "", "Further flags for SentencePiece when it creates a .spm"},
    {"sentencepiece-max-lines", 0, kTrain, kCount, "2000000", "The lines that SentencePiece samples to create a .spm; 0 takes all"},
  });
}

void addServing(Table& table) {
  table.add(Section::server, Role::setting, {
    {"host", 0, kServe, kText, "127.0.0.1", "The address to listen on. Any but the loopback address needs an API key"},
    {"port", 'p', kServe, integer(0, 65535), "5000", "The port; 0 takes a free one"},
    {"languages", 0, kServe, listOf(kText), "", "Offer only these languages of a multilingual model. A language model needs this flag or a pair in -m"},
    {"api-key", 0, kServe, kRepeatedText, "", "A key that requests must have; may be repeated"},
    {"api-key-file", 0, kServe, kPath, "", "A file with an API key on each line. Unlike --api-key, it hides the keys from the process list"},
    {"allow-anonymous", 0, kServe, kSwitch, "false", "Serve other machines without an API key"},
    {"public-url", 0, kServe, kText, "", "The server's address behind a proxy, such as https://example.org/mt"},
    {"allow-origin", 0, kServe, kRepeatedText, "", "A site whose pages may call the server, such as https://example.org, or *; may be repeated"},
  });
  table.add(Section::serverLimits, Role::setting, {
    {"max-text-size", 0, kServe, number(0.001, 256), "2", "Megabytes of a request or a message with text"},
    {"max-file-size", 0, kServe, number(0.001, 256), "32", "Megabytes of a request with a file"},
    {"max-document-size", 0, kServe, number(0.001, 256), "10", "Megabytes of a file's text and markup, once it is unpacked"},
    {"max-texts", 0, kServe, kBatch, "10000", "The most texts in a request's list, and the most terms in its glossary"},
    {"max-lines", 0, kServe, kBatch, "100000", "Lines of a request, or segments of its documents"},
    {"max-requests", 0, kServe, integer(1, 10000), "1024", "Requests that wait or run"},
    {"max-queue-size", 0, kServe, number(0.001, 1e6), "256", "Megabytes of all requests that arrive, wait or run"},
    {"max-connections", 0, kServe, integer(1, 1000000), "4096", "Open connections"},
    {"idle-timeout", 0, kServe, number(0.01, 86400), "60", "Seconds that a client may be silent, or ten times as many on a WebSocket"},
    {"max-downloads-size", 0, kServe, number(0.001, 1e6), "256", "Megabytes of translated files that are kept"},
    {"download-timeout", 0, kServe, number(0.01, 1e7), "1800", "Seconds for which a translated file is kept"},
  });
}

void addEvaluation(Table& table) {
  table.add(Section::compared, Role::setting, {
    {"references", 'r', kEvaluate, kPaths, "", "The reference translation, or several"},
    {"input", 'i', kEvaluate, kPaths, "stdin", "The translations to score, a file for each system; the first is the baseline"},
    {"models", 'm', kEvaluate, kPaths, "", "Models whose translations of --source are scored, each as a system of its own"},
    {"source", 's', kEvaluate, kPath, "stdin", "The text that the models translate"},
  });
  table.add(Section::scores, Role::setting, {
    {"tokenize", 0, kEvaluate, oneOf("auto 13a intl zh char none"), "auto", "BLEU's tokenizer, by default the one that suits the reference's script"},
    {"lowercase", 0, kEvaluate, kSwitch, "false", "Ignore case"},
    {"chrf-word-order", 0, kEvaluate, integer(0, 4), "0", "chrF also counts runs of up to this many words; 2 gives chrF++"},
    {"resamples", 0, kEvaluate, integer(0, 1e6), "1000", "Draws of the paired bootstrap that compares several systems; 0 is off"},
    {"output-format", 0, kEvaluate, oneOf("text json"), "text", "The form of the results"},
  });
}

void addTraining(Table& table) {
  table.add(Section::training, Role::setting, {
    {"after", 'a', kTrain, kText, "0e", "Stop at the first of these limits, such as 8e,100ku,1Gt (epochs, updates, target words)"},
    {"after-epochs", 'e', kTrain, kCount, "0", "Stop after this many epochs"},
    {"after-batches", 0, kTrain, kCount, "0", "Stop after this many updates"},
    {"disp-freq", 0, kTrain, kPeriod, "1000u", "Log the cost this often; unless this is given, also at updates 1, 2, 5, 10, 20 and so on"},
    {"disp-first", 0, kTrain, kCount, "0", "Also log each of the first N updates"},
    {"disp-label-counts", 0, kTrain, kSwitch, "true", "Log ce-sum per word, with the counts"},
    {"cost-type", 0, kTrain, kMetric, "ce-sum", "How the log shows the cost"},
    {"save-freq", 0, kTrain, kPeriod, "10000u", "Write a checkpoint this often"},
    {"overwrite", 0, kTrain, kSwitch, "false", "Keep no model.iterN.npz copies"},
    {"label-smoothing", 0, kTrain, number(0, 1), "0", "The share of the target that is spread over all words"},
    {"guided-alignment-weight", 0, kTrain, number(0), "0.1", "The factor of the alignment's cost"},
    {"guided-alignment-cost", 0, kTrain, oneOf("ce"), "ce", ""},
    {"multi-loss-type", 0, kTrain, oneOf("sum scaled mean"), "sum", "How the alignment's cost is added to the words' cost"},
    {"data-weighting-type", 0, kTrain, oneOf("sentence word"), "sentence", "What each number of --data-weighting weighs"},
    {"embedding-fix-src", 0, kTrain, kSwitch, "false", "Leave the source's embeddings as they are"},
    {"embedding-fix-trg", 0, kTrain, kSwitch, "false", "Leave the target's embeddings as they are"},
    {"transformer-dropout", 0, kTrain, kDropout, "0", "Dropout between layers, at each 'd' of the pre- and postprocess options"},
    {"transformer-dropout-attention", 0, kTrain, kDropout, "0", "Dropout of attention weights"},
    {"transformer-dropout-ffn", 0, kTrain, kDropout, "0", "Dropout inside feed-forward layers"},
    {"dropout-rnn", 0, kTrain, kDropout, "0", "Dropout of a recurrent cell's input and state"},
    {"dropout-src", 0, kTrain, kDropout, "0", "Dropout of whole source words"},
    {"dropout-trg", 0, kTrain, kDropout, "0", "Dropout of whole target words"},
    {"transformer-depth-scaling", 0, kTrain, kSwitch, "false", "Layer l starts with weights divided by the root of l"},
  });
  table.add(Section::quantization, Role::setting, {
    {"quantize-bits", 0, kTrain, integer(0, 32), "0", "Train, validate and save with each weight matrix rounded to this many bits; 0 is off"},
    {"quantize-optimization-steps", 0, kTrain, integer(0, 1000), "0", "Refit each matrix's scale this often, starting from its largest weight"},
    {"quantize-log-based", 0, kTrain, kSwitch, "false", "Round to the scale times powers of two, and not to even steps"},
    {"quantize-biases", 0, kTrain, kSwitch, "false", "Round the biases and the norms' parameters too"},
  });
  table.add(Section::adapters, Role::setting, {
    {"lora-rank", 0, kTrain, integer(0, 4096), "0", "Leave --pretrained-model as it is, and train a LoRA adapter of this rank; 0 is off"},
    {"lora-alpha", 0, kTrain, number(0), "0", "The adapter's output is scaled by this value divided by the rank; 0 means twice the rank"},
    {"lora-dropout", 0, kTrain, kDropout, "0", "Dropout of the adapter's input"},
    {"lora-targets", 0, kTrain, listOf(kText), "", "The linear maps to adapt, such as q_proj v_proj; by default all in the layers"},
  });
  table.add(Section::training, Role::action, {
    {"no-reload", 0, kTrain, kSwitch, "false", "Start afresh even if the model exists"},
    {"no-optimizer-reload", 0, kTrain, kSwitch, "false", "Resume without the optimizer's file"},
    {"no-restore-corpus", 0, kTrain, kSwitch, "false", "Resume at the start of the epoch"},
    {"valid-reset-stalled", 0, kTrain, kSwitch, "false", "Resume with no stalled validations counted"},
  });
  table.add(Section::optimizer, Role::setting, {
    {"optimizer", 'o', kTrain, oneOf("adam adagrad sgd"), "adam", "The optimizer"},
    {"optimizer-params", 0, kTrain, listOf(number(0)), "", "Adam: beta1 beta2 epsilon weight-decay (0.9 0.999 1e-8 0). Adagrad: epsilon (1e-8)"},
    {"clip-norm", 0, kTrain, number(0), "1", "Scale the gradient down to this norm; 0 is off"},
    {"normalize-gradient", 0, kTrain, kSwitch, "false", "Divide the gradient by the batch's target words"},
    {"exponential-smoothing", 0, kTrain, number(0, 1), "0", "Validate and save a running average, in which an update has this share", "0.0001"},
    {"learn-rate", 'l', kTrain, number(0), "0.0001", "The learning rate; in fine-tuning, by default one that suits the size of the weights"},
    {"lr-report", 0, kTrain, kSwitch, "false", "Log the learning rate"},
    {"lr-warmup", 0, kTrain, kPeriod, "0", "Raise the learning rate linearly over this period"},
    {"lr-warmup-start-rate", 0, kTrain, number(0), "0", "The rate that the warm-up starts from"},
    {"lr-decay-inv-sqrt", 0, kTrain, listOf(kPeriod), "0", "N [START]: lower the rate as the root of N / progress, from START (N) on"},
    {"lr-decay", 0, kTrain, number(0), "0", "Multiply the learning rate by this at each decay; 0 is off"},
    {"lr-decay-strategy", 0, kTrain, oneOf("epoch batches stalled epoch+batches epoch+stalled"), "epoch+stalled", "When to decay. With --lr-decay-start A B, epoch+stalled does so at the start of every epoch once epoch A is reached or B validations in a row have stalled, and epoch+batches likewise with B updates; stalled does so after each A stalls"},
    {"lr-decay-start", 0, kTrain, listOf(kCount), "10 1", "When the decay starts, with a number for each part of --lr-decay-strategy"},
    {"lr-decay-freq", 0, kTrain, kCount, "50000", "Updates between decays, for the strategy 'batches'"},
    {"lr-decay-reset-optimizer", 0, kTrain, kSwitch, "false", "Forget past gradients at each decay"},
    {"lr-decay-repeat-warmup", 0, kTrain, kSwitch, "false", "Warm up again after each decay"},
  });
  table.add(Section::validation, Role::setting, {
    {"valid-share", 0, kTrain, number(0, 0.5), "0", "Without --valid-sets, hold out this share of the corpus, up to 500 pairs; 0.1 in fine-tuning"},
    {"valid-freq", 0, kTrain, kText, "10000u", "Validate this often, and at the end; 1e,500u in fine-tuning, which is after each epoch and every 500 updates"},
    {"valid-metrics", 0, kTrain, listOf(oneOf("cross-entropy ce-mean ce-mean-words ce-sum perplexity bleu bleu-detok bleu-segmented chrf translation valid-script")), "cross-entropy", "The metrics that validation reports"},
    {"valid-mini-batch", 0, kTrain, kBatch, "32", "Sentences in a validation batch"},
    {"valid-max-length", 0, kTrain, kLength, "1000", "Validation lines are cropped to this many tokens"},
    {"early-stopping", 0, kTrain, kCount, "10", "Stop after this many validations without a new best; 0 is off"},
    {"early-stopping-on", 0, kTrain, oneOf("first all any"), "first", "Which metrics must have stalled"},
    {"keep-best", 0, kTrain, kSwitch, "false", "Save the best model by each metric"},
    {"save-best-only", 0, kTrain, kSwitch, "false", "Validate before training too, and replace --model only by one that is better by the first metric; on in fine-tuning"},
    {"valid-translation-output", 0, kTrain, kOutput, "", "Write the translations here; {U}, {E}, {B} and {T} become updates, epoch, batch and target words"},
    {"valid-script-path", 0, kTrain, kScript, "", "For the metric 'translation': a program or shell command that gets the file of translations as its last argument, and prints a score; higher is better"},
    {"valid-script-args", 0, kTrain, listOf(kScript), "", "The first arguments of --valid-script-path"},
    {"valid-log", 0, kTrain, kLog, "", "Also append the validation lines to this file"},
  });
}

void addInference(Table& table) {
  table.add(Section::search, Role::carried, {
    {"source-lang", 0, kSearch | kScore, kText, "", "The language to translate from: a code such as en, or the model's own name for it"},
    {"target-lang", 0, kSearch | kScore, kText, "", "The language to translate into, such as de, pt-BR or deu_Latn"},
    {"source-prefix", 0, kSearch | kScore, kText, "", "Text to put before each sentence: a task, or a tag such as >>deu<<"},
    {"prompt", 0, kSearch | kScore, kText, "", "What a language model is asked, with {text}, {source_lang} and {target_lang} in it"},
    {"chat", 0, kSearch | kScore, kSwitch, "true", "Put --prompt in the model's chat template, if the model has one"},
    {"beam-size", 'b', kSearch, integer(1, 1000), "12", "Hypotheses kept for each sentence; 1 is fastest. Most published models bring a smaller default"},
    {"normalize", 'n', kSearch, number(-10, 10), "0", "Rank hypotheses by their score divided by their length to this power", "1"},
    {"word-penalty", 0, kSearch, number(-1e6, 1e6), "0", "Subtracted from the ranking score for each word"},
    {"max-length-factor", 0, kSearch, number(0, 100), "3", "An output is at most this many times as long as its source; unless this flag is given, the limit grows for an output that needs more"},
    {"min-output-length", 0, kSearch, integer(0, 1000001), "0", "The fewest tokens of an output, </s> included"},
    {"max-output-length", 0, kSearch, integer(0, 1000001), "0", "The most tokens of an output, whatever the source's length; 0 is off"},
    {"allow-unk", 0, kSearch, kSwitch, "false", "Allow <unk> in the output"},
    {"repetition-penalty", 0, kSearch, number(0.01, 100), "1", "Penalize the words that an output already has by this factor"},
    {"no-repeat-ngram-size", 0, kSearch, integer(0, 1000), "0", "No run of this many tokens occurs twice; 0 is off"},
    {"split-sentences", 0, kSearch, kSwitch, "true", "Translate a line sentence by sentence"},
    {"max-length-break", 0, kSearch, integer(8, 1000000), "256", "A sentence of this many tokens is translated in parts"},
  });
  table.add(Section::search, Role::setting, {
    {"ssplit-mode", 0, kTranslate, oneOf("sentence paragraph wrapped_text"), "", "Bergamot's form of --split-sentences: a line is a sentence, a paragraph, or part of a paragraph that ends at a blank line"},
    {"allow-special", 0, kTranslate, kSwitch, "false", "Allow SentencePiece's control bytes in the output"},
    {"skip-cost", 0, kTranslate, kSwitch, "false", "Skip the softmax, which a beam of 1 does not need"},
    {"weights", 0, kTranslate, listOf(number(1e-30)), "", "The weight of each model of an ensemble, 1 by default"},
    {"shortlist", 's', kTranslate | kConvert | kInspect, kPaths, "", "FILE [FIRST BEST THRESHOLD], FILE.bin or none: consider only the likely words of each sentence"},
    {"shortlist", 0, kEvaluate, kPaths, "", "A shortlist for the models as in translate, or none"},
    {"output-sampling", 0, kTranslate, listOf(kText), "", "Sample the output's words, preferably with -b 1: full [T], topk [K T], nucleus [P T] or epsilon [P T]", "full"},
    {"force-decode", 0, kTranslate, kSwitch, "false", "Each output starts with its line of a second input"},
  });
  table.add(Section::text, Role::setting, {
    {"format", 0, kTranslate, oneOf("text raw html xml markdown srt vtt po xliff docx tsv"), "", "The kind of input, by default chosen by the file's suffix. With raw, each line goes to the model as it is"},
    {"format", 0, kServe | kEvaluate, oneOf("text raw"), "", "With raw, each line goes to the model as it is"},
    {"columns", 0, kTranslate, listOf(kText), "", "With --tsv, translate only these columns: numbers from 1, or headings in the first row"},
    {"glossary", 0, kTranslate, kPath, "", "A TSV or CSV file of terms and their translations; a term without one is kept"},
    {"protect", 0, kTranslate, kRepeatedText, "", "Also carry over unchanged what this regular expression matches; may be repeated"},
  });
  table.add(Section::output, Role::setting, {
    {"output-format", 0, kTranslate, oneOf("text jsonl"), "text", "With jsonl, print each line's text, score, warnings and aligned spans as a JSON object"},
    {"n-best", 0, kTranslate, kSwitch, "false", "Print every hypothesis, with its line number and scores"},
    {"no-spm-decode", 0, kTranslate, kSwitch, "false", "Print SentencePiece's pieces instead of text"},
    {"word-scores", 0, kInference, kSwitch, "false", "Append each word's log-probability"},
    {"alignment", 0, kInference, kText, "", "Append the alignment: hard, soft, or the points above a threshold", "hard"},
    {"n-best", 0, kScore, kSwitch, "false", "The second file is an n-best list, which gets one more feature"},
    {"n-best-feature", 0, kScore, kText, "Score", "The name of the feature that --n-best adds"},
    {"normalize", 'n', kScore, kSwitch, "false", "Divide each score by the target's length"},
    {"summary", 0, kScore, kMetric, "", "Print only the cost of the whole text", "cross-entropy"},
  });
}

void addGeneration(Table& table) {
  table.add(Section::prompt, Role::setting, {
    {"prompt", 'p', kGenerate, kText, "", "The prompt, in place of the input"},
    {"chat", 0, kGenerate, kSwitch, "false", "Answer a prompt as a user's message, by the model's chat template"},
    {"system", 0, kGenerate, kText, "", "The system message that starts a chat"},
    {"thinking", 0, kGenerate, oneOf("auto true false"), "auto", "Whether a model that can think does so before it answers in a chat"},
  });
  table.add(Section::generation, Role::setting, {
    {"max-new-tokens", 0, kGenerate, kLength, "", "The most tokens of an answer; 4096 unless the model says"},
    {"min-new-tokens", 0, kGenerate, integer(0, 1000000), "", "The fewest tokens of an answer"},
    {"do-sample", 0, kGenerate, kSwitch, "false", "Sample each token in place of taking the best. --temperature, --top-k, --top-p and --min-p imply this flag"},
    {"temperature", 0, kGenerate, number(0, 1000), "", "Divide the logits by this before sampling; 0 takes the best token"},
    {"top-k", 0, kGenerate, integer(0, 1e9), "", "Sample among this many best tokens; 0 is off"},
    {"top-p", 0, kGenerate, number(0, 1), "", "Sample among the best tokens whose probabilities add up to this"},
    {"min-p", 0, kGenerate, number(0, 1), "", "Sample no token with less than this share of the best one's probability"},
    {"repetition-penalty", 0, kGenerate, number(0.01, 100), "", "Penalize the tokens that the prompt or the answer already has by this factor"},
    {"no-repeat-ngram-size", 0, kGenerate, integer(0, 1000), "", "No run of this many tokens occurs twice; 0 is off"},
  });
}

void addArchitecture(Table& table) {
  table.add(Section::architecture, Role::action, {
    {"ignore-model-config", 0, kAll, kSwitch, "false", "Take the architecture from the flags, and not from the model file"},
  });
  table.add(Section::architecture, Role::architecture, {
    {"type", 0, kAll, oneOf("transformer s2s lm-transformer"), "transformer", "The kind of model"},
    {"dim-vocabs", 0, kAll, listOf(integer(0, 1 << 22)), "0 0", "Rows of the source and target embeddings; 0 is the vocabulary's size"},
    {"dim-emb", 0, kAll, kWidth, "512", "The model's width"},
    {"enc-depth", 0, kAll, kDepth, "1", "Encoder layers"},
    {"dec-depth", 0, kAll, kDepth, "1", "Decoder layers"},
    {"tied-embeddings", 0, kAll, kSwitch, "false", "The output layer uses the target embeddings"},
    {"tied-embeddings-src", 0, kAll, kSwitch, "false", "Source and target share their embeddings"},
    {"tied-embeddings-all", 0, kAll, kSwitch, "false", "Source, target and output layer share their embeddings"},
    {"output-omit-bias", 0, kAll, kSwitch, "false", "The output layer has no bias"},
    {"right-left", 0, kAll, kSwitch, "false", "Read and write from right to left"},
    {"transformer-heads", 0, kAll, kWidth, "8", "Attention heads"},
    {"transformer-no-projection", 0, kAll, kSwitch, "false", "No linear map after attention"},
    {"transformer-dim-ffn", 0, kAll, kWidth, "2048", "The width inside feed-forward layers"},
    {"transformer-ffn-depth", 0, kAll, integer(1, 100), "2", "Linear maps in a feed-forward layer"},
    {"transformer-decoder-dim-ffn", 0, kAll, integer(0, 1 << 20), "0", "The decoder's feed-forward width; 0 takes the encoder's"},
    {"transformer-decoder-ffn-depth", 0, kAll, integer(0, 100), "0", "Linear maps in the decoder's feed-forward layers; 0 takes the encoder's number"},
    {"transformer-ffn-activation", 0, kAll, kActivation, "swish", "The activation of feed-forward layers"},
    {"transformer-preprocess", 0, kAll, kText, "", "Steps before each sublayer: d dropout, n layer norm, r RMS norm"},
    {"transformer-postprocess", 0, kAll, kText, "dan", "Steps after each sublayer: d, n, r as before it, a add the input, h highway"},
    {"transformer-postprocess-emb", 0, kAll, kText, "d", "Steps after the embeddings: d, n, r"},
    {"transformer-postprocess-top", 0, kAll, kText, "", "Steps after the last layer: d, n, r, a, h"},
    {"transformer-tied-layers", 0, kAll, listOf(kDepth), "", "For each decoder layer, the layer whose parameters it uses"},
    {"transformer-disable-position-embeddings", 0, kAll, kSwitch, "false", "Add no positions to the embeddings"},
    {"transformer-decoder-autoreg", 0, kAll, oneOf("self-attention average-attention rnn"), "self-attention", "How the decoder sees its earlier words"},
    {"transformer-dim-aan", 0, kAll, kWidth, "2048", "The width inside average attention"},
    {"transformer-aan-depth", 0, kAll, integer(1, 100), "2", "Linear maps in average attention"},
    {"transformer-aan-activation", 0, kAll, kActivation, "swish", "The activation in average attention"},
    {"transformer-aan-nogate", 0, kAll, kSwitch, "false", "No gate in average attention"},
    {"transformer-rnn-projection", 0, kAll, kSwitch, "false", "A linear map after the decoder's recurrent cell"},
    {"transformer-guided-alignment-layer", 0, kAll, kText, "last", "The decoder layer whose first head gives alignments"},
    {"dec-cell", 0, kAll, kCell, "gru", "The decoder's recurrent cell"},
    {"layer-normalization", 0, kAll, kSwitch, "false", "Normalize inside recurrent cells, and in s2s"},
    {"dim-rnn", 0, kAll, kWidth, "1024", "s2s: the width of a state"},
    {"enc-type", 0, kAll, oneOf("bidirectional alternating bi-unidirectional"), "bidirectional", "s2s: the encoder's directions"},
    {"enc-cell", 0, kAll, kCell, "gru", "s2s: the encoder's cell"},
    {"enc-cell-depth", 0, kAll, integer(1, 100), "1", "s2s: cells in an encoder layer"},
    {"dec-cell-base-depth", 0, kAll, integer(2, 100), "2", "s2s: cells in the decoder's first layer"},
    {"dec-cell-high-depth", 0, kAll, integer(1, 100), "1", "s2s: cells in the decoder's other layers"},
    {"skip", 0, kAll, kSwitch, "false", "s2s: layers add their input"},
    // It changes nothing, but other readers of a model expect it.
    {"transformer-train-position-embeddings", 0, kAll, kSwitch, "false"},
  });
}
// clang-format on

/// The server takes the flags of `translate`, but for those that concern files of text or that it
/// has in a form of its own. It logs no translation.
void shareWithServer(Flag& flag) {
  constexpr std::string_view kOthers[] = {"models", "input",   "output",
                                          "format", "columns", "quiet-translation"};
  if ((flag.commands & kTranslate) != 0 && std::ranges::count(kOthers, flag.name) == 0)
    flag.commands |= kServe;
}

/// `evaluate` takes the flags that say how a model runs and searches, and hands them on.
void shareWithEvaluate(Flag& flag) {
  constexpr std::string_view kShared =
      "adapter vocabs output config relative-paths dump-config help version cpu-threads devices "
      "precision gemm-type seed log log-level quiet mini-batch glossary protect";
  if ((flag.commands & kTranslate) != 0 &&
      (flag.role == Role::carried || std::ranges::count(splitAt(kShared, ' '), flag.name) > 0))
    flag.commands |= kEvaluate;
}

/// Distillation takes the flags of `train`, but for those that it has in a form of its own, and
/// those that concern a given corpus or a given model.
void shareWithDistillation(std::vector<Flag>& flags) {
  std::vector<std::string_view> others = splitAt(
      "tsv tsv-fields valid-share guided-alignment data-weighting data-weighting-type "
      "no-spm-encode "
      "pretrained-model chat-template task best-deep",
      ' ');
  for (Flag& flag : flags) {
    if (flag.commands == kDistil) others.push_back(flag.name);
    if ((flag.commands & kTrain) != 0 && flag.section != Section::adapters &&
        std::ranges::count(others, flag.name) == 0)
      flag.commands |= kDistil;
  }
}

}  // namespace

const std::vector<Flag>& allFlags() {
  static const std::vector<Flag> flags = [] {
    Table table;
    addServing(table);
    addEvaluation(table);
    addDistillation(table);
    addFiles(table);
    addTraining(table);
    addInference(table);
    addGeneration(table);
    addBatches(table);
    addArchitecture(table);
    for (const std::string_view name : splitAt(kPrecisionSwitches, ' '))
      table.add(Section::general, Role::action, {{name, 0, kPacking, kSwitch, "false"}});
    for (const Flag& flag : foreignFlags()) table.flags.push_back(flag);
    std::ranges::for_each(table.flags, shareWithServer);
    std::ranges::for_each(table.flags, shareWithEvaluate);
    shareWithDistillation(table.flags);
    return table.flags;
  }();
  return flags;
}

}  // namespace weft::nmt
