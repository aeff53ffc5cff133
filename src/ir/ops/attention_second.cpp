// The derivative of attention's gradient. No kernel computes it, so the rule spells out each
// sequence's matrix of weights in simple primitives, which can be differentiated in turn.
#include <cmath>

#include "core/random_bits.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

/// Of a sequence, the queries or the keys.
enum class Side : uint8_t { Queries, Keys };

/// The starts of the sequences, as kernel::Attention has them, while a host node runs.
class SequenceStarts {
 public:
  explicit SequenceStarts(const Node& starts)
      : view_(valueOnHost(starts)), words_(view_.data<IndexType>()) {}

  int64_t count() const { return words_[0]; }
  int64_t first(int64_t sequence, Side side) const {
    return words_[1 + 2 * sequence + (side == Side::Keys ? 1 : 0)];
  }
  int64_t length(int64_t sequence, Side side) const {
    return first(sequence + 1, side) - first(sequence, side);
  }

 private:
  HostView view_;
  const IndexType* words_;
};

/// Attention's arrays with every sequence padded to the longest. The query heads that share a key
/// head are stacked into one matrix, so the products need no copies of the keys.
class PaddedHeads {
 public:
  PaddedHeads(const AttentionArgs& args, const Ref& q, const Ref& k, Ref starts)
      : args_(args),
        starts_(std::move(starts)),
        sequences_(starts_->shape[0] / 2 - 1),
        headWidth_(q->shape.back() / args.heads),
        keyHeads_(k->shape.back() / headWidth_),
        queries_{q->shape, args.heads, args.longestQuery},
        keys_{k->shape, keyHeads_, args.longestKeys} {
    queries_.rows = rowsOf(Side::Queries);
    keys_.rows = rowsOf(Side::Keys);
  }

  Shape ofScores() const {
    return {sequences_, args_.heads, args_.longestQuery, args_.longestKeys};
  }

  /// From the shape of `q` or of `k` to `[sequences, heads, positions, headWidth]`.
  Ref padded(const Ref& a, Side side) const {
    const Layout& own = layoutOf(side);
    const int rows = toExtent(rowCount(own.shape));
    const Ref matrix = reshape(asFloat(a), {rows, own.shape.back()});
    const Ref picked = select(pad(matrix, {0, 0, 1}, toExtent(int64_t{rows} + 1)), 0, own.rows);
    return swapAxes(reshape(picked, {sequences_, own.longest, own.heads, headWidth_}), 1, 2);
  }

  Ref packed(const Ref& a, Side side) const {
    const Layout& own = layoutOf(side);
    const int rows = toExtent(rowCount(own.shape));
    const Ref matrix = reshape(swapAxes(a, 1, 2), {own.rows->shape[0], own.shape.back()});
    const Ref placed = scatterAdd(matrix, 0, own.rows, toExtent(int64_t{rows} + 1));
    return reshape(slice(placed, 0, 0, rows), own.shape);
  }

  /// The product of each query's row with each key's.
  Term pairs(const Ref& queries, const Ref& keys, double scale) const {
    return gemm(queries, keys, nullptr,
                {batch(), stacked(), args_.longestKeys, headWidth_, scale, false, true},
                ofScores());
  }
  /// For each query, the weighted sum of the keys' rows.
  Term overKeys(const Ref& weights, const Ref& keys, double scale) const {
    return gemm(weights, keys, nullptr, {batch(), stacked(), headWidth_, args_.longestKeys, scale},
                withExtent(ofScores(), 3, headWidth_));
  }
  /// For each key, the weighted sum of the queries' rows.
  Term overQueries(const Ref& weights, const Ref& queries, double scale) const {
    return gemm(weights, queries, nullptr,
                {batch(), args_.longestKeys, headWidth_, stacked(), scale, true},
                {sequences_, keyHeads_, args_.longestKeys, headWidth_});
  }

  /// 1 where a query sees a key, before any mask, and 0 elsewhere.
  Term visible() const {
    return scoreTable(1, {starts_}, [args = args_](const SequenceStarts& starts, Node&) {
      return [&starts, args](int64_t sequence, int64_t /*head*/, int64_t query, int64_t key) {
        const int64_t ahead = key - query - starts.length(sequence, Side::Keys) +
                              starts.length(sequence, Side::Queries);
        return (!args.causal || ahead <= 0) && (args.window == 0 || std::abs(ahead) < args.window);
      };
    });
  }

  /// 1 for the weights that the kernel's dropout kept, and 0 for the others.
  Term kept(const Ref& seed) const {
    return scoreTable(
        args_.heads, {starts_, seed}, [args = args_](const SequenceStarts& starts, Node& node) {
          const uint64_t random = kernel::keyOfSeed(valueOnHost(node.input(1)).data<uint32_t>());
          return
              [&starts, args, random](int64_t sequence, int64_t head, int64_t query, int64_t key) {
                const int64_t row = starts.first(sequence, Side::Queries) + query;
                return kernel::randomUnit(random, kernel::positionOfWeight(
                                                      row, key, head, args.heads)) >= args.dropout;
              };
        });
  }

 private:
  struct Layout {
    Shape shape;
    int heads, longest;
    /// The row for each padded position. Padding takes one more row, of zeros, after the last.
    Ref rows;
  };

  const Layout& layoutOf(Side side) const { return side == Side::Keys ? keys_ : queries_; }
  int batch() const { return toExtent(int64_t{sequences_} * keyHeads_); }
  int stacked() const { return toExtent(int64_t{args_.heads / keyHeads_} * args_.longestQuery); }

  // The lengths may be data, so the tables are nodes.
  Ref rowsOf(Side side) const {
    const Layout& own = layoutOf(side);
    const Shape shape{toExtent(int64_t{sequences_} * own.longest), 1};
    return computed<IndexType>(
        *starts_->tape, shape, {&starts_, 1},
        [side, longest = own.longest, padding = rowCount(own.shape)](auto out, Node& node) {
          const SequenceStarts starts(node.input(0));
          std::ranges::fill(out, padding);
          for (int64_t s = 0; s < starts.count(); ++s) {
            for (int64_t i = 0; i < starts.length(s, side); ++i)
              out[s * longest + i] = starts.first(s, side) + i;
          }
        });
  }

  /// `prepare(starts, node)` gives the test of a sequence, head, query and key. Padding fails.
  template <class Prepare>
  Term scoreTable(int heads, std::initializer_list<Ref> inputs, Prepare prepare) const {
    const Shape shape = withExtent(ofScores(), 1, heads);
    return asFloat(computed<float>(*starts_->tape, shape, inputs, [=](auto out, Node& node) {
      const SequenceStarts starts(node.input(0));
      const auto passes = prepare(starts, node);
      std::ranges::fill(out, 0);
      for (int64_t matrix = 0; matrix < starts.count() * heads; ++matrix) {
        const int64_t sequence = matrix / heads;
        for (int64_t i = 0; i < starts.length(sequence, Side::Queries); ++i) {
          float* row = &out[(matrix * shape[2] + i) * shape[3]];
          for (int64_t j = 0; j < starts.length(sequence, Side::Keys); ++j)
            row[j] = passes(sequence, matrix % heads, i, j) ? 1 : 0;
        }
      }
    }));
  }

  AttentionArgs args_;
  Ref starts_;
  int sequences_, headWidth_, keyHeads_;
  Layout queries_, keys_;
};

/// The softmax over the keys, with zeros for a query that sees none.
Term weightsOf(const Term& scores) {
  const Term isBlind = eq(Term(reduce(detach(scores), Fold::Max, 3)), -INFINITY);
  return where(isBlind, 0, softmax(where(isBlind, 0, scores), false));
}

// The gradients are linear in dy. So their inner product with the incoming gradient equals that of
// dy with the change of attention's result when q, k, v and the mask move along the incoming
// gradient's four parts. The rule differentiates that product.
void differentiateAttentionGradients(Gradient& g) {
  const auto args = g.node.args.as<AttentionArgs>();
  if (g.x(0)->count == 0) return;
  const int dyInput = args.resultInput();
  const PaddedHeads heads(args, g.x(0), g.x(1), g.x(AttentionArgs::kStartsInput));
  int64_t offset = 0;
  const auto nextPart = [&](const Shape& shape) {
    return part(g.dy, std::exchange(offset, offset + shape.elements<int64_t>()), shape);
  };
  const Ref q = heads.padded(g.x(0), Side::Queries);
  const Ref k = heads.padded(g.x(1), Side::Keys);
  const Ref v = heads.padded(g.x(2), Side::Keys);
  const Ref dy = heads.padded(g.x(dyInput), Side::Queries);
  const Ref qTangent = heads.padded(nextPart(g.x(0)->shape), Side::Queries);
  const Ref kTangent = heads.padded(nextPart(g.x(1)->shape), Side::Keys);
  const Ref vTangent = heads.padded(nextPart(g.x(2)->shape), Side::Keys);
  const Term maskTangent = offset < g.node.count ? Term(nextPart(g.x(args.maskInput())->shape)) : 0;

  const Term products = heads.pairs(q, k, args.scale);
  const bool isCapped = args.cap > 0;
  const Term squashed = isCapped ? tanh(products / args.cap) : 0;
  const auto throughCap = [&](const Term& a) { return isCapped ? tanhBack(a, squashed) : a; };
  Term scores = isCapped ? squashed * args.cap : products;
  if (args.hasMask) scores = scores + g.x(args.maskInput());
  const Term weights = weightsOf(where(heads.visible(), scores, -INFINITY));
  const auto centered = [&](const Term& a) { return a - sum(a * weights, 3); };
  const Term dropout =
      args.hasSeed() ? heads.kept(g.x(args.seedInput())) / (1.0 - args.dropout) : 1;
  const auto dropped = [&](const Term& a) { return args.hasSeed() ? a * dropout : a; };

  const Term productsTangent =
      heads.pairs(qTangent, k, args.scale) + heads.pairs(q, kTangent, args.scale);
  const Term logWeightsTangent = centered(throughCap(productsTangent) + maskTangent);
  const Term droppedTangent = dropped(weights * logWeightsTangent);
  if (g.wants(dyInput)) {
    const Term change =
        heads.overKeys(droppedTangent, v, 1) + heads.overKeys(dropped(weights), vTangent, 1);
    g.add(dyInput, heads.packed(change, Side::Queries));
  }
  if (g.wants(2)) g.add(2, heads.packed(heads.overQueries(droppedTangent, dy, 1), Side::Keys));
  const bool wantsMask = args.hasMask && g.wants(args.maskInput());
  if (!g.wants(0) && !g.wants(1) && !wantsMask) return;

  const Term weightsGradient = centered(dropped(heads.pairs(dy, v, 1)));
  const Term ofScores = weights * centered(logWeightsTangent * weightsGradient +
                                           dropped(heads.pairs(dy, vTangent, 1)));
  if (wantsMask) g.add(args.maskInput(), sumTo(ofScores, g.x(args.maskInput())->shape));
  const Term ofTangent = throughCap(weights * weightsGradient);
  Term ofProducts = throughCap(ofScores);
  if (isCapped) ofProducts = ofProducts - ofTangent * productsTangent * squashed * (2 / args.cap);
  if (g.wants(0)) {
    const Term share =
        heads.overKeys(ofProducts, k, args.scale) + heads.overKeys(ofTangent, kTangent, args.scale);
    g.add(0, heads.packed(share, Side::Queries));
  }
  if (g.wants(1)) {
    const Term share = heads.overQueries(ofProducts, q, args.scale) +
                       heads.overQueries(ofTangent, qTangent, args.scale);
    g.add(1, heads.packed(share, Side::Keys));
  }
}

}  // namespace

const OpRow kAttentionGradientsRow{.label = "attention'",
                                   .differentiate = differentiateAttentionGradients,
                                   .saves = always<kEveryInput>};

}  // namespace weft::ir
