// --quantize-bits and its companions, against plain loops.
#include <algorithm>
#include <cmath>
#include <set>

#include "runs.h"

namespace weft::test {
namespace {

class Quantization : public Runs {
 protected:
  /// Tries every point of the grid, whose points are given from 0 to 1.
  static Floats rounded(const Floats& values, const std::vector<double>& grid, int fits) {
    double scale = 0;
    for (const float value : values) scale = std::max<double>(scale, std::abs(value));
    for (;; --fits) {
      Floats result;
      double products = 0;
      double squares = 0;
      for (const float value : values) {
        const double point = std::ranges::min(
            grid, {}, [&](double own) { return std::abs(own * scale - std::abs(value)); });
        result.push_back(static_cast<float>(std::copysign(point * scale, value)));
        products += point * std::abs(value);
        squares += point * point;
      }
      if (fits == 0) return result;
      scale = products / squares;
    }
  }

  /// A copy of `model.npz` that has trained without changing.
  static void copy(const std::string& file, const Lines& flags) {
    train(Lines{"--pretrained-model", "model.npz", "--type", "transformer", "-m", file, "-l", "0",
                "--after", "1u", "--no-reload"} +
          flags);
  }
};

TEST_F(Quantization, SavesTheNearestPointsOfEachGrid) {
  train({"--after", "5u"});
  const std::vector<double> even = {0, 1. / 3, 2. / 3, 1};
  const std::vector<double> halving = {0.125, 0.25, 0.5, 1};
  const std::string matrix = "decoder_l1_ffn_W1";
  const std::string bias = "decoder_l1_ffn_b1";
  for (const auto& [flags, grid, fits] :
       {std::tuple(Lines{}, even, 0),
        {{"--quantize-optimization-steps", "3"}, even, 3},
        {{"--quantize-log-based"}, halving, 0},
        {{"--quantize-log-based", "--quantize-optimization-steps", "2"}, halving, 2}}) {
    copy("small.npz", Lines{"--quantize-bits", "3"} + flags);
    EXPECT_VALUES(weightsIn("small.npz", matrix),
                  rounded(weightsIn("model.npz", matrix), grid, fits), {.atol = 1e-6});
    EXPECT_EQ(weightsIn("small.npz", bias), weightsIn("model.npz", bias));
  }
  copy("small.npz", {"--quantize-bits", "3", "--quantize-biases"});
  EXPECT_VALUES(weightsIn("small.npz", bias), rounded(weightsIn("model.npz", bias), even, 0),
                {.atol = 1e-6});
  EXPECT_ERROR(train({"--quantize-bits", "1"}), "at least 2");
}

TEST_F(Quantization, TrainsAndValidatesTheRoundedModel) {
  train();
  writeValidationSet();
  copy("small.npz", {"--quantize-bits", "3", "--log", "train.log"});
  const double reported = validated("cross-entropy");
  EXPECT_NEAR(std::stod(printed("weft score -m small.npz -t valid.src valid.trg --summary").at(0)),
              reported, 1e-3);
  const Lines start = {"-m", "x.npz", "--type", "transformer", "-l", "0", "--pretrained-model"};
  EXPECT_VALUES(costs(start + Lines{"model.npz", "--quantize-bits", "3"}),
                costs(start + Lines{"small.npz"}), {.atol = 1e-3});

  // It does better than the same training with the rounding left until the end.
  printed("for file in model.npz*; do cp $file aware${file#model}; done");
  const Lines onward = {"-l", "0.003", "--after", "100u", "--log", "train.log"};
  train(onward + Lines{"-m", "aware.npz", "--quantize-bits", "3"});
  const double aware = validated("cross-entropy");
  train(onward);
  copy("small.npz", {"--quantize-bits", "3", "--log", "train.log"});
  EXPECT_LT(aware, validated("cross-entropy"));
}

TEST_F(Quantization, ResumesExactly) {
  const Lines flags = {"--quantize-bits", "4", "--quantize-biases", "--exponential-smoothing"};
  train(flags + Lines{"-m", "whole.npz"});
  train(flags + Lines{"--after", "13u"});
  train(flags);
  for (const std::string suffix : {"", ".optimizer.npz"})
    EXPECT_EQ(weightsIn("model.npz" + suffix), weightsIn("whole.npz" + suffix));
  const Floats matrix = weightsIn("model.npz", "decoder_l1_ffn_W1");
  EXPECT_LE(std::set(matrix.begin(), matrix.end()).size(), 15U);
  train({"--after", "41u"});
  printed("cp model.npz whole.npz");
  EXPECT_ERROR(train(flags + Lines{"-m", "whole.npz"}), "has been replaced");
}

}  // namespace
}  // namespace weft::test
