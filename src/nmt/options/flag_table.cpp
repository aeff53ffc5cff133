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
  void add(std::string_view section, Role role, std::initializer_list<Flag> rows) {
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
  table.add("Teacher and student", Role::setting, {
    {"teacher", 0, kDistil, kPaths, "", "The model that translates the text: a file, a folder or an archive. Several form an ensemble"},
    {"teacher-vocabs", 0, kDistil, kPaths, "", "Its vocabularies, unless they lie beside it"},
    {"teacher-gemm-type", 0, kDistil, oneOf("float32 int4 int8 int16 float16 bfloat16 tf32"), "int8", "The arithmetic of its matrix products"},
    {"teacher-config", 0, kDistil, kPath, "", "A YAML file with any other options of translate for it, such as a glossary"},
    {"train-sets", 't', kDistil, kPaths, "", "The text, in the source language: lines, a document, or a translation memory"},
    {"columns", 0, kDistil, listOf(kText), "", "Of a table, the source and the target column, unless its header names the languages"},
    {"valid-sets", 0, kDistil, kPaths, "", "Source and target text to validate on; otherwise some of the teacher's translations are held out"},
    {"recombine", 0, kDistil, integer(0, 100), "3", "Make up to this many new sentences for each of a small text, from its own parts, until it has 300,000"},
    {"model", 'm', kDistil, kOutput, "student.npz", "Where the student is saved, and resumed from"},
    {"shape", 0, kDistil, oneOf("tiny base-memory base"), "tiny", "The student's architecture, which is one of Firefox's"},
    {"vocabs", 'v', kDistil, kPaths, "", "The student's source and target vocabulary; otherwise one is learnt"},
    {"precision", 0, kDistil, listOf(oneOf("float32 float16 bfloat16")), "", "The arithmetic of training, which is bfloat16 by default if the CPU has that"},
  });
  table.add("Teacher and student", Role::action, {
    {"no-reload", 0, kDistil, kSwitch, "false", "Replace the student if it exists; the teacher's translations are kept"},
  });
}

void addFiles(Table& table) {
  table.add("Files", Role::setting, {
    {"model", 'm', kTrain, kOutput, "model.npz", "Where the model is saved, and resumed from"},
    {"model", 'm', kScore, kPath, "model.npz", "The model: an .npz, a .bin, a folder or an archive"},
    {"models", 'm', kTranslate | kInspect, kPaths, "", "The model: an .npz, a .bin, a folder or an archive. Several form an ensemble"},
    {"models", 'm', kServe, kPaths, "", "A model, after its languages unless it knows them: en-de=MODEL. Repeat the flag for each model"},
    {"models", 'm', kGenerate, kPaths, "", "The language model: a Hugging Face folder, or what convert or train has made of one"},
    {"adapter", 0, kAll & ~kTrain, kPath, "", "A folder with a LoRA adapter, which is added to the model's weights"},
    {"chat-template", 0, kRunning, kPath, "", "A file with a Jinja template, in place of a language model's own"},
    {"from", 'f', kConvert, kPath, "model.npz", "The model: an .npz, a .bin, a folder or an archive"},
    {"to", 't', kConvert, kOutput, "model.bin", "An .npz, a .bin, or any other name for a new folder"},
    {"format", 0, kConvert, oneOf("auto firefox"), "auto", "A folder is for Hugging Face's Transformers, unless this says otherwise"},
    {"calibrate", 0, kConvert, kPaths, "", "For firefox: source and target text, or translation memories, from which the activations' scales and the shortlist are learnt"},
    {"valid-sets", 0, kConvert, kPaths, "", "For firefox: source and target text to measure the loss on, in place of a part of that text"},
    {"vocabs", 'V', kConvert, kPaths, "", "Source and target vocabulary, unless they lie beside the model"},
    {"dump-shortlist", 'd', kConvert, kOutput, "", "Instead, write --shortlist to this file in the binary format"},
    {"vocabs", 'v', kTrain, kPaths, "", "Source and target vocabulary (.spm, .yml, .json, tokenizer.json or plain); missing ones are created"},
    {"vocabs", 'v', kPacking, kPaths, "", "Source and target vocabulary (.spm, .yml, .json, tokenizer.json or plain), unless they lie beside the model"},
    {"train-sets", 't', kTrain, kPaths, "", "Source and target text, one sentence a line; or translation memories: TMX, XLIFF, PO, CSV or TSV"},
    {"train-sets", 't', kScore, kPaths, "", "Source and target text, one sentence a line"},
    {"valid-sets", 0, kTrain, kPaths, "", "Source and target text to validate on, or translation memories"},
    {"columns", 0, kTrain | kConvert, listOf(kText), "", "A table's source and target column, unless its header names the languages: numbers from 1, or headings"},
    {"tsv", 0, kOnCorpus, kSwitch, "false", "A text is one file of tab-separated fields, by default stdin; -t stdin implies it"},
    {"tsv-fields", 0, kOnCorpus, kCount, "0", ""},
    {"guided-alignment", 0, kTrain, kPath, "none", "Train attention towards this file's alignments; with --tsv a field's number, from 0"},
    {"data-weighting", 0, kTrain, kPath, "", "Weigh the cost by this file's numbers; with --tsv a field's number, from 0"},
    {"tempdir", 'T', kTrain, kText, "", "Where a large corpus is shuffled; otherwise $TMPDIR or /tmp"},
    {"pretrained-model", 0, kTrain, kPath, "", "Fine-tune this model, with defaults that suit it: an .npz, a .bin, a folder or an archive. With --type, take only its parameters of the same names"},
    {"input", 'i', kTranslate | kVocab, kPaths, "stdin", "The text; with --force-decode also the prefixes"},
    {"input", 'i', kGenerate, kPath, "stdin", "The prompt. On a terminal, each line is one"},
    {"output", 'o', kPacking | kVocab, kOutput, "stdout", "Where the results go"},
    {"max-size", 'm', kVocab, kCount, "0", "The most tokens, </s> and <unk> included; 0 keeps all"},
  });
  table.add("General", Role::action, {
    {"config", 'c', kAll, kPaths, "", "YAML files of options; flags and later files win"},
    {"relative-paths", 0, kAll, kSwitch, "false", "In a config file: its paths start from its own folder"},
    {"task", 0, kTrain, listOf(oneOf("transformer-base transformer-big transformer-base-prenorm transformer-big-prenorm")), "", "A preset of architecture and training, which other options outrank"},
    {"best-deep", 0, kTrain, kSwitch, "false", "The preset of a deep s2s model"},
    {"dump-config", 0, kAll, oneOf("false full minimal expand"), "false", "Print the options as YAML and exit", "full"},
    {"help", 'h', kAll | kVocab, kSwitch, "false", "Print this text and exit"},
    {"version", 0, kAll | kVocab, kSwitch, "false", "Print the version and exit"},
  });
  table.add("General", Role::setting, {
    {"cpu-threads", 0, kAll, integer(0, 1024), "0", "Threads in all; 0 uses every core that is allowed"},
    {"devices", 'd', kRunning, listOf(kText), "", "Run on the GPUs of these numbers, or on all, unless --cpu-threads is above 0"},
    {"precision", 0, kTrain, listOf(oneOf("float32 float16 bfloat16")), "float32", "The type of the operands of matrix products. bfloat16 also keeps the largest activations in 16 bits. A CPU trains float16 in float32"},
    {"precision", 0, kAll & ~kTrain, listOf(oneOf("float32 float16 bfloat16 int16 int8")), "float32", "The type of the operands of matrix products; sums stay float32"},
    {"fp16", 0, kAll, kSwitch, "false", "The same as --precision float16"},
    {"cost-scaling", 0, kTrain, listOf(number(1e-30)), "256 2000 2 0.00390625", "For float16: the loss's factor, the updates until it grows, by how much it changes, and its least"},
    {"gemm-type", 'g', kTrain, oneOf("float32 auto bfloat16 float16 tf32"), "float32", "The arithmetic of matrix products"},
    {"gemm-type", 'g', kPacking, oneOf("float32 auto int4 int8 int16 float16 bfloat16 tf32 packed8 packed8avx2 packed8avx512 packed16 intgemm8 intgemm16"), "float32", "The arithmetic of matrix products; a quantized model has its own by default"},
    {"gemm-type", 'g', kConvert, oneOf("float32 float16 int16 int8 int4 intgemm16 intgemm8"), "float32", "How the weights are stored: int4 is the smallest, and Marian reads intgemm in a .bin"},
    {"gemm-precision", 0, kPacking, {}, "", ""},
    {"quantize-range", 0, kPacking, number(0), "0", "If not 0, integer weights are clipped at this many standard deviations"},
    {"seed", 0, kAll, kCount, "0", "Seeds every random choice; 0 takes the clock"},
    {"log", 0, kAll, kLog, "", "Also append the log to this file"},
    {"log-level", 0, kAll, oneOf("trace debug info warn err critical off"), "info", "The least that is logged"},
    {"quiet", 0, kAll, kSwitch, "false", "Log nothing to stderr"},
    {"quiet-translation", 0, kAll, kSwitch, "true", "With false, each translation is logged too"},
  });
}

void addBatches(Table& table) {
  table.add("Batches", Role::setting, {
    {"mini-batch", 0, kTrain | kScore, kBatch, "64", "Sentences in a batch"},
    {"mini-batch", 0, kTranslate, kBatch, "64", "Sentences that a thread has in hand; unless this is given, fewer for a wide beam"},
    {"mini-batch", 0, kGenerate, kBatch, "64", "Prompts that a thread has in hand"},
    {"mini-batch-words", 0, kOnCorpus, kCount, "0", "Source words in a batch, instead"},
    {"mini-batch-fit", 0, kTrain, kSwitch, "false", "Instead, the largest batches that fit the workspace"},
    {"workspace", 'w', kTrain, integer(1, 1e9), "2048", "Megabytes for that, besides the parameters and the optimizer's memory. Without it, adapters and language models take larger batches in parts"},
    {"optimizer-delay", 0, kTrain, number(0.001, 10000), "1", "Take a batch in this many parts; fitted batches grow by as much"},
    {"gradient-checkpointing", 0, kTrain, kSwitch, "false", "Compute each layer twice, to save memory"},
    {"maxi-batch", 0, kOnCorpus, integer(0, 1e9), "100", "Batches that are read ahead and sorted by length"},
    {"maxi-batch-sort", 0, kTrain | kScore, kSort, "trg", "The side to sort by"},
    {"maxi-batch-sort", 0, kTranslate, kSort, "src", ""},
    {"max-length", 0, kTrain, kLength, "512", "Pairs with a side of more tokens, </s> included, are left out; a resumed run keeps its own"},
    {"max-length", 0, kInference, kLength, "1000", "Raw lines and lines to score are cropped to this many tokens, with a warning"},
    {"max-length-crop", 0, kTrain, kSwitch, "false", "Crop those pairs instead"},
    {"max-length-crop", 0, kInference, kSwitch, "false", "Crop them without the warning"},
    {"shuffle", 0, kTrain, oneOf("data batches none"), "data", "What is shuffled in each epoch"},
    {"no-shuffle", 0, kTrain, kSwitch, "false", "The same as --shuffle none"},
    {"shuffle-memory", 0, kTrain, integer(1, 1e9), "256", "Megabytes of text, beyond which shuffling uses a temporary file"},
    {"shuffle-in-ram", 0, kTrain, kSwitch, "false", "Never use one"},
    {"data-threads", 0, kTrain, integer(1, 1024), "8", "The most threads that cut text into tokens"},
    {"sentencepiece-alphas", 0, kTrain, listOf(number(0, 100)), "", "For each side: sample the pieces, the more evenly the smaller this is; 0 is off"},
    {"all-caps-every", 0, kTrain, kCount, "0", "Train on one pair in so many in capitals; 0 is off"},
    {"english-title-case-every", 0, kTrain, kCount, "0", "Write the source of one pair in so many as an English headline; 0 is off"},
    {"no-spm-encode", 0, kAll, kSwitch, "false", "The input is already cut into SentencePiece's pieces"},
    {"sentencepiece-options", 0, kTrain, kText, "", "Further flags for SentencePiece when it creates a .spm"},
    {"sentencepiece-max-lines", 0, kTrain, kCount, "2000000", "The lines that it samples; 0 takes all"},
  });
}

void addServing(Table& table) {
  table.add("Server", Role::setting, {
    {"host", 0, kServe, kText, "127.0.0.1", "The address to listen on. Any but the loopback address needs an API key"},
    {"port", 'p', kServe, integer(0, 65535), "5000", "The port; 0 takes a free one"},
    {"languages", 0, kServe, listOf(kText), "", "Of a model with many languages, offer only these. A language model needs them, or a pair"},
    {"api-key", 0, kServe, kRepeatedText, "", "A key that requests must have; may be repeated"},
    {"api-key-file", 0, kServe, kPath, "", "A file with such a key in each line, which other users cannot see as they can a flag"},
    {"allow-anonymous", 0, kServe, kSwitch, "false", "Serve other machines without an API key"},
    {"public-url", 0, kServe, kText, "", "Where a proxy makes the server appear, such as https://example.org/mt"},
    {"allow-origin", 0, kServe, kRepeatedText, "", "A site whose pages may call the server, such as https://example.org, or *; may be repeated"},
  });
  table.add("Limits of the server", Role::setting, {
    {"max-text-size", 0, kServe, number(0.001, 256), "2", "Megabytes of a request or a message with text"},
    {"max-file-size", 0, kServe, number(0.001, 256), "32", "Megabytes of a request with a file"},
    {"max-document-size", 0, kServe, number(0.001, 256), "10", "Megabytes of a file's text and markup, once it is unpacked"},
    {"max-texts", 0, kServe, kBatch, "10000", "Texts in a request's list, and terms in its glossary"},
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
  table.add("What is compared", Role::setting, {
    {"references", 'r', kEvaluate, kPaths, "", "The reference translation, or several"},
    {"input", 'i', kEvaluate, kPaths, "stdin", "The translations to score, a file for each system; the first is the baseline"},
    {"models", 'm', kEvaluate, kPaths, "", "Models to score, each by itself, after those files"},
    {"source", 's', kEvaluate, kPath, "stdin", "The text that the models translate"},
  });
  table.add("Scores", Role::setting, {
    {"tokenize", 0, kEvaluate, oneOf("auto 13a intl zh char none"), "auto", "BLEU's tokenizer, by default the one that suits the reference's script"},
    {"lowercase", 0, kEvaluate, kSwitch, "false", "Ignore case"},
    {"chrf-word-order", 0, kEvaluate, integer(0, 4), "0", "chrF also counts runs of up to this many words; 2 gives chrF++"},
    {"resamples", 0, kEvaluate, integer(0, 1e6), "1000", "Draws of the paired bootstrap that compares several systems; 0 is off"},
    {"output-format", 0, kEvaluate, oneOf("text json"), "text", "The form of the results"},
  });
}

void addTraining(Table& table) {
  table.add("Training", Role::setting, {
    {"after", 'a', kTrain, kText, "0e", "Stop at the first of these limits, such as 8e,100ku,1Gt (epochs, updates, target words)"},
    {"after-epochs", 'e', kTrain, kCount, "0", "Stop after this many epochs"},
    {"after-batches", 0, kTrain, kCount, "0", "Stop after this many updates"},
    {"disp-freq", 0, kTrain, kPeriod, "1000u", "Log the cost this often; unless this is given, also at updates 1, 2, 5, 10, 20 and so on"},
    {"disp-first", 0, kTrain, kCount, "0", "Also log each of the first so many updates"},
    {"disp-label-counts", 0, kTrain, kSwitch, "true", "Log ce-sum per word, with the counts"},
    {"cost-type", 0, kTrain, kMetric, "ce-sum", "How the log shows the cost"},
    {"save-freq", 0, kTrain, kPeriod, "10000u", "Write a checkpoint this often"},
    {"overwrite", 0, kTrain, kSwitch, "false", "Keep no model.iterN.npz copies"},
    {"label-smoothing", 0, kTrain, number(0, 1), "0", "The share of the target that is spread over all words"},
    {"guided-alignment-weight", 0, kTrain, number(0), "0.1", "The factor of the alignment's cost"},
    {"guided-alignment-cost", 0, kTrain, oneOf("ce"), "ce", ""},
    {"multi-loss-type", 0, kTrain, oneOf("sum scaled mean"), "sum", "How it is added to the words' cost"},
    {"data-weighting-type", 0, kTrain, oneOf("sentence word"), "sentence", "What a weight is for"},
    {"embedding-fix-src", 0, kTrain, kSwitch, "false", "Leave the source's embeddings as they are"},
    {"embedding-fix-trg", 0, kTrain, kSwitch, "false", "Leave the target's embeddings as they are"},
    {"transformer-dropout", 0, kTrain, kDropout, "0", "Dropout at each 'd' of the process strings"},
    {"transformer-dropout-attention", 0, kTrain, kDropout, "0", "Dropout of attention weights"},
    {"transformer-dropout-ffn", 0, kTrain, kDropout, "0", "Dropout inside feed-forward layers"},
    {"dropout-rnn", 0, kTrain, kDropout, "0", "Dropout of a recurrent cell's input and state"},
    {"dropout-src", 0, kTrain, kDropout, "0", "Dropout of whole source words"},
    {"dropout-trg", 0, kTrain, kDropout, "0", "Dropout of whole target words"},
    {"transformer-depth-scaling", 0, kTrain, kSwitch, "false", "Layer l starts with weights divided by the root of l"},
  });
  table.add("Quantization-aware training", Role::setting, {
    {"quantize-bits", 0, kTrain, integer(0, 32), "0", "Train, validate and save with each weight matrix rounded to this many bits; 0 is off"},
    {"quantize-optimization-steps", 0, kTrain, integer(0, 1000), "0", "Refit each matrix's scale this often, starting from its largest weight"},
    {"quantize-log-based", 0, kTrain, kSwitch, "false", "Round to the scale times powers of two, and not to even steps"},
    {"quantize-biases", 0, kTrain, kSwitch, "false", "Round the biases and the norms' parameters too"},
  });
  table.add("Adapters", Role::setting, {
    {"lora-rank", 0, kTrain, integer(0, 4096), "0", "Leave --pretrained-model as it is, and train a LoRA adapter of this rank; 0 is off"},
    {"lora-alpha", 0, kTrain, number(0), "0", "The adapter's share is multiplied by this over its rank; 0 means twice the rank"},
    {"lora-dropout", 0, kTrain, kDropout, "0", "Dropout of what the adapter reads"},
    {"lora-targets", 0, kTrain, listOf(kText), "", "The linear maps to adapt, such as q_proj v_proj; by default all in the layers"},
  });
  table.add("Training", Role::action, {
    {"no-reload", 0, kTrain, kSwitch, "false", "Start afresh even if the model exists"},
    {"no-optimizer-reload", 0, kTrain, kSwitch, "false", "Resume without the optimizer's file"},
    {"no-restore-corpus", 0, kTrain, kSwitch, "false", "Resume at the start of the epoch"},
    {"valid-reset-stalled", 0, kTrain, kSwitch, "false", "Resume with no stalled validations counted"},
  });
  table.add("Optimizer", Role::setting, {
    {"optimizer", 'o', kTrain, oneOf("adam adagrad sgd"), "adam", "The algorithm"},
    {"optimizer-params", 0, kTrain, listOf(number(0)), "", "Adam: beta1 beta2 epsilon weight-decay (0.9 0.999 1e-8 0). Adagrad: epsilon (1e-8)"},
    {"clip-norm", 0, kTrain, number(0), "1", "Scale the gradient down to this norm; 0 is off"},
    {"normalize-gradient", 0, kTrain, kSwitch, "false", "Divide the gradient by the batch's target words"},
    {"exponential-smoothing", 0, kTrain, number(0, 1), "0", "Validate and save a running average, in which an update has this share", "0.0001"},
    {"learn-rate", 'l', kTrain, number(0), "0.0001", "The learning rate; in fine-tuning, by default one that suits the size of the weights"},
    {"lr-report", 0, kTrain, kSwitch, "false", "Log the rate"},
    {"lr-warmup", 0, kTrain, kPeriod, "0", "Raise the rate linearly over this period"},
    {"lr-warmup-start-rate", 0, kTrain, number(0), "0", "The rate that the warm-up starts from"},
    {"lr-decay-inv-sqrt", 0, kTrain, listOf(kPeriod), "0", "N [START]: lower the rate as the root of N / progress, from START (N) on"},
    {"lr-decay", 0, kTrain, number(0), "0", "Multiply the rate by this at each decay; 0 is off"},
    {"lr-decay-strategy", 0, kTrain, oneOf("epoch batches stalled epoch+batches epoch+stalled"), "epoch+stalled", "When to decay. With --lr-decay-start A B, epoch+stalled does so at the start of every epoch once epoch A is reached or B validations in a row have stalled, and epoch+batches likewise with B updates; stalled does so after each A stalls"},
    {"lr-decay-start", 0, kTrain, listOf(kCount), "10 1", "From when on, one number per part of the strategy"},
    {"lr-decay-freq", 0, kTrain, kCount, "50000", "Updates between decays, for the strategy 'batches'"},
    {"lr-decay-reset-optimizer", 0, kTrain, kSwitch, "false", "Forget past gradients at each decay"},
    {"lr-decay-repeat-warmup", 0, kTrain, kSwitch, "false", "Warm up again after each decay"},
  });
  table.add("Validation", Role::setting, {
    {"valid-share", 0, kTrain, number(0, 0.5), "0", "Without --valid-sets, hold out this share of the corpus, up to 500 pairs; 0.1 in fine-tuning"},
    {"valid-freq", 0, kTrain, kText, "10000u", "Validate this often, and at the end; 1e,500u in fine-tuning, which is after each epoch and every 500 updates"},
    {"valid-metrics", 0, kTrain, listOf(oneOf("cross-entropy ce-mean ce-mean-words ce-sum perplexity bleu bleu-detok bleu-segmented chrf translation valid-script")), "cross-entropy", "What to report"},
    {"valid-mini-batch", 0, kTrain, kBatch, "32", "Sentences in a batch"},
    {"valid-max-length", 0, kTrain, kLength, "1000", "Lines of more tokens are cropped"},
    {"early-stopping", 0, kTrain, kCount, "10", "Stop after this many validations without a new best; 0 is off"},
    {"early-stopping-on", 0, kTrain, oneOf("first all any"), "first", "Which metrics must have stalled"},
    {"keep-best", 0, kTrain, kSwitch, "false", "Save the best model by each metric"},
    {"save-best-only", 0, kTrain, kSwitch, "false", "Validate before training too, and replace --model only by one that is better by the first metric; on in fine-tuning"},
    {"valid-translation-output", 0, kTrain, kOutput, "", "Write the translations here; {U}, {E}, {B} and {T} become updates, epoch, batch and target words"},
    {"valid-script-path", 0, kTrain, kScript, "", "For the metric 'translation': a program or a shell command, which gets their file last, and prints a number; higher is better"},
    {"valid-script-args", 0, kTrain, listOf(kScript), "", "Its first arguments"},
    {"valid-log", 0, kTrain, kLog, "", "Also append the validation lines to this file"},
  });
}

void addInference(Table& table) {
  table.add("Search", Role::carried, {
    {"source-lang", 0, kSearch | kScore, kText, "", "The source's language: a code such as en, or the model's own"},
    {"target-lang", 0, kSearch | kScore, kText, "", "The target's, such as de, pt-BR or deu_Latn. It picks the model's token, tag or task"},
    {"source-prefix", 0, kSearch | kScore, kText, "", "Goes before each sentence: a task, or a tag such as >>deu<<"},
    {"prompt", 0, kSearch | kScore, kText, "", "What a language model is asked, with {text}, {source_lang} and {target_lang} in it"},
    {"chat", 0, kSearch | kScore, kSwitch, "true", "Put that prompt in the model's chat template, if there is one"},
    {"beam-size", 'b', kSearch, integer(1, 1000), "12", "Hypotheses kept for each sentence"},
    {"normalize", 'n', kSearch, number(-10, 10), "0", "Rank by the score over the length to this power", "1"},
    {"word-penalty", 0, kSearch, number(-1e6, 1e6), "0", "Subtracted from the ranking score for each word"},
    {"max-length-factor", 0, kSearch, number(0, 100), "3", "An output is at most this many times as long as its source; unless this is given, it gets more room where it needs that"},
    {"min-output-length", 0, kSearch, integer(0, 1000001), "0", "The least tokens of an output, </s> included"},
    {"max-output-length", 0, kSearch, integer(0, 1000001), "0", "The most, whatever the source's length; 0 is off"},
    {"allow-unk", 0, kSearch, kSwitch, "false", "Allow <unk> in the output"},
    {"repetition-penalty", 0, kSearch, number(0.01, 100), "1", "Makes the score of a word that the output has already worse by this factor"},
    {"no-repeat-ngram-size", 0, kSearch, integer(0, 1000), "0", "No run of this many tokens occurs twice; 0 is off"},
    {"split-sentences", 0, kSearch, kSwitch, "true", "Translate a line sentence by sentence"},
    {"max-length-break", 0, kSearch, integer(8, 1000000), "256", "A sentence of this many tokens is translated in parts"},
  });
  table.add("Search", Role::setting, {
    {"ssplit-mode", 0, kTranslate, oneOf("sentence paragraph wrapped_text"), "", "Bergamot's form of --split-sentences: a line is a sentence, a paragraph, or part of a paragraph that ends at a blank line"},
    {"allow-special", 0, kTranslate, kSwitch, "false", "Allow SentencePiece's control bytes in the output"},
    {"skip-cost", 0, kTranslate, kSwitch, "false", "Skip the softmax, which a beam of 1 does not need"},
    {"weights", 0, kTranslate, listOf(number(1e-30)), "", "For each model of an ensemble, 1 by default"},
    {"shortlist", 's', kTranslate | kConvert | kInspect, kPaths, "", "FILE [FIRST BEST THRESHOLD], FILE.bin or none: consider only the likely words of each sentence"},
    {"shortlist", 0, kEvaluate, kPaths, "", "A shortlist for the models as in translate, or none"},
    {"output-sampling", 0, kTranslate, listOf(kText), "", "Draw words, best with -b 1: full [T], topk [K T], nucleus [P T] or epsilon [P T]", "full"},
    {"force-decode", 0, kTranslate, kSwitch, "false", "Each output starts with its line of a second input"},
  });
  table.add("Text", Role::setting, {
    {"format", 0, kTranslate, oneOf("text raw html xml markdown srt vtt po xliff docx tsv"), "", "By default the input's suffix decides. With raw, each line goes to the model as it is"},
    {"format", 0, kServe | kEvaluate, oneOf("text raw"), "", "With raw, each line goes to the model as it is"},
    {"columns", 0, kTranslate, listOf(kText), "", "With --tsv, translate only these: numbers from 1, or headings in the first row"},
    {"glossary", 0, kTranslate, kPath, "", "A TSV or CSV file of terms and their translations; a term without one is kept"},
    {"protect", 0, kTranslate, kRepeatedText, "", "Also carry over unchanged what this regular expression matches; may be repeated"},
  });
  table.add("Output", Role::setting, {
    {"output-format", 0, kTranslate, oneOf("text jsonl"), "text", "With jsonl, each line's text, score, warnings and aligned spans as a JSON object"},
    {"n-best", 0, kTranslate, kSwitch, "false", "Print every hypothesis, with its line number and scores"},
    {"no-spm-decode", 0, kTranslate, kSwitch, "false", "Print SentencePiece's pieces instead of text"},
    {"word-scores", 0, kInference, kSwitch, "false", "Append each word's log-probability"},
    {"alignment", 0, kInference, kText, "", "Append the alignment: hard, soft, or the points above a threshold", "hard"},
    {"n-best", 0, kScore, kSwitch, "false", "The second file is an n-best list, which gets one more feature"},
    {"n-best-feature", 0, kScore, kText, "Score", "That feature's name"},
    {"normalize", 'n', kScore, kSwitch, "false", "Divide each score by the target's length"},
    {"summary", 0, kScore, kMetric, "", "Print only the cost of the whole text", "cross-entropy"},
  });
}

void addGeneration(Table& table) {
  table.add("Prompt", Role::setting, {
    {"prompt", 'p', kGenerate, kText, "", "The prompt, in place of the input"},
    {"chat", 0, kGenerate, kSwitch, "false", "Answer a prompt as a user's message, by the model's chat template"},
    {"system", 0, kGenerate, kText, "", "The system message that starts a chat"},
    {"thinking", 0, kGenerate, oneOf("auto true false"), "auto", "Whether a model that can think does so before it answers in a chat"},
  });
  table.add("Generating (the defaults are those of the model's generation config)", Role::setting, {
    {"max-new-tokens", 0, kGenerate, kLength, "", "The most tokens of an answer; 4096 unless the model says"},
    {"min-new-tokens", 0, kGenerate, integer(0, 1000000), "", "No stop token comes before so many others"},
    {"do-sample", 0, kGenerate, kSwitch, "false", "Draw each token, and do not just take the best. Any of the next four implies it"},
    {"temperature", 0, kGenerate, number(0, 1000), "", "Divides the scores before a draw; 0 takes the best token"},
    {"top-k", 0, kGenerate, integer(0, 1e9), "", "Draw among this many best tokens; 0 is off"},
    {"top-p", 0, kGenerate, number(0, 1), "", "Draw among the best tokens that have this probability between them"},
    {"min-p", 0, kGenerate, number(0, 1), "", "Draw no token with less than this share of the best one's probability"},
    {"repetition-penalty", 0, kGenerate, number(0.01, 100), "", "Makes the logit of a token that the prompt or the answer has already worse by this factor"},
    {"no-repeat-ngram-size", 0, kGenerate, integer(0, 1000), "", "No run of this many tokens occurs twice; 0 is off"},
  });
}

void addArchitecture(Table& table) {
  constexpr std::string_view kSection = "Architecture (a model file's own settings win)";
  table.add(kSection, Role::action, {
    {"ignore-model-config", 0, kAll, kSwitch, "false", "Do not let them win"},
  });
  table.add(kSection, Role::architecture, {
    {"type", 0, kAll, oneOf("transformer s2s lm-transformer"), "transformer", "The kind of model"},
    {"dim-vocabs", 0, kAll, listOf(integer(0, 1 << 22)), "0 0", "Rows of the source and target embeddings; 0 is the vocabulary's size"},
    {"dim-emb", 0, kAll, kWidth, "512", "The model's width"},
    {"enc-depth", 0, kAll, kDepth, "1", "Encoder layers"},
    {"dec-depth", 0, kAll, kDepth, "1", "Decoder layers"},
    {"tied-embeddings", 0, kAll, kSwitch, "false", "The output layer uses the target embeddings"},
    {"tied-embeddings-src", 0, kAll, kSwitch, "false", "Source and target share their embeddings"},
    {"tied-embeddings-all", 0, kAll, kSwitch, "false", "Both of these"},
    {"output-omit-bias", 0, kAll, kSwitch, "false", "The output layer has no bias"},
    {"right-left", 0, kAll, kSwitch, "false", "Read and write from right to left"},
    {"transformer-heads", 0, kAll, kWidth, "8", "Attention heads"},
    {"transformer-no-projection", 0, kAll, kSwitch, "false", "No linear map after attention"},
    {"transformer-dim-ffn", 0, kAll, kWidth, "2048", "The width inside feed-forward layers"},
    {"transformer-ffn-depth", 0, kAll, integer(1, 100), "2", "Linear maps in a feed-forward layer"},
    {"transformer-decoder-dim-ffn", 0, kAll, integer(0, 1 << 20), "0", "That width in the decoder; 0 is the encoder's"},
    {"transformer-decoder-ffn-depth", 0, kAll, integer(0, 100), "0", "That number in the decoder; 0 is the encoder's"},
    {"transformer-ffn-activation", 0, kAll, kActivation, "swish", "Their activation"},
    {"transformer-preprocess", 0, kAll, kText, "", "Steps before each sublayer: d dropout, n layer norm, r RMS norm"},
    {"transformer-postprocess", 0, kAll, kText, "dan", "Steps after each sublayer: those, a add the input, h highway"},
    {"transformer-postprocess-emb", 0, kAll, kText, "d", "Steps after the embeddings: d, n, r"},
    {"transformer-postprocess-top", 0, kAll, kText, "", "Steps after the last layer: d, n, r, a, h"},
    {"transformer-tied-layers", 0, kAll, listOf(kDepth), "", "For each decoder layer, the layer whose parameters it uses"},
    {"transformer-disable-position-embeddings", 0, kAll, kSwitch, "false", "Add no positions to the embeddings"},
    {"transformer-decoder-autoreg", 0, kAll, oneOf("self-attention average-attention rnn"), "self-attention", "How the decoder sees its earlier words"},
    {"transformer-dim-aan", 0, kAll, kWidth, "2048", "The width inside average attention"},
    {"transformer-aan-depth", 0, kAll, integer(1, 100), "2", "Its linear maps"},
    {"transformer-aan-activation", 0, kAll, kActivation, "swish", "Their activation"},
    {"transformer-aan-nogate", 0, kAll, kSwitch, "false", "No gate after them"},
    {"transformer-rnn-projection", 0, kAll, kSwitch, "false", "A linear map after the decoder's recurrent cell"},
    {"transformer-guided-alignment-layer", 0, kAll, kText, "last", "The decoder layer whose first head gives alignments"},
    {"dec-cell", 0, kAll, kCell, "gru", "The decoder's recurrent cell"},
    {"layer-normalization", 0, kAll, kSwitch, "false", "Normalize inside recurrent cells, and in s2s"},
    {"dim-rnn", 0, kAll, kWidth, "1024", "s2s: the width of a state"},
    {"enc-type", 0, kAll, oneOf("bidirectional alternating bi-unidirectional"), "bidirectional", "s2s: the encoder's directions"},
    {"enc-cell", 0, kAll, kCell, "gru", "s2s: the encoder's cell"},
    {"enc-cell-depth", 0, kAll, integer(1, 100), "1", "s2s: cells in an encoder layer"},
    {"dec-cell-base-depth", 0, kAll, integer(2, 100), "2", "s2s: cells in the decoder's first layer"},
    {"dec-cell-high-depth", 0, kAll, integer(1, 100), "1", "s2s: cells in its other layers"},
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
    if ((flag.commands & kTrain) != 0 && flag.section != "Adapters" &&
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
      table.add("General", Role::action, {{name, 0, kPacking, kSwitch, "false"}});
    for (const Flag& flag : foreignFlags()) table.flags.push_back(flag);
    std::ranges::for_each(table.flags, shareWithServer);
    std::ranges::for_each(table.flags, shareWithEvaluate);
    shareWithDistillation(table.flags);
    return table.flags;
  }();
  return flags;
}

}  // namespace weft::nmt
