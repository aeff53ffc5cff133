#include "exec/planning/pending_region.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/shapes.h"
#include "exec/narrow_form.h"
#include "exec/planning/group.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;

constexpr int64_t kLargestRightOperand = 1 << 21;  // every strip reads it, so it must fit L3
// Bounds how long memory is kept past its last read.
constexpr size_t kMaxWaiting = RegionBuilder::kMaxTemporaries * 3 / 4;

constexpr uint32_t bitOfInput(int number) { return 1U << number; }

/// How a node's work falls into independent parts along its outermost axes.
struct Split {
  /// 0 if it does not.
  int64_t parts = 0;
  /// The inputs that every part reads, as bits.
  uint32_t sharedInputs = 0;
  bool isProductByRows = false;
  /// The parts are summed, so the result is complete only after them all.
  bool isSum = false;
};

Split splitOfPointwise(Notes& notes, const Node& node) {
  Split split{node.shape.size() > 1 ? rowCount(node.shape) : node.count};
  for (size_t i = 0; i < node.operandCount(); ++i) {
    const Node& input = node.input(i);
    if (input.count == node.count) continue;
    if (notes[input].regionRole != RegionRole::Member) {
      split.sharedInputs |= 1U << i;
      continue;
    }
    // A member can be broadcast only within a part.
    const Shape own = withRank(input.shape, rankOf(node.shape));
    const auto sameAxes = std::ranges::mismatch(own, node.shape).in1 - own.begin();
    split.parts = std::gcd(split.parts, extentProduct(own, 0, static_cast<int>(sameAxes)));
  }
  return split;
}

Split splitOfReduce(const Node& node) {
  const auto args = node.args.as<ir::ReduceArgs>();
  const Shape& shape = node.input(0).shape;
  const int64_t outer = extentProduct(shape, 0, args.first);
  if (outer > 1) return {outer};
  const bool needsCopy = node.hasAddend && (!node.data || node.data != node.input(1).data);
  if (node.count == 1 || needsCopy) return {};
  return {.parts = extentProduct(shape, args.first, args.last),
          .sharedInputs = bitOfInput(1),
          .isSum = true};
}

Split splitOfGemm(const Notes& notes, const Node& node) {
  const auto args = node.args.as<ir::GemmArgs>();
  const uint32_t bias = node.operandCount() == 3 ? bitOfInput(2) : 0;
  if (args.k == 0) return {};
  if (args.batch > 1) {
    const bool sharesA = node.input(0).count == int64_t{args.m} * args.k;
    const bool sharesB = node.input(1).count == int64_t{args.k} * args.n;
    return {args.batch, bias | (sharesA ? bitOfInput(0) : 0) | (sharesB ? bitOfInput(1) : 0)};
  }
  if (args.transA || notes.isUntransposed(node.input(0)) ||
      node.input(1).count > kLargestRightOperand)
    return {};
  return {.parts = args.m, .sharedInputs = bias | bitOfInput(1), .isProductByRows = true};
}

// Upsampling and moving the channels stand between the pointwise steps of two convolutions. A
// transpose that keeps the last axis, as of attention's heads, stays out: it would make the strips
// of the products around it whole sequences, too large for the cache.
Split splitOfCopy(Notes& notes, const Node& node) {
  const Shape& from = node.input(0).shape;
  if (node.op == Op::Expand)
    return {from.size() == node.shape.size() && from[0] == node.shape[0] && from != node.shape
                ? from[0]
                : 0};
  const auto order = node.args.as<ir::TransposeArgs>();
  const int last = rankOf(from) - 1;
  // Products may read a transpose from its input, which then has to be stored.
  const bool joins = order.axes[0] == 0 && order.axes[last] != last && !node.hasAddend &&
                     notes[node].matrixReaders == 0;
  return {joins ? from[0] : 0};
}

Split splitOf(Notes& notes, const Node& node) {
  if (node.memoized || node.count == 0) return {};
  if (isPointwise(node)) return splitOfPointwise(notes, node);
  if (node.type != Type::float32 && !node.isAlias()) return {};
  switch (node.op) {
    case Op::Reduce:
      return splitOfReduce(node);
    case Op::Gemm:
      return splitOfGemm(notes, node);
    case Op::Softmax:
    case Op::SoftmaxGrad:
    case Op::CrossEntropy:
    case Op::CrossEntropyGrad:
      return {rowCount(node.shape)};
    case Op::Norm:
      return {rowCount(node.shape), bitOfInput(1) | bitOfInput(2)};
    case Op::NormGrad:
      return {rowCount(node.shape), bitOfInput(1)};
    case Op::Transpose:
    case Op::Expand:
      return splitOfCopy(notes, node);
    case Op::Gather: {
      if (narrowOperand(node, 0)) return {};
      const int axis = node.args.as<ir::AxisArgs>().axis;
      const int64_t outer = extentProduct(node.shape, 0, axis);
      if (outer <= 1) return {node.shape[axis], bitOfInput(0)};
      return {outer, bitOfInput(1)};  // the indices may be the same for all
    }
    case Op::View:
    case Op::Detach: {
      const Node& base = node.input(0);
      return {notes[base].regionRole == RegionRole::Member && base.count == node.count ? node.count
                                                                                       : 0};
    }
    case Op::Output:
      return {notes[node.input(0)].regionRole == RegionRole::Member ? rowCount(node.shape) : 0};
    default:
      return {};
  }
}

bool isShared(uint32_t sharedInputs, size_t input) {
  return input < 32 && (sharedInputs >> input & 1) != 0;
}

/// The width of the rows by which a GPU's fused region would take a node that splits so. It is 0 if
/// any would do, and nothing if it takes no such node.
std::optional<int64_t> rowWidthOf(const Node& node, const Split& split) {
  if (split.parts == 0) return std::nullopt;
  if (isPointwise(node) || node.op == Op::View || node.op == Op::Detach) return 0;
  int64_t width = 0;
  if (node.op == Op::Norm || node.op == Op::NormGrad) width = node.shape.back();
  if (split.isSum && node.args.as<ir::ReduceArgs>().fold == Fold::Sum) width = node.count;
  const bool gathersRows = node.op == Op::Gather && split.sharedInputs == bitOfInput(0) &&
                           node.input(1).count == split.parts;
  if (gathersRows) width = node.count / split.parts;
  if (width < kernel::kNarrowestRegionRow || width > kernel::kWidestRegionRow) return std::nullopt;
  return width;
}

}  // namespace

bool PendingRegion::isRead(const Node& reader) const {
  return std::ranges::any_of(reader.inputs(), [&](const Node* input) {
    return notes_[*input].regionRole != RegionRole::None;
  });
}

bool PendingRegion::isReadWhole(const Node& reader, uint32_t sharedInputs) const {
  for (size_t i = 0; i < reader.inputs().size(); ++i) {
    const RegionRole role = notes_[reader.input(i)].regionRole;
    if (role == RegionRole::Late || (role == RegionRole::Member && isShared(sharedInputs, i)))
      return true;
  }
  return false;
}

PendingRegion::Place PendingRegion::add(const ir::Ref& node, RegionRole role) {
  notes_[*node].regionRole = role;
  members_.push_back(node);
  return Place::Inside;
}

PendingRegion::Place PendingRegion::offerOnGpu(const ir::Ref& node) {
  if (isReducedGroup_ || members_.size() >= kMaxWaiting) return Place::After;
  const Split split = splitOf(notes_, *node);
  const int64_t count = node->op == Op::Reduce ? node->input(0).count : node->count;
  const std::optional<int64_t> width = rowWidthOf(*node, split);
  const bool fits = width && (empty() || count == units_) &&
                    (*width == 0 || width_ == 0 || *width == width_) &&
                    !isReadWhole(*node, split.sharedInputs);
  if (fits) {
    units_ = count;
    width_ = std::max(width_, *width);
    return add(node, split.isSum ? RegionRole::Late : RegionRole::Member);
  }
  if (!isRead(*node)) return width && count >= units_ ? Place::After : Place::Outside;
  isReducedGroup_ = node->op == Op::Reduce && std::ranges::all_of(members_, [](const ir::Ref& own) {
                      return isPointwise(*own);
                    });
  return isReducedGroup_ ? add(node, RegionRole::Late) : Place::After;
}

PendingRegion::Place PendingRegion::offer(const ir::Ref& node,
                                          const kernel::RegionRunner& regionRunner) {
  const bool readsRegion = isRead(*node);
  if (!isLarge(*node) && !readsRegion) return Place::Outside;
  if (members_.size() + followers_.size() >= kMaxWaiting) return Place::After;

  const Split split = splitOf(notes_, *node);
  const bool needsWhole = isReadWhole(*node, split.sharedInputs);
  const int64_t ownRows = split.isProductByRows ? split.parts : INT64_MAX;
  const auto suits = [&](int64_t units, int64_t productRows, size_t bytes) {
    return split.parts > 0 && regionRunner.suits(units, productRows) &&
           bytes / units <= RegionBuilder::kMaxUnitBytes;
  };

  const int64_t units = std::gcd(units_, split.parts);
  const size_t bytes = std::max(largestBytes_, node->bytes());
  const bool nests = empty() || units == units_ || units == split.parts || readsRegion;
  if (!needsWhole && nests && suits(units, std::min(productRows_, ownRows), bytes)) {
    units_ = units;
    productRows_ = std::min(productRows_, ownRows);
    largestBytes_ = bytes;
    return add(node, split.isSum ? RegionRole::Late : RegionRole::Member);
  }
  if (!empty() && isLarge(*node) && !split.isSum && suits(split.parts, ownRows, node->bytes()))
    return Place::After;
  if (!readsRegion) return Place::Outside;
  notes_[*node].regionRole = RegionRole::Late;
  followers_.push_back(node);
  return Place::Inside;
}

bool PendingRegion::prepare(RegionBuilder& region, bool isOnGpu) {
  const auto isOfOneGroup = [&](const ir::Ref& node) {
    return isPointwise(*node) && node->count == members_[0]->count;
  };
  if (members_.size() == 1 || isReducedGroup_ || std::ranges::all_of(members_, isOfOneGroup))
    return false;
  region.begin(units_, !isOnGpu);

  // Without the members' reads, a count of 0 shows who has no other reader.
  for (const ir::Ref& member : members_) {
    for (Node* input : member->inputs()) --input->readers;
  }
  for (const ir::Ref& member : members_) {
    Note& note = notes_[*member];
    note.isTemporary = member->readers == 0 && !member->kept() && !member->data &&
                       note.regionRole == RegionRole::Member;
  }
  for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
    if ((*member)->isAlias() && !notes_[**member].isTemporary)
      notes_[(*member)->input(0)].isTemporary = false;
  }
  for (const ir::Ref& member : members_) {
    if (member->isAlias()) notes_[*member].isTemporary = notes_[member->input(0)].isTemporary;
    const Split split = splitOf(notes_, *member);
    for (size_t i = 0; i < member->inputs().size(); ++i) {
      ++member->input(i).readers;
      if (isShared(split.sharedInputs, i)) region.keep(member->input(i).storage);
    }
  }
  return true;
}

void PendingRegion::clear() {
  for (const auto* nodes : {&members_, &followers_}) {
    for (const ir::Ref& node : *nodes) {
      notes_[*node].regionRole = RegionRole::None;
      notes_[*node].isTemporary = false;
    }
  }
  members_.clear();
  followers_.clear();
  units_ = 0;
  productRows_ = INT64_MAX;
  largestBytes_ = 0;
  width_ = 0;
  isReducedGroup_ = false;
}

}  // namespace weft::exec
