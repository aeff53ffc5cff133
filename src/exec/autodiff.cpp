#include "exec/autodiff.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/gradient.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;
using ir::Ref;
using ir::RootRole;

void applyRule(Node& node) {
  const auto differentiate = ir::rowOf(node.op).differentiate;
  if (!differentiate || node.detached || !node.recorded) return;
  if (node.capture != 0 && node.capture != node.tape->capture)
    throwError("{} is the result of a plan, and has no gradient outside it", describe(node));
  const auto isWanted = [](const Node* input) { return input->marked; };
  if (node.op != Op::User && std::ranges::none_of(node.inputs(), isWanted)) return;
  ir::Gradient gradient(node, node.adjoint);
  node.tape->asOf = node.asOf;
  differentiate(gradient);
  node.tape->asOf = 0;
}

void keepGradient(Node& node, Ref gradient) {
  gradient->pinned = true;
  node.grad = std::move(gradient);
}

/// The root's gradient of ones is as large as the root, so it is stored only if it is asked for.
void leaveSeedUnstored(const Node& root) {
  Node* seed = root.grad.get();
  if (!seed || seed->op != Op::Pointwise || !seed->inputs().empty() || root.tape->capture != 0)
    return;
  seed->pinned = false;
  seed->recorded = true;
}

/// A view's gradient is the same view of its base's, as its value is.
Ref viewedGradient(const Node& view) {
  const Node& base = view.input(0);
  const Ref gradient = base.op == Op::Param ? base.adjoint : base.grad;
  return view.tape->add(view.op, view.type, view.shape, {gradient}, view.args);
}

bool viewsGradient(const Node& node) {
  // A stopGradient shares its input's value, but has a gradient of its own if it is made trainable.
  return node.isAlias() && node.op != Op::Detach && !node.detached && node.trainable &&
         node.input(0).marked;
}

/// Leaves the scratch fields of `nodes` as it found them, also on a throw.
struct Walk {
  std::vector<Ref> nodes;
  ~Walk() {
    for (const Ref& node : nodes) {
      node->marked = false;
      node->adjoint.reset();
      node->tape->asOf = 0;
    }
  }
};

/// Of `nodes`, those that `counts` picks can be roots and users.
template <class Predicate>
Node* rootAmong(const std::vector<Ref>& nodes, const Predicate& counts) {
  std::vector<Node*> candidates;
  std::vector<Node*> lastResorts;
  Node* found = nullptr;  // saves the vectors' allocations in the usual case
  for (auto each = nodes.rbegin(); each != nodes.rend(); ++each) {
    Node& node = **each;
    if (!counts(node)) continue;
    const bool isUsed = std::exchange(node.marked, false);
    const bool usedThroughIndices =
        node.role == RootRole::UnlessIndicesUsed && !node.detached && node.input(1).marked;
    if (isUsed || node.role != RootRole::Transparent) {
      for (Node* input : node.inputs()) input->marked = counts(*input);
    }
    if (isUsed || usedThroughIndices || !node.trainable || node.detached) continue;
    if (node.role == RootRole::LastResort) {
      lastResorts.push_back(&node);
    } else if (node.role != RootRole::Never && node.role != RootRole::Transparent) {
      if (found) candidates.push_back(found);
      found = &node;
    }
  }
  if (!found && !lastResorts.empty()) {
    found = lastResorts.back();
    candidates.assign(lastResorts.begin(), lastResorts.end() - 1);
  }
  if (candidates.empty()) return found;

  constexpr size_t kMostListed = 10;
  std::string list = describe(*found);
  for (size_t i = 1; i <= std::min(candidates.size(), kMostListed); ++i) {
    list += ", " + describe(*candidates[candidates.size() - i]);
  }
  throwError(
      "backward: there are {} roots, trainable nodes that nothing uses: {}{}. Combine them, "
      "name one in backward(loss), or pass all but one to removeAsRoot",
      candidates.size() + 1, list, candidates.size() > kMostListed ? ", ..." : "");
}

}  // namespace

Node* findRoot(const ir::Tape& tape) {
  const auto hasRun = [&](const Node& node) {
    return node.recorded && node.done && !node.cleared && node.op != Op::Param &&
           node.capture == tape.capture;
  };
  Node* root = rootAmong(tape.history,
                         [&](const Node& node) { return hasRun(node) && !tape.isEarlier(node); });
  return root ? root : rootAmong(tape.aliveNodes(), hasRun);
}

std::vector<Node*> buildBackward(ir::Tape& tape, Node& root, const BackwardOptions& options,
                                 Observer& observer) {
  tape.buildingBackward = true;
  for (const Ref& node : tape.history) {
    node->marked = node->trainable && isFloat(node->type);
    if (node->op != Op::Param) {
      node->grad.reset();
      if (node->handle) node->handle->forgetGradient();
    } else if (options.accumulate) {
      node->adjoint = node->grad;
    }
  }

  const bool observesAll = observer.observesAll();
  tape.mergesProducts = options.fuses && !observesAll;
  std::vector<Node*> views;
  std::vector<Node*> unreached;
  addToAdjoint(root, ir::fullLike(&root, 1));
  for (auto each = tape.history.rbegin(); each != tape.history.rend(); ++each) {
    Node& node = **each;
    if (node.deferred) finishDeferredProducts(node);
    roundAdjoint(node);
    const bool isViewed = node.op != Op::Param && node.grad;
    if (node.marked && !node.adjoint && node.op != Op::Param) {
      unreached.push_back(&node);
      if (node.held()) keepGradient(node, ir::fullLike(&node, 0));
    }
    if (node.marked && node.adjoint) {
      if (options.fuses && node.adjoint->op == Op::Pad) markTiles(*node.adjoint);
      if (options.clipValue != 0 && node.exposed) {
        setAdjoint(node, clip(ir::Term(node.adjoint), std::abs(options.clipValue)));
      }
      if (node.observed || observesAll) observer.beforeGradient(node);
      applyRule(node);
      if (node.observed || observesAll) observer.afterGradient(node);

      if (node.op == Op::Param) {
        node.adjoint->pinned = true;
      } else if (!node.held() && !isViewed) {
        node.adjoint.reset();
      } else if (viewsGradient(node)) {
        views.push_back(&node);
        if (node.input(0).op != Op::Param)
          node.input(0).grad = node.adjoint;  // a request, met below
        node.adjoint.reset();
      } else {
        keepGradient(node, std::move(node.adjoint));
      }
    }
    node.marked = false;
    if (node.op == Op::Param && options.afterParameter) options.afterParameter(node);
  }
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    keepGradient(**view, viewedGradient(**view));
  }
  leaveSeedUnstored(root);
  tape.buildingBackward = false;
  return unreached;
}

std::vector<Ref> buildGradients(std::span<const Seed> seeds, std::span<const Ref> inputs) {
  std::vector<Ref> outputs;
  for (const Seed& seed : seeds) outputs.push_back(seed.node);
  const std::vector<Ref> ancestors = ir::ancestorsOf(outputs);
  Walk walk{{inputs.begin(), inputs.end()}};
  for (const Ref& input : inputs) input->marked = true;
  for (const Ref& node : ancestors) {
    const bool passesGradient = ir::rowOf(node->op).differentiate && isFloat(node->type);
    if (passesGradient && std::ranges::any_of(node->inputs(), &Node::marked)) {
      node->marked = true;
      walk.nodes.push_back(node);
    }
  }
  for (const auto& [node, gradient] : seeds) {
    if (node->marked) addToAdjoint(*node, gradient);
  }
  for (size_t i = walk.nodes.size(); i-- > inputs.size();) {
    roundAdjoint(*walk.nodes[i]);
    if (walk.nodes[i]->adjoint) applyRule(*walk.nodes[i]);
  }
  std::vector<Ref> gradients;
  for (const Ref& input : inputs) {
    roundAdjoint(*input);
    gradients.push_back(input->adjoint ? input->adjoint : ir::fullLike(input, 0));
  }
  return gradients;
}

}  // namespace weft::exec
