#include "exec/planning/planner.h"

#include <algorithm>
#include <array>

#include "core/flatten.h"
#include "core/processor.h"
#include "core/write_clock.h"
#include "exec/lowering/lower.h"
#include "exec/narrow_form.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;
using ir::Ref;

/// Sets who applies the arena's marks, for as long as it lives.
class ObservedArena {
 public:
  ObservedArena(Pool& arena, Pool::Observer* observer)
      : arena_(arena), before_(arena.setObserver(observer)) {}
  ObservedArena(const ObservedArena&) = delete;
  ObservedArena& operator=(const ObservedArena&) = delete;
  ~ObservedArena() { arena_.setObserver(before_); }

 private:
  Pool& arena_;
  Pool::Observer* before_;
};

// A hook may give its node other memory, but the later steps read it where they were told.
void runHookInPlace(Node& node) {
  const MemoryPiece::PtrType storage = node.storage;
  uint8_t* place = node.data;
  node.hook->run(node);
  if (node.data != place) node.tape->space->copy(place, node.data, node.bytes());
  node.bind(storage, place);
}

void recordHook(const Lowering& lowering, Node& node) {
  struct CaptureScope {
    Context& context;
    ~CaptureScope() { context.recordInto(nullptr); }
  } const scope{lowering.context};
  lowering.context.recordInto(&lowering.plan);
  node.hook->run(node);
}

}  // namespace

void Planner::runPlanned(const Lowering& lowering) {
  if (lowering.isCaptured) return;
  const ObservedArena atOnce(lowering.arena, nullptr);
  lowering.runPlanned();
  lowering.plan.clear();
  unwritten_.clear();
}

void Planner::release(const Lowering& lowering, Node& value, const Node& lastUser) {
  if (value.kept()) {
    if (value.refs == 1 && !value.held()) lowering.plan.keep(Ref(&value));  // about to end
    return;
  }
  // A node that has taken the memory over touches the same rows at the same time.
  const bool isTakenOver = value.data == lastUser.data && &value != &lastUser;
  if (!isTakenOver && !(lowering.region && notes_[value].isTemporary)) {
    if (lowering.region) lowering.keepUntilRegionEnds(value);
    if (!lowering.arena.owns(*value.storage)) lowering.plan.keep(value.storage);
  }
  value.dropValue();
}

void Planner::finish(const Lowering& lowering, Node& node) {
  node.done = true;
  if (node.asOf == 0) node.asOf = lastWriteTime();
  for (Node* input : node.inputs()) {
    if (--input->readers == 0 && input->data) release(lowering, *input, node);
  }
  if (!node.recorded && !node.memoized && node.capture == 0) node.dropInputs();
  if (!node.data) return;
  if (node.kept()) {
    if (!node.hook && !lowering.isCaptured) unwritten_.emplace_back(&node);
  } else if (node.readers == 0) {
    release(lowering, node, node);
  }
}

WEFT_FLATTEN void Planner::planGroup(const Lowering& lowering, Node* reduction) {
  if (group_.empty()) return;
  group_.lower(lowering, reduction);
  for (const Ref& member : group_.members()) finish(lowering, *member);
  group_.clear();
}

void Planner::planHook(const Lowering& lowering, Node& node) {
  if (node.op == Op::Constant || node.op == Op::Host || node.isNarrow) lowering.allocate(node);
  if (node.isNarrow && narrowFormOf(node).fetch)
    return lowering.plan.addCall([fetch = narrowFormOf(node).fetch, to = node.data] { fetch(to); });
  const inits::Replay replay = node.hook->replay();
  if (replay == inits::Replay::repeatsKernels && (lowering.isCaptured || node.isNarrow))
    return recordHook(lowering, node);
  if (replay == inits::Replay::appliesAgain && lowering.isCaptured)
    return lowering.plan.addCall([&node] { runHookInPlace(node); });
  runPlanned(lowering);
  const ObservedArena atOnce(lowering.arena, nullptr);
  node.hook->run(node);
}

void Planner::planAlone(const Lowering& lowering, const Ref& node) {
  if (node->op == Op::Pointwise) {
    group_.add(node);
    return planGroup(lowering);
  }
  if (node->hook) {
    planHook(lowering, *node);
  } else {
    const size_t first = lowering.plan.size();
    lower(lowering, *node);
    lowering.plan.blame(first, *node);
  }
  finish(lowering, *node);
}

Node* Planner::nodeAt(size_t turn) const {
  if (turn >= order_.size() || !order_[turn].computes || order_[turn].node->done) return nullptr;
  return order_[turn].node.get();
}

bool Planner::plansProducts(const Lowering& lowering, Node& first, size_t turn) {
  std::array<Epilogue, kernel::kMostSiblings> products;
  size_t count = 0;
  for (Node* product = &first; product && count < products.size(); product = nodeAt(++turn)) {
    if (product->op != Op::Gemm || &product->input(0) != &first.input(0)) break;
    Epilogue own{product};
    while (nodeAt(turn + 1) && own.takes(lowering, *nodeAt(turn + 1))) ++turn;
    const bool isIndependent =
        std::ranges::all_of(product->inputs(), [](const Node* input) { return input->done; });
    if (count > 0 && !(isIndependent && own.canBeSibling(lowering))) break;
    products[count++] = own;
    if (!own.canBeSibling(lowering)) break;
  }
  if (count == 1 && &products[0].last() == &first) return false;
  planWaiting(lowering);
  lowerProducts(lowering, std::span(products).first(count));
  lowering.plan.blame(lowering.plan.size() - 1, first);
  for (const auto& [product, function, cast] : std::span(products).first(count)) {
    for (Node* node : {product, function, cast}) {
      if (node) finish(lowering, *node);
    }
  }
  return true;
}

// A decoder's keys and values go to the same rows of two caches.
bool Planner::plansWrites(const Lowering& lowering, Node& first, size_t turn) {
  Node* second = nodeAt(turn + 1);
  if (!second || first.op != Op::WriteRows || second->op != Op::WriteRows || second->observed ||
      &second->input(1) != &first.input(1))
    return false;
  const auto isApart = [](const Node& writer, const Node& other) {
    return std::ranges::all_of(other.inputs(), [&](const Node* input) {
      return input->done && input->storage != writer.input(0).storage;
    });
  };
  if (!isApart(first, *second) || !isApart(*second, first)) return false;
  lowerWriteRows(lowering, std::array{&first, second});
  lowering.plan.blame(lowering.plan.size() - 1, first);
  finish(lowering, first);
  finish(lowering, *second);
  return true;
}

void Planner::planOrGroup(const Lowering& lowering, const Ref& node) {
  if (isPointwise(*node)) {
    if (!group_.accepts(*node)) planGroup(lowering);
    group_.add(node);
  } else if (group_.endsIn(*node)) {
    planGroup(lowering, node.get());
    finish(lowering, *node);
  } else {
    if (group_.feeds(*node)) planGroup(lowering);
    planAlone(lowering, node);
  }
}

void Planner::planWaiting(const Lowering& lowering) {
  planGroup(lowering);
  if (pendingRegion_.empty()) return;
  Lowering ofMembers = lowering;
  if (pendingRegion_.prepare(builder_, lowering.context.gpuKernels() != nullptr))
    ofMembers.region = &builder_;
  for (const Ref& member : pendingRegion_.members()) planOrGroup(ofMembers, member);
  planGroup(ofMembers);
  if (!builder_.region().steps.empty()) lowering.plan.add(builder_.region());
  builder_.clear();
  for (const Ref& follower : pendingRegion_.followers()) planOrGroup(lowering, follower);
  planGroup(lowering);
  pendingRegion_.clear();
}

void Planner::runObserved(const Lowering& lowering, const Ref& node, Observer& observer) {
  ++node->readers;  // so that the observer finds the value
  runPlanned(lowering);
  const ObservedArena atOnce(lowering.arena, nullptr);
  observer.before(*node);
  if (!node->done) {
    const ObservedArena inTurn(lowering.arena, &lowering.plan);
    planAlone(lowering, node);
  }
  runPlanned(lowering);
  observer.after(*node);
  --node->readers;
  node->dropValueIfUnneeded();
}

bool Planner::joinsRegion(const Lowering& lowering, const Ref& node,
                          const kernel::RegionRunner& regionRunner, bool isOnGpu) {
  const auto offer = [&] {
    return isOnGpu ? pendingRegion_.offerOnGpu(node) : pendingRegion_.offer(node, regionRunner);
  };
  PendingRegion::Place place = offer();
  if (place == PendingRegion::Place::After) {
    planWaiting(lowering);
    place = offer();
  }
  return place == PendingRegion::Place::Inside;
}

void Planner::walk(const Lowering& lowering, Observer* observer) {
  constexpr size_t kStepsAtOnce = 64;
  const ObservedArena inTurn(lowering.arena, &lowering.plan);
  const bool observesAll = observer && observer->observesAll();
  const bool fuses = lowering.context.getFusion();
  const kernel::RegionRunner* regionRunner = lowering.context.kernels().regionRunner();
  const bool isOnGpu = lowering.context.gpuKernels() != nullptr;
  for (size_t i = 0; i < order_.size(); ++i) {
    if (lowering.plan.size() >= kStepsAtOnce) runPlanned(lowering);
    const Ref node =
        std::move(order_[i].node);  // so that it can end as soon as its last user has run
    const bool isObserved =
        observer && (node->observed || observesAll) && !notes_.isRecomputed(*node);
    if ((node->done || !order_[i].computes) && !isObserved) continue;
    const bool mayWrite = isBarrier(*node);
    if (isObserved || mayWrite || !fuses) {
      planWaiting(lowering);
      if (isObserved || mayWrite) notes_.dropPackedForms();
      if (isOnGpu && fuses && !isObserved && plansWrites(lowering, *node, i)) continue;
      isObserved ? runObserved(lowering, node, *observer) : planAlone(lowering, node);
      // The program's code may have changed the back end.
      regionRunner = lowering.context.kernels().regionRunner();
      continue;
    }
    // Products read the 16 bits themselves, which often leaves this without a reader.
    if (node->readers == 0 && node->widens() && !node->kept() && !node->data &&
        node->input(0).done) {
      finish(lowering, *node);
      continue;
    }
    // An activation is as well off in a fused region, but logits are better never stored.
    const Node* next = node->op == Op::Gemm ? nodeAt(i + 1) : nullptr;
    const bool prefersEpilogue = next && next->op == Op::TopKLogSoftmax;
    if (prefersEpilogue && plansProducts(lowering, *node, i)) continue;
    if (regionRunner && (isOnGpu || pendingRegion_.concerns(*node)) &&
        joinsRegion(lowering, node, *regionRunner, isOnGpu))
      continue;
    if (!next || !plansProducts(lowering, *node, i)) planOrGroup(lowering, node);
  }
  planWaiting(lowering);
  order_.clear();
  notes_.clear();
}

void Planner::plan(const Resources& resources, Plan& plan) {
  walk({resources, plan, notes_, true}, nullptr);
}

void Planner::planAndRun(const Resources& resources, Observer* observer) {
  const FlushDenormals flush;
  const Lowering lowering{resources, plan_, notes_};
  walk(lowering, observer);
  runPlanned(lowering);
}

void Planner::abandon() {
  for (const Ref& node : unwritten_) {
    node->dropValue();
    node->done = false;
  }
  unwritten_.clear();
  group_.clear();
  pendingRegion_.clear();
  builder_.clear();
  plan_.clear();
  stack_.clear();
  order_.clear();
  notes_.clear();
}

}  // namespace weft::exec
