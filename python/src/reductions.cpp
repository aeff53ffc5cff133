// Reductions, scans and ranking.
#include <weft/operators.h>

#include "arrays.h"
#include "bindings.h"
#include "integers.h"

namespace weft::python {
namespace {

using MaybeAxes = std::optional<Integers>;
using MaybeType = std::optional<DType>;

/// The axes that a reduction folds, and what remains.
class FoldedAxes {
 public:
  FoldedAxes(const char* name, const Value& x, const MaybeAxes& axes, bool keepsAxes) {
    const std::vector<int> extents = x.extents();
    for (int axis = 0; !axes && axis < x.rank(); ++axis) folded_.push_back(axis);
    for (const int given : axes ? axes->values : std::vector<int>()) {
      if (std::ranges::count(folded_, x.axis(name, given)) > 0)
        fail(Mistake::value, "{}: axis {} is named twice", name, given);
      folded_.push_back(x.axis(name, given));
    }
    std::ranges::sort(folded_);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool isFolded = std::ranges::count(folded_, axis) > 0;
      if (!isFolded) order_.push_back(axis);
      if (!isFolded || keepsAxes) remaining_.push_back(isFolded ? 1 : extents[axis]);
    }
    order_.insert(order_.end(), folded_.begin(), folded_.end());
    terms_ = x.node->shape().fromAxes(folded_).elements();
  }

  /// How many elements each result has behind it.
  int terms() const { return terms_; }
  const std::vector<int>& remaining() const { return remaining_; }

  /// A matrix with a row for each result.
  Expr rowsOf(const Expr& x) const {
    return reshape(std::ranges::is_sorted(order_) ? x : transpose(x, order_),
                   {Integers{remaining_}.shape().elements(), terms_});
  }

  /// The elements with all folded axes as one, and that axis.
  std::pair<Expr, int> along(const Expr& x) const {
    if (folded_.size() == 1) return {x, folded_[0]};
    return {rowsOf(x), 1};
  }

 private:
  std::vector<int> folded_, order_, remaining_;
  int terms_;
};

/// NumPy adds and multiplies integers in 64 bits.
Type accumulatorOf(Type type) { return isUnsignedInt(type) ? Type::uint64 : Type::int64; }

Value inType(const Value& x, const MaybeType& dtype) {
  return dtype ? x.as(typeIn(x.graph, *dtype)) : x;
}

struct Reduction {
  const char* name;
  const char* what;
  Expr (*ofFloats)(Expr, int);
  /// The result for no elements, if there is one.
  std::optional<double> ofNothing;
  /// Null if integers become floats.
  IntegerFunction ofIntegers = nullptr;

  Value operator()(const Value& x, const FoldedAxes& axes) const {
    if (axes.terms() == 0 && !ofNothing)
      fail(Mistake::value, "{}: shape {} has no elements there to choose from", name,
           tupleText(x.extents()));
    return resultOf(x, axes).reshaped(axes.remaining());
  }

  /// The everyday case, without the bookkeeping of FoldedAxes. Null for any other.
  std::optional<Value> ofFloatsAlongOneAxis(const Value& x, const MaybeAxes& axes,
                                            bool keepsAxes) const {
    if (!isFloat(x.type()) || x.count() == 0 || (axes ? axes->values.size() != 1 : keepsAxes))
      return {};
    if (!axes) return Value{x.graph, ofFloats(flatten(x.node), 0), {true}};
    const int axis = x.axis(name, axes->values[0]);
    Value result{x.graph, ofFloats(x.node, axis)};
    if (keepsAxes) return result;
    std::vector<int> extents = x.extents();
    extents.erase(extents.begin() + axis);
    return result.reshaped(extents);
  }

  Value resultOf(const Value& x, const FoldedAxes& axes) const {
    constexpr int kMostCountedInFloats = 1 << 24;
    const Type type = x.type();
    const bool picks = !ofNothing;
    if (type == kBool && picks) return {x.graph, folded(x.floats(), axes), {false, Kind::boolean}};
    if (type == kBool && axes.terms() <= kMostCountedInFloats) {
      const Type real = promoted(x.graph.floatType(), Type::float32);
      const Expr result = folded(cast(x.node, real), axes);
      return {x.graph, cast(result, ofIntegers ? Type::int64 : x.graph.floatType())};
    }
    if (!isFloat(type) && ofIntegers) {
      return {x.graph,
              foldedIntegers(name, ofIntegers, static_cast<int>(ofNothing.value_or(0)),
                             axes.rowsOf(x.integers()), picks ? type : accumulatorOf(type))};
    }
    if (!isFloat(type) && std::string_view(name) == "mean")
      return {x.graph, meanOfIntegers(axes.rowsOf(x.integers()), x.graph.floatType())};
    return {x.graph, folded(x.floats(), axes)};
  }

  // The engine refuses an empty axis. Padding it, unlike a constant, keeps the result trainable.
  Expr folded(const Expr& floats, const FoldedAxes& axes) const {
    const auto [x, axis] = axes.along(floats);
    return ofFloats(axes.terms() == 0 ? pad(x, axis, 0, 1, ofNothing.value_or(0)) : x, axis);
  }
};

const Reduction kReductions[] = {{"sum", "sum", sum, 0, exact::add},
                                 {"prod", "product", prod, 1, exact::multiply},
                                 {"mean", "mean", mean, NAN},
                                 {"max", "maximum", max, {}, exact::maximum},
                                 {"min", "minimum", min, {}, exact::minimum},
                                 {"logsumexp", "log(sum(exp(x)))", logsumexp, -INFINITY}};

const Reduction kVariance{"var", "variance", var, NAN};
const Reduction kDeviation{"std", "standard deviation", weft::std, NAN};

Value spread(const Reduction& reduction, Value x, const MaybeAxes& axis, bool keepsAxes,
             double ddof) {
  const FoldedAxes axes(reduction.name, x, axis, keepsAxes);
  // Large integers that lie close together would all round to one float.
  if (isInt(x.type()) && axes.terms() > 0) {
    const FoldedAxes kept(reduction.name, x, axis, true);
    const Expr least =
        foldedIntegers(reduction.name, exact::minimum, 0, kept.rowsOf(x.numbers()), x.type());
    x = x.like(mappedIntegers(reduction.name, exact::subtract, x.numbers(),
                              reshape(least, Integers{kept.remaining()}.shape()), Type::uint64));
  }
  Value biased = reduction(x, axes);
  if (ddof == 0) return biased;
  const double factor = axes.terms() / std::max(axes.terms() - ddof, 0.0);
  return biased.like(biased.node * (&reduction == &kDeviation ? std::sqrt(factor) : factor));
}

/// Without an axis, NumPy works along all elements.
std::pair<Value, int> alongAxis(const char* name, const Value& x, std::optional<int> axis) {
  if (axis) return {x, x.axis(name, *axis)};
  return {x.moved(flatten(x.node)), 0};
}

Value positionOfExtreme(const char* name, bool isLargest, const Value& x, std::optional<int> given,
                        bool keepsAxes) {
  const FoldedAxes axes(name, x, given ? MaybeAxes({{*given}}) : std::nullopt, keepsAxes);
  if (axes.terms() == 0)
    fail(Mistake::value, "{}: shape {} has no elements there to choose from", name,
         tupleText(x.extents()));
  const auto [elements, axis] = axes.along(x.numbers());
  Value position{x.graph, nullptr, {false, Kind::index}};
  if (isLargest) {
    position.node = topkIndices(elements, 1, axis);
  } else {
    const auto [least, where] = argmin(elements, axis);
    removeAsRoot(least);
    position.node = where;
  }
  return position.reshaped(axes.remaining());
}

Value firstInOrder(const Value& x, int count, int axis, bool descending) {
  Shape shape = x.node->shape();
  shape.dim(axis) = count;
  return {x.graph,
          count == 0 ? x.graph->zeros(shape, Type::uint32)
                     : topkIndices(x.numbers(), count, axis, descending),
          {false, Kind::index}};
}

void bindRanking(nb::module_& module) {
  for (const bool isLargest : {true, false}) {
    const char* name = isLargest ? "argmax" : "argmin";
    module.def(
        name,
        [name, isLargest](const Value& x, std::optional<int> axis, bool keepsAxes) {
          return positionOfExtreme(name, isLargest, x, axis, keepsAxes);
        },
        "x"_a, "axis"_a = nb::none(), "keepdims"_a = false,
        "The first position of the extreme value along the axis, or else among all elements.");
  }
  for (const bool givesValues : {true, false}) {
    const char* name = givesValues ? "sort" : "argsort";
    module.def(
        name,
        [name, givesValues](const Value& all, std::optional<int> given, bool descending) {
          const auto [x, axis] = alongAxis(name, all, given);
          const Value order = firstInOrder(x, x.node->shape()[axis], axis, descending);
          return givesValues ? x.moved(gather(x.node, axis, order.node)) : order;
        },
        "x"_a, "axis"_a.none() = -1, "descending"_a = false,
        givesValues ? "The values in order, the smallest first and NaN last."
                    : "The positions that sort the values. Equal values keep their order.");
  }
  module.def(
      "topk",
      [](const Value& x, int k, int given, bool descending) {
        const int axis = x.axis("topk", given);
        if (k == 0) {
          const Value none = firstInOrder(x, 0, axis, descending);
          return std::tuple(x.moved(gather(x.node, axis, none.node)), none);
        }
        const Value numbers = x.as(x.type());
        const auto [values, positions] = topk(numbers.node, k, axis, descending);
        return std::tuple(numbers.moved(values), Value{x.graph, positions, {false, Kind::index}});
      },
      "x"_a, "k"_a, "axis"_a = -1, "descending"_a = true,
      "The k largest values in order, and their positions.");
}

void bindScans(nb::module_& module) {
  const auto bindScan = [&](const char* name, Expr (*ofFloats)(Expr, int, bool, bool),
                            IntegerFunction ofIntegers, int start, const char* doc) {
    module.def(
        name,
        [=](const Value& all, std::optional<int> given, bool reverse, bool exclusive,
            const MaybeType& dtype) -> Value {
          const auto [x, axis] = alongAxis(name, inType(all, dtype), given);
          if (isFloat(x.type())) return {x.graph, ofFloats(x.node, axis, reverse, exclusive)};
          return inType({x.graph, scannedIntegers(name, ofIntegers, start, x.integers(), axis,
                                                  reverse, exclusive, accumulatorOf(x.type()))},
                        dtype);
        },
        "x"_a, "axis"_a = nb::none(), "reverse"_a = false, "exclusive"_a = false, nb::kw_only(),
        "dtype"_a = nb::none(), doc);
  };
  bindScan("cumsum", cumsum, exact::add, 0,
           "Running sums along the axis, or else of all elements.");
  bindScan("cumprod", cumprod, exact::multiply, 1,
           "Running products along the axis, or else of all elements.");
  module.def(
      "logcumsumexp",
      [](const Value& x, int axis, bool reverse, bool exclusive, bool fast) {
        return x.like(
            logcumsumexp(x.floats(), x.axis("logcumsumexp", axis), reverse, exclusive, fast));
      },
      "x"_a, "axis"_a, "reverse"_a = false, "exclusive"_a = false, "fast"_a = false,
      "log(cumsum(exp(x))) without overflow.");
}

}  // namespace

void bindReductions(nb::module_& module) {
  const auto docOf = [](const Reduction& reduction) {
    return formatMessage("The {} over the axes, or else of all elements.", reduction.what);
  };
  for (const Reduction& reduction : kReductions) {
    module.def(
        reduction.name,
        [&reduction](const Value& x, const MaybeAxes& axes, bool keepsAxes,
                     const MaybeType& dtype) {
          std::optional<Value> result;
          if (!dtype) result = reduction.ofFloatsAlongOneAxis(x, axes, keepsAxes);
          if (result) return *std::move(result);
          return inType(reduction(inType(x, dtype), {reduction.name, x, axes, keepsAxes}), dtype);
        },
        "x"_a, "axis"_a = nb::none(), "keepdims"_a = false, nb::kw_only(), "dtype"_a = nb::none(),
        docOf(reduction).c_str());
  }
  for (const Reduction* reduction : {&kVariance, &kDeviation}) {
    module.def(
        reduction->name,
        [reduction](const Value& x, const MaybeAxes& axes, bool keepsAxes, double ddof) {
          return spread(*reduction, x, axes, keepsAxes, ddof);
        },
        "x"_a, "axis"_a = nb::none(), "keepdims"_a = false, nb::kw_only(), "ddof"_a = 0,
        (docOf(*reduction) + " The divisor is their number less ddof.").c_str());
  }
  bindRanking(module);
  bindScans(module);
}

}  // namespace weft::python
