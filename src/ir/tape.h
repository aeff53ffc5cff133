#pragma once

#include <initializer_list>
#include <vector>

#include "core/memory_space.h"
#include "ir/memo.h"
#include "ir/node.h"
#include "ir/node_table.h"

namespace weft::ir {

/// The nodes of one graph, in the order they were built.
class Tape {
 public:
  Tape() = default;
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// Appends a primitive, or returns an equal node built since the last pass or memoized.
  Ref add(Op op, Type type, const Shape& shape, std::span<const Ref> inputs, const Args& args = {});
  Ref add(Op op, Type type, const Shape& shape, std::initializer_list<Ref> inputs,
          const Args& args = {}) {
    return add(op, type, shape, std::span(inputs.begin(), inputs.size()), args);
  }
  /// Appends a node whose inputs and flags are set. With `merges`, which needs its hash, an equal
  /// node may be returned in its place.
  Ref append(Ref node, bool merges);
  /// Lists a node that was built before this stretch of the tape, such as a parameter, as a leaf.
  void enlist(Node& node);

  /// Takes back what was appended since `pending` had this size.
  void truncate(size_t size);
  /// Ends the merging of equal nodes with those that are pending now.
  void seal() { unrun_.clear(); }
  /// Starts a new stretch, after `backward()` from `root`. Of the nodes so far, only those that the
  /// root or the program's handles lead to live on.
  void closeStretch(Node* root);
  /// Whether the node was built before this stretch.
  bool isEarlier(const Node& node) const { return node.serial < firstOfStretch_; }
  /// Adds to the history what a gradient of `root` passes through in earlier stretches.
  void recallAncestors(Node& root);
  /// The nodes that have not ended, in the order they were built.
  std::vector<Ref> aliveNodes(bool withCaptured = false) const;
  /// Gives a node that is on no list, such as a new parameter, its `serial`.
  void number(Node& node) { node.serial = nextSerial++; }
  /// Ends every node but the parameters, the memoized results and what captured steps need.
  void clear();
  /// Ends the memoized results' reuse, for when the parameters change.
  void forgetMemoized();

  /// Makes the node part of that captured step, or with 0 of none.
  void setCapture(Node& node, uint32_t number);

  void link(Node& node) {
    node.nextAlive = std::exchange(listOf(node), &node);
    if (node.nextAlive) node.nextAlive->previousAlive = &node;
  }
  void unlink(Node& node) {
    (node.previousAlive ? node.previousAlive->nextAlive : listOf(node)) = node.nextAlive;
    if (node.nextAlive) node.nextAlive->previousAlive = node.previousAlive;
  }

  /// The nodes that wait to run.
  std::vector<Ref> pending;
  /// The recorded nodes of this stretch that have run.
  std::vector<Ref> history;
  Memo memo;
  uint64_t nextSerial = 1;
  /// While a gradient rule builds nodes, the `asOf` that they get.
  uint64_t asOf = 0;
  /// What arithmetic is done in: float32, or float64 on the reference back end.
  Type real = Type::float32;
  /// Where the values lie.
  MemorySpace* space = nullptr;
  /// Whether the back end is a `kernel::GpuKernels`, which reads more arrays in 16 bits.
  bool hasGpuKernels = false;
  bool inference = false;
  /// While true, new nodes are steps of `backward()`: not trainable, recorded or merged.
  bool buildingBackward = false;
  /// Whether such steps may merge the short products that add to one gradient.
  bool mergesProducts = false;
  /// The number of the step that is being captured, or 0.
  uint32_t capture = 0;

 private:
  /// Puts a node behind those that wait.
  void list(const Ref& node);
  Node*& listOf(const Node& node) { return node.capture != 0 ? firstCaptured_ : firstAlive_; }

  NodeTable unrun_;
  /// That of the last `backward()`, for another one that names none.
  Ref lastRoot_;
  uint64_t firstOfStretch_ = 0;
  /// Whether a node of this stretch has an input from an earlier one that is no leaf.
  bool reachesBack_ = false;
  /// Captured nodes have a list of their own, so that `clear()` need not walk them.
  Node* firstAlive_ = nullptr;
  Node* firstCaptured_ = nullptr;
  size_t nextId_ = 0;
  uint64_t epoch_ = 1;
};

Node::Node(Tape& owner, Op kind, Type elementType, const Shape& extents)
    : op(kind),
      type(elementType),
      shape(extents),
      count(extents.elements<int64_t>()),
      label(rowOf(kind).label),
      tape(&owner) {
  owner.link(*this);
}

/// The nodes and all that their gradients pass through, in the order they were built.
std::vector<Ref> ancestorsOf(std::span<const Ref> nodes);

}  // namespace weft::ir
