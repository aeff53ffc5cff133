#include "support/fixture.h"

#include <sys/wait.h>

#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <regex>
#include <sstream>

namespace weft::test {
namespace {

namespace fs = std::filesystem;

nmt::Options parse(nmt::Command command, Lines first, const Lines& flags) {
  if (testsGpu()) first.insert(first.end(), {"--devices", std::to_string(testedDevice().no)});
  first.insert(first.end(), flags.begin(), flags.end());
  return nmt::Options::fromArguments(command, first);
}

bool isAlike(const std::string& a, const std::string& b, double tolerance) {
  const std::regex separator("[ ,]");
  using Words = std::sregex_token_iterator;
  const auto isNumber = [](const std::string& s) {
    return s.find_first_of("0123456789") < 2 &&
           s.find_first_not_of("-.0123456789e") == std::string::npos;
  };
  return std::equal(
      Words(a.begin(), a.end(), separator, -1), Words(), Words(b.begin(), b.end(), separator, -1),
      Words(), [&](const std::string& x, const std::string& y) {
        return x == y ||
               (isNumber(x) && isNumber(y) && std::abs(std::stod(x) - std::stod(y)) <= tolerance);
      });
}

}  // namespace

Lines linesOf(const std::string& text) {
  Lines lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

testing::AssertionResult areAlike(const Lines& actual, const Lines& expected, double tolerance) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " lines, not " << expected.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (tolerance == 0 ? actual[i] == expected[i] : isAlike(actual[i], expected[i], tolerance))
      continue;
    return testing::AssertionFailure()
           << "line " << i + 1 << " is\n  " << actual[i] << "\nand not\n  " << expected[i];
  }
  return testing::AssertionSuccess();
}

void Scratch::SetUp() {
  before_ = fs::current_path();
  fs::current_path(folder_.path("."));
}

void Scratch::TearDown() { fs::current_path(before_); }

std::string Scratch::write(const std::string& file, const std::string& contents) {
  fs::create_directories(fs::absolute(file).parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

Outcome Scratch::shell(const std::string& command) {
  const std::string onGpu = R"(weft() {
    case $1 in train | translate | score) set -- "$@" --devices "$WEFT_TEST_GPU" ;; esac
    command weft "$@"
  }
  )";
  // The tests may have been moved to another machine, and the program with them.
  const fs::path folder = fs::canonical("/proc/self/exe").parent_path();
  write("command.sh",
        "PATH=\"" + folder.string() + ":$PATH\"\n" + (testsGpu() ? onGpu : "") + command);
  const int status =
      std::system("timeout 300 bash command.sh < /dev/null > command.out 2> command.err");
  return {WEXITSTATUS(status), contentsOf("command.out"), contentsOf("command.err")};
}

Lines Scratch::printed(const std::string& command) {
  const Outcome outcome = shell(command);
  EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
  return linesOf(outcome.out);
}

void Toy::SetUp() {
  Scratch::SetUp();
  write("train.src", joined(sources(400, 1)));
  write("train.trg", joined(capitals(sources(400, 1))));
  write("toy.yml", R"(train-sets: [train.src, train.trg]
vocabs: [src.yml, trg.yml]
dim-emb: 16
transformer-heads: 2
transformer-dim-ffn: 24
dec-depth: 2
mini-batch: 16
learn-rate: 0.01
after: 40u
beam-size: 3
seed: 7
quiet: true
)");
}

Lines Toy::sources(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Lines lines(count);
  for (std::string& line : lines) {
    for (size_t words = 1 + random() % 6; words > 0; --words) {
      line += static_cast<char>('a' + random() % 8);
      if (words > 1) line += ' ';
    }
  }
  return lines;
}

Lines Toy::capitals(Lines lines) {
  for (std::string& line : lines) {
    for (char& c : line) c = static_cast<char>(std::toupper(c));
  }
  return lines;
}

nmt::Options Toy::training(const Lines& flags) {
  return parse(nmt::Command::train, {"-c", "toy.yml"}, flags);
}

void Toy::train(const Lines& flags) { nmt::Trainer(training(flags)).run(); }

nmt::Options Toy::translating(const Lines& flags) {
  return parse(nmt::Command::translate, {"-c", "model.npz.decoder.yml", "--quiet"}, flags);
}

nmt::Options Toy::scoring(const Lines& flags) {
  return parse(nmt::Command::score, {"-v", "src.yml", "trg.yml", "--quiet"}, flags);
}

}  // namespace weft::test
