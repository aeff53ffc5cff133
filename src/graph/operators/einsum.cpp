// `einsum` as diagonals, sums, and a batched matrix product for each pair of factors.
#include <algorithm>
#include <bitset>
#include <tuple>

#include "graph/operators/diagonals.h"
#include "graph/operators/einsum_equation.h"
#include "weft/operators.h"

namespace weft {
namespace einstein {
namespace {

using ir::Ref;
using ir::Term;
using SubscriptSet = std::bitset<kSubscripts>;

SubscriptSet setOf(const Subscripts& subscripts) {
  SubscriptSet set;
  for (const Subscript subscript : subscripts) set.set(subscript);
  return set;
}

/// Those of `subscripts` that are in `set`, in their order.
Subscripts among(Subscripts subscripts, const SubscriptSet& set) {
  std::erase_if(subscripts, [&](Subscript subscript) { return !set[subscript]; });
  return subscripts;
}

Subscripts chained(std::initializer_list<Subscripts> lists) {
  Subscripts all;
  for (const Subscripts& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// An array whose elements lie in the order of its subscripts, whatever shape the node has. No
/// subscript repeats, and none has the extent 1.
struct Factor {
  Factor(Ref elements, Subscripts order)
      : node(std::move(elements)), subscripts(std::move(order)), set(setOf(subscripts)) {}

  Ref node;
  Subscripts subscripts;
  SubscriptSet set;
};

class Contraction {
 public:
  Contraction(const Call& call, Equation equation) : call_(call), equation_(std::move(equation)) {}

  Ref of(std::span<const Ref> operands) {
    for (size_t i = 0; i < operands.size(); ++i)
      factors_.push_back(factorOf(operands[i], equation_.inputs[i]));
    const SubscriptSet needed = setOf(equation_.output) | inAtLeast(2);
    for (Factor& factor : factors_) factor = summedTo(factor, needed);
    while (factors_.size() > 1) multiplyCheapestPair();
    const Factor& last = factors_[0];
    return ir::reshape(arranged(last, among(equation_.output, last.set)),
                       shapeOf(equation_.output));
  }

 private:
  Shape shapeOf(const Subscripts& subscripts) const {
    Shape shape{1};
    if (!subscripts.empty()) shape.resize(subscripts.size());
    for (int i = 0; i < std::ssize(subscripts); ++i)
      shape.dim(i) = equation_.extents[subscripts[i]];
    return shape;
  }

  /// A double, since a product that is never built may have more elements than an integer holds.
  double elementsOf(const SubscriptSet& set) const {
    double elements = 1;
    for (uint64_t bits = set.to_ullong(); bits != 0; bits &= bits - 1)
      elements *= equation_.extents[std::countr_zero(bits)];
    return elements;
  }

  /// The extent of one axis that stands for all of these.
  int extentOf(const Subscripts& subscripts) const {
    const double extent = elementsOf(setOf(subscripts));
    if (extent > INT_MAX)
      call_.fail("a step needs an axis of {} elements, which is too long", extent);
    return static_cast<int>(extent);
  }

  SubscriptSet inAtLeast(size_t count) const {
    std::vector<SubscriptSet> seen(count + 1);
    seen[0].set();
    for (const Factor& factor : factors_) {
      for (size_t times = count; times > 0; --times) seen[times] |= seen[times - 1] & factor.set;
    }
    return seen[count];
  }

  /// An axis of extent 1 broadcasts, so the factor does not depend on that axis's subscript.
  Factor factorOf(Ref node, const Subscripts& written) const {
    Subscripts own;
    for (int axis = 0; axis < std::ssize(written); ++axis) {
      if (node->shape[axis] != 1) own.push_back(written[axis]);
    }
    for (auto first = own.begin(); first != own.end();) {
      const Subscript subscript = *first;
      const auto second = std::find(first + 1, own.end(), subscript);
      if (second == own.end()) {
        ++first;
        continue;
      }
      node = diagonalOf(ir::reshape(node, shapeOf(own)), 0, static_cast<int>(first - own.begin()),
                        static_cast<int>(second - own.begin()));
      own.erase(second);
      own.erase(first);
      own.push_back(subscript);
      first = own.begin();
    }
    return {node, own};
  }

  Factor summedTo(const Factor& factor, const SubscriptSet& needed) const {
    if ((factor.set & ~needed).none()) return factor;
    const Shape whole = shapeOf(factor.subscripts);
    Shape kept = whole;
    for (int axis = 0; axis < rankOf(whole); ++axis) {
      if (!needed[factor.subscripts[axis]]) kept.dim(axis) = 1;
    }
    const Ref sums = ir::sumTo(ir::reshape(ir::asFloat(factor.node), whole), kept);
    return {ir::cast(sums, factor.node->type), among(factor.subscripts, needed)};
  }

  /// The factor's elements in another order of its subscripts. Neighbours that stay neighbours
  /// move as one axis.
  Ref arranged(const Factor& factor, const Subscripts& order) const {
    if (order == factor.subscripts) return factor.node;
    const auto placeOf = [&](Subscript subscript) {
      return std::ranges::find(order, subscript) - order.begin();
    };
    std::vector<Subscripts> runs;
    for (const Subscript subscript : factor.subscripts) {
      if (runs.empty() || placeOf(subscript) != placeOf(runs.back().back()) + 1)
        runs.emplace_back();
      runs.back().push_back(subscript);
    }
    if (runs.size() > Shape::kMaxRank)
      call_.fail("a step needs {} axes, of at most {}", runs.size(), Shape::kMaxRank);
    Shape shape;
    shape.resize(runs.size());
    ir::TransposeArgs axes{};
    for (int i = 0; i < rankOf(shape); ++i) {
      shape.dim(i) = extentOf(runs[i]);
      const auto comesEarlier = [&](const Subscripts& run) {
        return placeOf(run[0]) < placeOf(runs[i][0]);
      };
      axes.axes[std::ranges::count_if(runs, comesEarlier)] = static_cast<int8_t>(i);
    }
    return ir::transpose(ir::reshape(factor.node, shape), axes);
  }

  /// A factor as a batch of matrices. A product reads transposed matrices without a copy.
  struct Matrices {
    Ref node;
    bool isTransposed;
  };

  Matrices matricesOf(const Factor& factor, const Subscripts& batch, const Subscripts& rows,
                      const Subscripts& columns) const {
    const Subscripts straight = chained({batch, rows, columns});
    if (factor.subscripts != straight && factor.subscripts == chained({batch, columns, rows}))
      return {factor.node, true};
    return {arranged(factor, straight), false};
  }

  /// Sums over the shared subscripts that are not in `kept`, which has all the others.
  Factor product(const Factor& a, const Factor& b, const SubscriptSet& kept) const {
    const SubscriptSet shared = a.set & b.set;
    const Subscripts& ofLarger = (a.node->count >= b.node->count ? a : b).subscripts;
    const Subscripts batch = among(ofLarger, shared & kept);
    const Subscripts inner = among(ofLarger, shared & ~kept);
    const Subscripts rows = among(a.subscripts, ~shared);
    const Subscripts columns = among(b.subscripts, ~shared);
    const Shape shape{extentOf(batch), extentOf(rows), extentOf(columns)};
    const int depth = extentOf(inner);

    // Outer and inner products are quicker as pointwise steps than as many tiny matrices.
    if (inner.empty() || (rows.empty() && columns.empty())) {
      const auto operand = [&](const Factor& factor, const Subscripts& own, int m, int n) -> Term {
        return ir::reshape(ir::asFloat(arranged(factor, chained({batch, own, inner}))),
                           {shape[0], m, n, depth});
      };
      const Term left = operand(a, rows, shape[1], 1);
      const Ref sums = ir::sum(left * operand(b, columns, 1, shape[2]), 3);
      return {ir::cast(sums, a.node->type), chained({batch, rows, columns})};
    }
    const Matrices left = matricesOf(a, batch, rows, inner);
    const Matrices right = matricesOf(b, batch, inner, columns);
    const auto shaped = [&](const Matrices& x, int m, int n) {
      return ir::reshape(x.node, {shape[0], x.isTransposed ? n : m, x.isTransposed ? m : n});
    };
    const Ref first = shaped(left, shape[1], depth);
    const ir::GemmArgs args{shape[0], shape[1],          shape[2],          depth,
                            1,        left.isTransposed, right.isTransposed};
    return {ir::gemm(first, shaped(right, depth, shape[2]), nullptr, args, shape),
            chained({batch, rows, columns})};
  }

  /// Whether the result's order of subscripts starts on those that only `b` has.
  bool leads(const Factor& b, const Factor& a) const {
    const Subscripts own = among(equation_.output, a.set ^ b.set);
    return !own.empty() && b.set[own[0]];
  }

  // The greedy order: the pair whose product frees the most memory, and of equal ones the pair
  // with the fewest multiplications.
  void multiplyCheapestPair() {
    const SubscriptSet alwaysKept = setOf(equation_.output) | inAtLeast(3);
    const auto keptBy = [&](const Factor& a, const Factor& b) {
      return (a.set ^ b.set) | (a.set & b.set & alwaysKept);
    };
    std::tuple<double, double, size_t, size_t> best{INFINITY, INFINITY, 0, 1};
    for (size_t i = 0; i < factors_.size(); ++i) {
      for (size_t j = i + 1; j < factors_.size(); ++j) {
        const Factor& a = factors_[i];
        const Factor& b = factors_[j];
        const double growth =
            elementsOf(keptBy(a, b)) - static_cast<double>(a.node->count + b.node->count);
        best = std::min(best, {growth, elementsOf(a.set | b.set), i, j});
      }
    }
    const auto [growth, multiplications, i, j] = best;
    const Factor& a = factors_[i];
    const Factor& b = factors_[j];
    factors_[i] = leads(b, a) ? product(b, a, keptBy(a, b)) : product(a, b, keptBy(a, b));
    factors_.erase(factors_.begin() + static_cast<ptrdiff_t>(j));
  }

  const Call& call_;
  const Equation equation_;
  std::vector<Factor> factors_;
};

}  // namespace
}  // namespace einstein

Expr einsum(const std::string& equation, const std::vector<Expr>& operands) {
  constexpr size_t kMostOperands = 256;  // finding their order takes cubic time
  Call call("einsum");
  if (operands.size() > kMostOperands)
    call.fail("there are {} operands, of at most {}", operands.size(), kMostOperands);
  std::vector<ir::Ref> nodes;
  nodes.reserve(operands.size());
  for (const Expr& operand : operands) nodes.push_back(call.floats(operand));
  einstein::Contraction contraction(call, einstein::parseEquation(call, equation, nodes));
  return call.result(contraction.of(nodes), "einsum");
}

}  // namespace weft
