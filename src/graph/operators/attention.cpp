#include "weft/attention.h"

#include <algorithm>
#include <cmath>

#include "graph/operators/attention_layout.h"
#include "graph/operators/call.h"
#include "graph/state.h"

namespace weft {

struct AttentionBuilder {
  static ir::Ref maskOf(Call& call, const AttentionBounds& bounds,
                        const AttentionOptions& options) {
    ir::Ref mask = call.operand(options.mask);
    mask = mask->isBoolean || isInt(mask->type)
               ? where(ir::Term(ir::asFloat(mask)), 0, -INFINITY).node
               : call.parameter(options.mask);
    const Shape scores{static_cast<int>(bounds.sequences), options.heads,
                       static_cast<int>(bounds.longestQuery), static_cast<int>(bounds.longestKeys)};
    if (tryBroadcast(mask->shape, scores) != scores)
      call.fail("the mask does not broadcast to {}", bracketed(scores));
    const Shape own = withRank(mask->shape, 4);
    return ir::expand(ir::reshape(mask, own), withExtent(own, 3, scores[3]));
  }

  /// `set` checks lengths against the bounds alone, so fewer rows need a check at each run.
  static ir::Ref startsWithin(Call& call, const Ptr<AttentionLayout::State>& layout, size_t queries,
                              size_t keys) {
    ir::Ref starts = call.indices(layout->starts);
    if (queries == layout->bounds.queries && keys == layout->bounds.keys) return starts;
    return ir::host(*starts->tape, starts->type, starts->shape, {&starts, 1}, [=](ir::Node& node) {
      if (layout->queriesUsed > queries || layout->keysUsed > keys) {
        throwError(
            "packedAttention: the layout has {} queries and {} keys, but q and k have only "
            "{} and {} rows",
            layout->queriesUsed, layout->keysUsed, queries, keys);
      }
      node.tape->space->copy(node.data, node.input(0).data, node.bytes());
    });
  }

  static ir::Ref build(Call& call, const ir::Ref& queries, const ir::Ref& keys,
                       const ir::Ref& values, const AttentionLayout& handle,
                       const AttentionOptions& options) {
    AttentionLayout::State& layout = handle.state();
    const AttentionBounds& bounds = layout.bounds;
    const int width = queries->shape.back();
    const int keyHeads = options.keyHeads != 0 ? options.keyHeads : options.heads;
    if (options.heads < 1 || width == 0 || width % options.heads != 0)
      call.fail("{} heads do not divide the width", options.heads);
    if (options.heads > ir::AttentionArgs::kMostHeads)
      call.fail("{} heads are too many", options.heads);
    if (keyHeads < 1 || options.heads % keyHeads != 0)
      call.fail("{} key heads do not divide {} heads", keyHeads, options.heads);
    const int headWidth = width / options.heads;
    if (keys->shape.back() != keyHeads * headWidth || values->shape != keys->shape)
      call.fail("k and v must have one shape with a width of {}", keyHeads * headWidth);
    const auto keyCount = static_cast<size_t>(rowCount(keys->shape));
    const auto queryCount = static_cast<size_t>(rowCount(queries->shape));
    const auto fits = [&](size_t rows, size_t bound) {
      return layout.staging.empty() ? rows == bound : rows <= bound;
    };
    const size_t rowsNeeded = bounds.hasKeyRows ? layout.cacheRowsUsed : bounds.keys;
    const bool keysFit = bounds.hasKeyRows ? keyCount >= rowsNeeded : fits(keyCount, rowsNeeded);
    if (!fits(queryCount, bounds.queries) || !keysFit)
      call.fail("the layout has {} query rows and {} key rows", bounds.queries, rowsNeeded);
    if (options.window < 0) call.fail("the window {} is negative", options.window);
    if (!(options.cap >= 0 && std::isfinite(options.cap)))
      call.fail("the cap {} is negative or not finite", options.cap);
    const bool needsPositions = options.causal || options.window > 0;
    if (needsPositions && !layout.hasPositions)
      call.fail("a causal or windowed sequence has more queries than keys");
    if (!(options.dropout >= 0 && options.dropout < 1))
      call.fail("the dropout {} is outside [0, 1)", options.dropout);
    if (options.dropout > 0 && bounds.hasKeyRows)
      call.fail("a layout with key rows is for decoding, and has no dropout");

    ir::AttentionInputs in{
        queries, keys, values,
        startsWithin(call, handle.state_, queryCount, bounds.hasKeyRows ? bounds.keys : keyCount)};
    if (bounds.hasKeyRows) in.keyRows = call.indices(layout.keyRows);
    if (options.mask) in.mask = maskOf(call, bounds, options);
    // The seed is a node, so that a step that runs again draws again.
    if (options.dropout > 0)
      in.seed = call.operand(call.graph().constant({2}, inits::uniform(), Type::float32));
    ir::Ref result =
        ir::attention(in,
                      {.scale = options.scale != 0 ? options.scale : 1 / std::sqrt(headWidth),
                       .dropout = options.dropout,
                       .cap = options.cap,
                       .window = options.window,
                       .longestQuery = static_cast<int>(bounds.longestQuery),
                       .longestKeys = static_cast<int>(bounds.longestKeys),
                       .heads = options.heads,
                       .causal = options.causal},
                      detail::GraphState::of(*queries).context->tensorCoreType());
    layout.needsPositions = layout.needsPositions || needsPositions;
    layout.smallestCache = std::min(layout.smallestCache, keyCount);
    return result;
  }
};

Expr packedAttention(Expr q, Expr k, Expr v, const AttentionLayout& layout,
                     const AttentionOptions& options) {
  Call call("packedAttention");
  const ir::Ref in[] = {call.floats(q), call.floats(k), call.floats(v)};
  if (in[0]->shape.size() != 2 || in[1]->shape.size() != 2)
    call.fail("q, k and v must be matrices");
  return call.result(AttentionBuilder::build(call, in[0], in[1], in[2], layout, options),
                     "attention");
}

Expr attention(Expr q, Expr k, Expr v, const AttentionOptions& options) {
  Call call("attention");
  const ir::Ref in[] = {call.floats(q), call.floats(k), call.floats(v)};
  const Shape shape = in[0]->shape;
  const Shape ofKeys = in[1]->shape;
  const int rank = rankOf(shape);
  if (rank < 2 || rankOf(ofKeys) != rank || in[2]->shape != ofKeys ||
      !std::equal(shape.begin(), shape.end() - 2, ofKeys.begin()))
    call.fail("q, k and v must have the same leading axes before two more, and k and v one shape");
  if (ofKeys[-2] == 0) call.fail("there are no keys");
  const int batch = toExtent(extentProduct(shape, 0, rank - 2));
  const AttentionLayout layout(q->graph(), std::vector<IndexType>(batch, shape[-2]),
                               std::vector<IndexType>(batch, ofKeys[-2]));
  return call.result(AttentionBuilder::build(call, in[0], in[1], in[2], layout, options),
                     "attention");
}

// With the two of each pair on an axis of their own, it is x * cos + reversed(x) * [-sin, sin].
Expr rotaryEmbedding(Expr x, const RotaryOptions& options) {
  Call call("rotaryEmbedding");
  const ir::Ref input = ir::asFloat(call.floats(x));
  const Shape& shape = input->shape;
  if (shape.size() < 2 || options.heads < 1 || shape.back() % (2 * int64_t{options.heads}) != 0)
    call.fail("needs positions by {} heads of an even width", options.heads);
  if (!(options.base > 0)) call.fail("the base {} is not positive", options.base);
  const int pairs = shape.back() / options.heads / 2;
  const int side = options.interleaved ? 4 : 3;
  const Shape ofTable = withExtent(withNewAxis({1, shape[-2], 1, pairs}, side), side, 2);
  const auto table = [&](bool isSine) -> ir::Term {
    return ir::asFloat(
        ir::computed<double>(*input->tape, ofTable, {}, [=](auto out, ir::Node& node) {
          for (int64_t i = 0; i < node.count; ++i) {
            const int64_t pair = (options.interleaved ? i / 2 : i) % pairs;
            const bool isFirst = (options.interleaved ? i : i / pairs) % 2 == 0;
            const int64_t position = options.firstPosition + i / (2 * pairs);
            const double angle = static_cast<double>(position) *
                                 std::pow(options.base, static_cast<double>(-pair) / pairs);
            out[i] = isSine ? std::sin(isFirst ? -angle : angle) : std::cos(angle);
          }
        }));
  };
  const int outer = toExtent(extentProduct(shape, 0, rankOf(shape) - 2));
  const ir::Term paired =
      ir::reshape(input, withExtent(withExtent(ofTable, 0, outer), 2, options.heads));
  const ir::Term straight = paired * table(false);
  const ir::Term reversed = ir::slice(paired, side, 1, 2, -1);
  return call.rounded(ir::reshape(multiplyAdd(reversed, table(true), straight), shape),
                      "rotaryEmbedding");
}

}  // namespace weft
