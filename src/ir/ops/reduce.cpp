#include <cmath>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Shape foldedShape(Shape shape, int first, int last) {
  for (int axis = first; axis < last; ++axis) shape.dim(axis) = 1;
  return shape;
}

Ref addReduce(const Ref& a, const ReduceArgs& args, const Shape& shape) {
  return cast(a->tape->add(Op::Reduce, a->tape->real, shape, {asFloat(a)}, args), a->type);
}

// Only sums fold several axes at once.
void differentiateReduce(Gradient& g) {
  const auto args = g.node.args.as<ReduceArgs>();
  const Term x = g.x(0);
  const Term dy = reshape(g.dy, foldedShape(x->shape, args.first, args.last));
  if (args.fold == Fold::Sum) return g.add(0, scaledTo(dy, args.scale, x->shape));
  if (args.fold == Fold::Product) {
    // The product of the others, with no division, so that zeros do no harm.
    const Term before = scan(x, {args.first, Fold::Product, false, true});
    return g.add(0, dy * before * scan(x, {args.first, Fold::Product, true, true}));
  }
  const Term tied = eq(x, g.y());
  g.add(0, tied * (dy / sum(tied, args.first)));
}

// dx[i] is the sum of dy[j] * exp(x[i] - y[j]) over the j that include i. It is summed in the
// logarithmic domain, the positive and the negative part of dy apart.
Term logScanGradient(const Gradient& g, const ScanArgs& backward) {
  const Term y = g.y();
  const auto partOf = [&](const Term& dy) {
    const Term terms = where(both(gt(dy, 0), ne(y, -INFINITY)), log(dy) - y, -INFINITY);
    return exp(Term(g.x(0)) + scan(terms, backward));
  };
  return partOf(g.dy) - partOf(-Term(g.dy));
}

/// The gradient of a scan as a linear recurrence from the scan's far end.
class Recurrence {
 public:
  Recurrence(const Gradient& g, const ScanArgs& args)
      : args_(args),
        extent_(g.node.shape[args.axis]),
        dy_(args.exclusive ? ahead(g.dy, 1) : g.dy) {}

  /// At each position the element that many steps further on in the scan, or `filler`.
  Ref ahead(const Ref& a, int steps, double filler = 0) const {
    const Ref rest = slice(a, args_.axis, args_.reverse ? 0 : steps, extent_ - steps);
    const Ref end = full(*a->tape, a->type, withExtent(a->shape, args_.axis, steps), filler);
    const Ref parts[] = {args_.reverse ? end : rest, args_.reverse ? rest : end};
    return concat(parts, args_.axis);
  }

  /// r[i] = dy[i] + factor[i] * r[i + 1], where dy is that of the inclusive scan. Doubling the
  /// reach step by step needs no division. A factor of 0 cuts off even what has overflowed.
  Term solve(Term factor) const {
    Term rest = dy_;
    for (int64_t reach = 1; reach < extent_; reach *= 2) {
      const auto steps = static_cast<int>(reach);
      if (steps > 1) factor = productOrZero(factor, ahead(factor, steps / 2));
      rest = rest + productOrZero(factor, ahead(rest, steps));
    }
    return rest;
  }

 private:
  ScanArgs args_;
  int extent_;
  Ref dy_;
};

Term productScanGradient(const Gradient& g, const ScanArgs& args) {
  const Recurrence recurrence(g, args);
  const Ref before =
      args.exclusive ? g.y() : scan(g.x(0), {args.axis, args.fold, args.reverse, true});
  return productOrZero(before, recurrence.solve(recurrence.ahead(g.x(0), 1)));
}

// Slower than logScanGradient, but linear in dy and free of logarithms of 0.
Term differentiableLogScanGradient(const Gradient& g, const ScanArgs& args) {
  const Recurrence recurrence(g, args);
  const Ref y = args.exclusive ? scan(g.x(0), {args.axis, args.fold, args.reverse, false}) : g.y();
  const auto shareOf = [](const Term& logPart, const Term& logWhole) {
    return exp(where(eq(logPart, -INFINITY), -INFINITY, logPart - logWhole));
  };
  return shareOf(g.x(0), y) * recurrence.solve(shareOf(y, recurrence.ahead(y, 1, INFINITY)));
}

void differentiateScan(Gradient& g) {
  const auto args = g.node.args.as<ScanArgs>();
  const ScanArgs backward{args.axis, args.fold, !args.reverse, args.exclusive};
  if (args.fold == Fold::Sum || g.node.count == 0) return g.add(0, scan(g.dy, backward));
  if (args.fold == Fold::Product) return g.add(0, productScanGradient(g, args));
  g.add(0, g.mustCompose() ? differentiableLogScanGradient(g, args) : logScanGradient(g, backward));
}

template <class FoldArgs>
Saves savesUnlessSum(const Node& node) {
  return node.args.as<FoldArgs>().fold == Fold::Sum ? 0 : kOutput | 1;
}

}  // namespace

const OpRow kReduceRow{.label = "sum",
                       .differentiate = differentiateReduce,
                       .saves = savesUnlessSum<ReduceArgs>,
                       .accumulates = true};

Ref reduce(const Ref& a, Fold fold, int axis, double scale) {
  if (a->shape[axis] == 1 && scale == 1) return a;
  return addReduce(a, {axis, axis + 1, scale, fold}, withExtent(a->shape, axis, 1));
}

Ref mean(const Ref& a, int axis) { return reduce(a, Fold::Sum, axis, 1.0 / a->shape[axis]); }

Ref sumTo(Ref a, const Shape& shape) {
  if (a->shape == shape) return a;
  a = reshape(a, withRank(a->shape, rankOf(shape)));
  const Shape kept = withRank(shape, rankOf(a->shape));
  // The last axes go first, since a fused region can sum those within each of its strips.
  for (int last = rankOf(kept); last > 0; --last) {
    if (kept[last - 1] == a->shape[last - 1]) continue;
    int first = last - 1;
    while (first > 0 && kept[first - 1] == 1) --first;
    const Shape folded = foldedShape(a->shape, first, last);
    if (folded == kept) return addReduce(a, {first, last, 1, Fold::Sum}, shape);
    a = addReduce(a, {first, last, 1, Fold::Sum}, folded);
  }
  return reshape(a, shape);
}

const OpRow kScanRow{
    .label = "cumsum", .differentiate = differentiateScan, .saves = savesUnlessSum<ScanArgs>};

Ref scan(const Ref& a, const ScanArgs& args) {
  return cast(a->tape->add(Op::Scan, a->tape->real, a->shape, {asFloat(a)}, args), a->type);
}

}  // namespace weft::ir
