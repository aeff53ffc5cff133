// Turns the nodes that move data into kernels.
#include <array>

#include "core/shapes.h"
#include "exec/lowering/lower.h"
#include "exec/narrow_form.h"
#include "ir/tape.h"

namespace weft::exec {
namespace {

using ir::Node;
using kernel::Layout;

/// Part of an array: where it starts and how it is laid out.
struct Window {
  uint8_t* start;
  Layout layout;
};

Window whole(const Node& node) { return {node.data, Layout::dense(node.shape)}; }

Window rangeOf(const Node& larger, const ir::SliceArgs& range, const Node& smaller) {
  Window window = whole(larger);
  int64_t& stride = window.layout.strides[range.axis];
  window.start += range.begin * stride * static_cast<int64_t>(sizeOf(larger.type));
  window.layout.extents[range.axis] = smaller.shape[range.axis];
  stride *= range.step;
  return window;
}

void copy(const Lowering& lowering, const Node& node, const Window& from, const Window& to,
          bool accumulate = false) {
  lowering.emit(
      kernel::Copy{sizeOf(node.type), from.start, from.layout, to.start, to.layout, accumulate});
}

/// Makes `node` a view of its input from `start` on. A plan's next run would change a view of its
/// result, so a node from outside gets a copy.
void view(const Lowering& lowering, Node& node, uint8_t* start) {
  const Node& base = node.input(0);
  if (base.capture == 0 || node.capture != 0) return node.bind(base.storage, start);
  lowering.allocate(node);
  copy(lowering, node, {start, Layout::dense(node.shape)}, whole(node));
}

/// Copies an array of reals, or a number, over the whole of `node`.
void assign(const Lowering& lowering, Node& node, const kernel::Operand& value) {
  const kernel::Instruction store{Fn::Identity, {}, node.values()};
  lowering.emit(kernel::Map{node.count, {&value, 1}, {&store, 1}});
}

/// Gives `node` the value of `source`, in `source`'s own memory if that is free to take.
void startFrom(const Lowering& lowering, Node& node, const Node& source) {
  if (!lowering.takeOver(node, source)) lowering.allocate(node);
  if (node.data == source.data) return;
  if (node.type == node.tape->real) return assign(lowering, node, {source.values()});
  copy(lowering, node, whole(source), whole(node));
}

/// For kernels that write only part of their output.
void prepareZeroed(const Lowering& lowering, Node& node) {
  prepareOutput(lowering, node);
  if (node.hasAddend) return;
  if (node.type == node.tape->real) return assign(lowering, node, {});
  const MemoryPiece::PtrType zero = lowering.slot(sizeof(double));
  const kernel::Operand number;
  const kernel::Instruction store{Fn::Identity, {}, zero->data<float>()};
  lowering.emit(kernel::Map{node.tape->real == Type::float32 ? 2 : 1, {&number, 1}, {&store, 1}});
  copy(lowering, node, {zero->data(), Layout::broadcast({1}, node.shape)}, whole(node));
}

kernel::Indexing indexingOf(const Node& node, const Node& table, const Node& list) {
  const int axis = node.args.as<ir::AxisArgs>().axis;
  const int rank = rankOf(table.shape);
  const Node& indices = node.input(1);
  return {.outer = extentProduct(table.shape, 0, axis),
          .count = list.shape[axis],
          .inner = extentProduct(table.shape, axis + 1, rank),
          .extent = table.shape[axis],
          .indices = indices.values<uint32_t>(),
          .perOuter = extentProduct(indices.shape, 0, axis) != 1,
          .perInner = extentProduct(indices.shape, axis + 1, rankOf(indices.shape)) != 1,
          .elementSize = sizeOf(node.type)};
}

}  // namespace

void prepareOutput(const Lowering& lowering, Node& node) {
  if (node.hasAddend) {
    startFrom(lowering, node, *node.inputs().back());
  } else {
    lowering.allocate(node);
  }
}

void lowerView(const Lowering& lowering, Node& node) {
  view(lowering, node,
       node.input(0).data + node.args.as<ir::ViewArgs>().offset * sizeOf(node.type));
}

void lowerExpand(const Lowering& lowering, Node& node) {
  const Node& in = node.input(0);
  if (in.shape == node.shape) return startFrom(lowering, node, in);
  lowering.allocate(node);
  copy(lowering, node, {in.data, Layout::broadcast(in.shape, node.shape)}, whole(node));
}

void lowerAttentionGradients(const Lowering& lowering, Node& node) {
  startFrom(lowering, node, node.input(node.operandCount() - 1));
}

void lowerTranspose(const Lowering& lowering, Node& node) {
  Note& note = lowering.notes[node];
  const bool onlyProductsRead =
      std::exchange(note.matrixReaders, 0) == node.readers && !node.kept();
  note.isUntransposed = onlyProductsRead && !node.data && !node.hasAddend && !node.observed &&
                        lowering.context.getFusion();
  if (note.isUntransposed) return node.bind(node.input(0).storage, node.input(0).data);
  const Layout original = Layout::dense(node.input(0).shape);
  const auto order = node.args.as<ir::TransposeArgs>();
  Window from{node.input(0).data, Layout::dense(node.shape)};
  for (int axis = 0; axis < original.rank; ++axis)
    from.layout.strides[axis] = original.strides[order.axes[axis]];
  prepareOutput(lowering, node);
  copy(lowering, node, from, whole(node), node.hasAddend);
}

void lowerSlice(const Lowering& lowering, Node& node) {
  const Window from = rangeOf(node.input(0), node.args.as<ir::SliceArgs>(), node);
  if (node.isAlias()) return view(lowering, node, from.start);
  lowering.allocate(node);
  copy(lowering, node, from, whole(node));
}

void lowerPad(const Lowering& lowering, Node& node) {
  (node.isTile ? prepareOutput : prepareZeroed)(lowering, node);
  const Node& in = node.input(0);
  copy(lowering, node, whole(in), rangeOf(node, node.args.as<ir::SliceArgs>(), in),
       node.hasAddend && !node.isTile);
}

void lowerPaste(const Lowering& lowering, Node& node) {
  startFrom(lowering, node, node.input(0));
  const Node& source = node.input(1);
  copy(lowering, node, whole(source), rangeOf(node, node.args.as<ir::SliceArgs>(), source));
}

void lowerConcat(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  ir::SliceArgs range{node.args.as<ir::AxisArgs>().axis, 0, 1};
  for (const Node* part : node.inputs()) {
    copy(lowering, node, whole(*part), rangeOf(node, range, *part));
    range.begin += part->shape[range.axis];
  }
}

void lowerGather(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  const Node& table = node.input(0);
  kernel::Indexing at = indexingOf(node, table, node);
  const NarrowForm* narrow = narrowOperand(node, 0);
  if (!narrow) return lowering.emit(kernel::Gather{at, table.data, node.data});
  at.elementSize = sizeOf(narrow->type);
  const MemoryPiece::PtrType list = lowering.slot(node.count * at.elementSize);
  lowering.emit(kernel::Gather{at, narrow->memory->data(), list->data()});
  lowering.emit(kernel::Cast{node.count, list->data(), narrow->type, node.data, node.type});
}

void lowerScatterAdd(const Lowering& lowering, Node& node) {
  prepareZeroed(lowering, node);
  const Node& list = node.input(0);
  lowering.emit(kernel::Scatter{indexingOf(node, node, list), list.data, node.data, true});
}

void lowerScatter(const Lowering& lowering, Node& node) {
  startFrom(lowering, node, node.input(0));
  const Node& list = node.input(2);
  lowering.emit(kernel::Scatter{indexingOf(node, node, list), list.data, node.data, false});
}

void lowerWriteRows(const Lowering& lowering, std::span<Node* const> nodes) {
  std::array<kernel::Scatter, kernel::kMostSiblings> kernels;
  std::ranges::transform(nodes, kernels.begin(), [](Node* node) {
    const Node& table = node->input(0);
    const Node& list = node->input(2);
    table.storage->note(MemoryPiece::Access::write, table.data, table.bytes());
    node->bind(table.storage, table.data);
    return kernel::Scatter{indexingOf(*node, *node, list), list.data, node->data, false};
  });
  lowering.emitSiblings<kernel::Scatter>(std::span(kernels).first(nodes.size()));
}

}  // namespace weft::exec
