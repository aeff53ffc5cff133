// An operator whose gradient the program writes with expressions.
#include <unordered_set>

#include "graph/operators/call.h"
#include "graph/state.h"
#include "ir/gradient.h"
#include "weft/gradients.h"

namespace weft {
namespace {

/// Input 0 of its node is the value, and the others get the rule's gradients.
class RuleHook final : public ir::Hook {
 public:
  explicit RuleHook(GradientRule rule) : rule_(std::move(rule)) {}

  void run(ir::Node& node) override { node.bind(node.input(0).storage, node.input(0).data); }
  bool isOpaque() const override { return false; }

  void differentiate(ir::Gradient& g) override {
    const std::vector<Expr> results = applyRule(g);
    if (results.size() + 1 != g.node.operandCount()) {
      throwError("customGradient: the rule gave {} gradients for {} inputs", results.size(),
                 g.node.operandCount() - 1);
    }
    // A share may serve several inputs. These references keep `add` from rewriting it in place.
    std::vector<ir::Ref> shares;
    shares.reserve(results.size());
    for (const Expr& result : results)
      shares.emplace_back(result ? &detail::GraphState::of(g.node).own("customGradient", result)
                                 : nullptr);
    for (size_t i = 0; i < shares.size(); ++i) {
      const ir::Node& input = g.node.input(i + 1);
      if (!shares[i] || !g.wants(i + 1)) continue;
      if (shares[i]->shape != input.shape || !isFloat(shares[i]->type)) {
        throwError("customGradient: gradient {} must be floats of shape {}, not {} of shape {}", i,
                   bracketed(input.shape), shares[i]->type, bracketed(shares[i]->shape));
      }
      g.add(i + 1, ir::cast(shares[i], input.type));
    }
  }

 private:
  // The walk that calls the rule has marked the nodes, so no other walk may start meanwhile.
  std::vector<Expr> applyRule(const ir::Gradient& g) const {
    detail::GraphState& state = detail::GraphState::of(g.node);
    struct AsRunning {
      bool& running;
      bool before;
      ~AsRunning() { running = before; }
    } const asRunning{state.running, std::exchange(state.running, true)};
    const size_t firstNew = state.tape.pending.size();
    std::vector<Expr> results = rule_(exprOf(*g.dy));
    for (const ir::Ref& node : std::span(state.tape.pending).subspan(firstNew)) {
      if (node->op == ir::Op::Param && !node->done && !g.mustCompose())
        throwError("customGradient: the rule creates {}; create it before", describe(*node));
    }
    return results;
  }

  GradientRule rule_;
};

/// A trainable leaf that `y` depends on other than through `inputs`, or null.
const ir::Node* trainableBeside(const ir::Node& y, std::span<const ir::Ref> inputs) {
  std::unordered_set<const ir::Node*> seen;
  for (const ir::Ref& input : inputs) seen.insert(input.get());
  for (std::vector open{&y}; !open.empty();) {
    const ir::Node* node = open.back();
    open.pop_back();
    if (!node->trainable || !isFloat(node->type) || !seen.insert(node).second) continue;
    if (node->inputs().empty()) return node;
    open.insert(open.end(), node->inputs().begin(), node->inputs().end());
  }
  return nullptr;
}

}  // namespace

Expr customGradient(Expr y, const std::vector<Expr>& inputs, GradientRule rule) {
  Call call("customGradient");
  const ir::Ref value = call.operand(y);
  std::vector<ir::Ref> operands{value};
  for (const Expr& input : inputs) operands.push_back(call.operand(input));
  if (!rule) call.fail("the rule is empty");
  if (!isFloat(value->type)) call.fail("only floats have gradients, not {}", value->type);
  ir::Tape& tape = *value->tape;
  if (tape.inference || tape.buildingBackward) return call.result(value);
  if (const ir::Node* other = trainableBeside(*value, std::span(operands).subspan(1)))
    call.fail("the result depends on {}, which would get no gradient; make it an input",
              describe(*other));

  operands[0] = ir::detach(value);
  ir::Ref node = new ir::Node(tape, ir::Op::User, value->type, value->shape);
  node->setInputs(operands);
  node->trainable = std::ranges::any_of(operands, [](const ir::Ref& operand) {
    return operand->trainable && isFloat(operand->type);
  });
  node->hook = std::make_unique<RuleHook>(std::move(rule));
  return call.result(tape.append(std::move(node), false), "customGradient");
}

}  // namespace weft
