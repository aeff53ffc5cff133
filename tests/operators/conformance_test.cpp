// Values and gradients against those that PyTorch computed in float64.
#include "operators/conformance.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;

/// Numbers that are not finite are spelt as strings.
double numberOf(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

std::vector<double> numbersOf(const Json& list) {
  std::vector<double> numbers;
  for (const Json& value : list) numbers.push_back(numberOf(value));
  return numbers;
}

Floats floatsOf(const Json& list) {
  const std::vector<double> numbers = numbersOf(list);
  return {numbers.begin(), numbers.end()};
}

Shape shapeOf(const Json& array) { return array.at("shape").get<std::vector<int>>(); }
Type typeOf(const Json& array) { return typeFromString(array.value("type", "float32")); }

Indices indicesOf(const Expr& node) {
  Indices values;
  node->val()->get(values);
  return values;
}

class Runner {
 public:
  Runner(const Json& spec, std::string instructionSet)
      : spec_(spec),
        op_(spec.at("op")),
        instructionSet_(std::move(instructionSet)),
        tolerance_{spec.value("rtol", 1e-4), spec.value("atol", 2e-5)} {
    const Json arguments = spec.value("args", Json::object());
    for (const auto& [name, value] : arguments.items()) {
      if (name != "types") {
        call_.arguments[name] = numbersOf(value);
        continue;
      }
      for (const Json& type : value) {
        call_.arguments[name].push_back(static_cast<double>(typeFromString(type)));
      }
    }
  }

  void check() {
    const bool checkpointing = call_.has("checkpointing") && call_.flag("checkpointing");
    graph_ = makeGraph({.instructionSet = instructionSet_, .checkpointing = checkpointing});
    if (spec_.value("error", false)) {
      EXPECT_ERROR((build(), graph_->forward(), graph_->getBackend()->synchronize()));
      return;
    }
    checkTrainingStep(1);
    graph_->clear();
    checkTrainingStep(2);

    SCOPED_TRACE("on an inference graph");
    graph_ = makeGraph({.instructionSet = instructionSet_, .inference = true});
    checkForward(build());
  }

 private:
  std::string parameterName(size_t position) const {
    static constexpr std::array kHighwayNames{"x", "layer_highway_d1_W", "layer_highway_d1_b",
                                              "layer_highway_d2_W", "layer_highway_d2_b"};
    return op_ == "highway_layer" ? kHighwayNames.at(position) : "x" + std::to_string(position);
  }

  Expr makeInput(const Json& input) {
    if (input.contains("same")) return inputs_.at(input.at("same"));
    const auto init = inits::fromVector(numbersOf(input.at("data")));
    const bool isConstant = input.value("fixed", false) || input.contains("type") ||
                            (inputs_.empty() && graph_->isInference());
    return isConstant ? graph_->constant(shapeOf(input), init, typeOf(input))
                      : graph_->param(parameterName(inputs_.size()), shapeOf(input), init);
  }

  Expr build() {
    const bool half = spec_.value("half", false);
    inputs_.clear();
    call_.callbacks = 0;
    for (const Json& input : spec_.at("inputs")) {
      inputs_.push_back(makeInput(input));
      call_.x.push_back(half ? cast(inputs_.back(), Type::float16) : inputs_.back());
    }
    Expr y = buildOperator(op_, call_);
    call_.x.clear();
    if (!half) return y;
    EXPECT_EQ(y->value_type(), Type::float16);
    return cast(y, Type::float32);
  }

  void checkForward(const Expr& y) {
    const Json& output = spec_.at("output");
    EXPECT_EQ(y->shape(), shapeOf(output));
    EXPECT_EQ(y->value_type(), typeOf(output));
    graph_->forward();
    if (typeOf(output) == Type::uint32) {
      EXPECT_EQ(indicesOf(y), output.at("data").get<Indices>());
    } else {
      EXPECT_VALUES(y, floatsOf(output.at("data")), tolerance_);
    }
    if (spec_.contains("indices")) {
      EXPECT_EQ(call_.indices->shape(), y->shape());
      EXPECT_EQ(indicesOf(call_.indices), spec_.at("indices").get<Indices>());
    }
    EXPECT_EQ(call_.callbacks, op_ == "callback" ? 1 : 0);
  }

  /// The second step adds its gradients to those of the first.
  void checkTrainingStep(float step) {
    SCOPED_TRACE(testing::Message() << "training step " << step);
    const Expr y = build();
    const bool hasBackward = spec_.contains("upstream");
    const Expr root = hasBackward ? y * constant_like(y, floatsOf(spec_.at("upstream"))) : y;
    checkForward(y);
    if (!hasBackward) return;
    graph_->backward(step == 1);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Json& expected = spec_.at("grads").at(i);
      if (expected.is_null()) continue;
      Floats want = floatsOf(expected);
      for (float& value : want) value *= step;
      EXPECT_VALUES(inputs_[i]->grad(), want, {tolerance_.rtol, step * tolerance_.atol})
          << "gradient of input " << i;
    }
  }

  const Json& spec_;
  std::string op_, instructionSet_;
  Tolerance tolerance_;
  Call call_;
  Graph graph_;
  std::vector<Expr> inputs_;
};

using Conformance = testing::TestWithParam<std::string>;

TEST_P(Conformance, EveryCasePasses) {
  const std::string path = goldenFile("conformance/operators.jsonl");
  if (path.empty()) GTEST_SKIP() << "no conformance/operators.jsonl in " WEFT_SHARED_DIR;
  std::ifstream file(path);
  int cases = 0;
  for (std::string line; std::getline(file, line); ++cases) {
    const Json spec = Json::parse(line);
    SCOPED_TRACE(spec.at("name").get<std::string>());
    EXPECT_NO_THROW(Runner(spec, GetParam()).check());
  }
  EXPECT_GT(cases, 0);
  std::cout << "ran " << cases << " conformance cases\n";
}

ON_EACH_INSTRUCTION_SET(Conformance);

}  // namespace
}  // namespace weft::test
