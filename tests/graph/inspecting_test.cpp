// Debug output, NaN reports and drawings.
#include <filesystem>

#include "support/files.h"
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Debugging = GraphTest;

TEST_F(Debugging, PrintsTheValueAndThenTheCompleteGradient) {
  const Expr x = param(Floats(40'000, 3));
  {
    const Expr marked = square(x);
    marked * 5 + marked * 2;
    EXPECT_FALSE(marked->marked_for_debug());
    EXPECT_EQ(debug(marked, "squared"), marked);
    EXPECT_TRUE(marked->marked_for_debug());
    EXPECT_EQ(marked->debug_message(), "squared");
  }
  debug(g->ones({1}), "fixed");
  const std::string forward = stderrOf([&] { g->forward(); });
  EXPECT_TRUE(mentions(
      forward, {"Debug: squared op=square", "shape=40000", "min: 9.0", "Debug: fixed op=const"}));
  const std::string backward = stderrOf([&] { g->backward(); });
  EXPECT_TRUE(mentions(backward, {"Debug Grad: squared op=square", "min: 7.0"}));
  EXPECT_FALSE(mentions(backward, {"fixed"}));
}

TEST_F(Debugging, CoversParameters) {
  square(debug(param({4, 4}), "weights"));
  EXPECT_TRUE(mentions(stderrOf([&] { g->backprop(); }),
                       {"Debug: weights op=param", "Debug Grad: weights op=param", "max: 8.0"}));
}

TEST_F(Debugging, TheLibraryIsSilentUntilLoggersAreCreated) {
  const TemporaryFolder folder;
  const auto work = [&] {
    const Graph graph = makeGraph();
    graph->reserveWorkspaceMB(1);
    backprop(tanh(graph->param("w", {2}, inits::ones())));
    graph->save(folder.path("model.npz"));
    graph->load(folder.path("model.npz"));
  };
  EXPECT_EQ(stderrOf(work), "");
  // In a process of its own, since loggers cannot be switched off again.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((createLoggers(), g->reserveWorkspaceMB(1), g->save(folder.path("none.npz")),
               std::filesystem::remove_all(folder.path("")), std::_Exit(0)),
              testing::ExitedWithCode(0), ".+");
}

using NaNChecks = GraphTest;

TEST_F(NaNChecks, CheckNaNSetsBothFlags) {
  for (const Type type : {Type::float32, Type::float16}) {
    for (const float value : {1.f, kNaN, -kInf}) {
      const Expr x = cast(constant({0, 0, value}), type);
      g->forward();
      bool isNaN = value == 1;
      bool isInf = value == 1;
      g->checkNaN(x->val(), isNaN, isInf);
      EXPECT_EQ(std::pair(isNaN, isInf), std::pair(std::isnan(value), std::isinf(value)));
    }
  }
}

TEST_F(NaNChecks, ForwardNamesTheFirstNodeAtFaultAndItsInputs) {
  g->setThrowNaN(true);
  EXPECT_TRUE(g->getThrowNaN());
  const Expr w = g->param("weights", {200, 200}, inits::ones());
  {
    const Expr shifted = w - 1;
    shifted->set_name("shifted");
    const Expr culprit = log(shifted);
    culprit->set_name("culprit");
    culprit->setId(77);
    tanh(culprit);
  }
  EXPECT_ERROR(g->forward(), "log", "culprit", "77", "[200, 200]", "scalar_add", "shifted");
}

TEST_F(NaNChecks, ForwardLetsConstantsBeInfinite) {
  g->setThrowNaN(true);
  const Expr w = param({1, 2});
  backprop(w * exp(log(constant({0, 1}))));
  EXPECT_VALUES(w->grad(), {0, 1});
}

TEST_F(NaNChecks, BackwardNamesTheNodeThatMadeTheNaN) {
  g->setThrowNaN(true);
  const Expr w = g->param("weights", {3}, inits::zeros());
  run(sqrt(sin(w)) * 0);
  EXPECT_ERROR(g->backward(), "sqrt", "sin", "[3]");
  g->clear();
  backprop(sqrt(w));
  EXPECT_VALUES(w->grad(), {kInf, kInf, kInf});
}

class Graphviz : public GraphTest {
 protected:
  static std::string keyOf(const Expr& node) {
    const std::string text = node->graphviz();
    return text.substr(0, text.find('"', 1) + 1);
  }
};

TEST_F(Graphviz, DrawsTheWaitingNodesNewestFirst) {
  const Expr w = g->param("w", {2}, inits::ones());
  const Expr x = g->ones({2});
  const Expr y = checkpoint(w * x);
  const std::string text = g->graphviz();
  size_t at = 0;
  for (const std::string& part :
       {std::string("digraph ExpressionGraph {\n"), std::string("rankdir=LR\n"), y->graphviz(),
        x->graphviz(), w->graphviz(), std::string("}")}) {
    at = text.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << " in " << text;
  }
  EXPECT_TRUE(mentions(
      y->graphviz(),
      {keyOf(y) +
           R"( [shape="box", label=<* (2/1)>, style="filled", penwidth=3, fillcolor="yellow"];)",
       keyOf(w) + " -> " + keyOf(y) + ";", keyOf(x) + " -> " + keyOf(y) + ";"}));
  EXPECT_NE(keyOf(w), keyOf(x));

  const TemporaryFolder folder;
  g->graphviz(folder.path("graph.dot"));
  EXPECT_EQ(contentsOf(folder.path("graph.dot")), text);
  EXPECT_ERROR(g->graphviz(folder.path("absent/graph.dot")), "absent/graph.dot");
  g->forward();
  EXPECT_FALSE(mentions(g->graphviz(), {"label"}));
}

TEST_F(Graphviz, FormsAndColoursTellTheKind) {
  const Expr w = randomParam({2, 2});
  const auto look = [](const Expr& node) { return node->form() + " " + node->color(); };
  EXPECT_EQ(look(w), "hexagon orangered");
  EXPECT_EQ(look(g->ones({1})), "diamond white");
  EXPECT_EQ(look(tanh(w)), "box yellow");
  EXPECT_EQ(look(flatten(w)), "box grey");
  EXPECT_EQ(look(dot(w, w)), "box orange");
  EXPECT_TRUE(mentions(tanh(w)->graphviz(), {"penwidth=1"}));
}

TEST_F(Graphviz, LabelsEscapeNames) {
  const Expr x = g->ones({1});
  EXPECT_EQ(x->label(), "<const (0/0)>");
  x->set_name("a<b>&c");
  EXPECT_EQ(x->label(), R"(<const<br/>"a&lt;b&gt;&amp;c" (0/0)>)");
}

TEST_F(Graphviz, ASubtapeIsDotted) {
  const Expr x = g->ones({1});
  const Expr y = exp(tanh(x));
  y->setSubtape(New<std::list<Expr>>(1, x));
  EXPECT_TRUE(mentions(y->graphviz(), {keyOf(x) + " -> " + keyOf(y) + " [style=dotted]"}));
}

}  // namespace
}  // namespace weft::test
