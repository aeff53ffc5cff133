#include "weft/attention.h"

#include <algorithm>
#include <cmath>

#include "graph/operators/call.h"
#include "graph/state.h"

namespace weft {

AttentionLayout::AttentionLayout(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& queryLengths,
                                 const std::vector<IndexType>& keyLengths) {
  if (!graph) throwError("AttentionLayout: the graph is null");
  if (queryLengths.size() != keyLengths.size()) {
    throwError("AttentionLayout: {} query lengths but {} key lengths", queryLengths.size(),
               keyLengths.size());
  }
  std::vector<IndexType> starts{0, 0, 0};
  starts.reserve(3 * (queryLengths.size() + 1));
  for (size_t s = 0; s < queryLengths.size(); ++s) {
    if (keyLengths[s] == 0) throwError("AttentionLayout: sequence {} has no keys", s);
    fitsCausal_ = fitsCausal_ && queryLengths[s] <= keyLengths[s];
    queries_ += queryLengths[s];
    keys_ += keyLengths[s];
    pairs_ += size_t{queryLengths[s]} * keyLengths[s];
    if (std::max({queries_, keys_, pairs_}) > INT_MAX)
      throwError("AttentionLayout: more than 2^31 - 1 queries, keys or pairs of them");
    for (const size_t start : {queries_, keys_, pairs_})
      starts.push_back(static_cast<IndexType>(start));
  }
  rowsNeeded_ = keys_;
  offsets_ = graph->constant({toExtent(std::ssize(queryLengths) + 1), 3},
                             inits::fromVector(std::move(starts)), Type::uint32);
}

AttentionLayout::AttentionLayout(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& queryLengths,
                                 const std::vector<IndexType>& keyLengths,
                                 const std::vector<IndexType>& keyRows)
    : AttentionLayout(graph, queryLengths, keyLengths) {
  if (keyRows.size() != keys_)
    throwError("AttentionLayout: {} keys but {} key rows", keys_, keyRows.size());
  rowsNeeded_ = keyRows.empty() ? 0 : size_t{std::ranges::max(keyRows)} + 1;
  keyRows_ = graph->indices(keyRows);
}

struct AttentionBuilder {
  static Expr build(const Expr& q, const Expr& k, const Expr& v, const AttentionLayout& layout,
                    const AttentionOptions& options) {
    Call call("packedAttention");
    const ir::Ref queries = call.floats(q);
    const ir::Ref keys = call.floats(k);
    const ir::Ref values = call.floats(v);
    const int width = queries->shape.back();
    if (queries->shape.size() != 2 || keys->shape != Shape{keys->shape[0], width} ||
        values->shape != keys->shape) {
      call.fail("q, k and v must be matrices of one width, and k and v of one shape");
    }
    if (options.heads < 1 || width == 0 || width % options.heads != 0)
      call.fail("{} heads do not divide the width", options.heads);
    const auto keyCount = static_cast<size_t>(keys->shape[0]);
    const bool keysFit =
        layout.keyRows_ ? keyCount >= layout.rowsNeeded_ : keyCount == layout.keys_;
    if (static_cast<size_t>(queries->shape[0]) != layout.queries_ || !keysFit) {
      call.fail("the layout has {} query rows and {} key rows", layout.queries_,
                layout.rowsNeeded_);
    }
    if (options.causal && !layout.fitsCausal_)
      call.fail("a causal sequence has more queries than keys");
    if (!(options.dropout >= 0 && options.dropout < 1))
      call.fail("the dropout {} is outside [0, 1)", options.dropout);

    const int headWidth = width / options.heads;
    const ir::AttentionArgs args{
        .dropoutKey = options.dropout > 0 ? detail::GraphState::of(*queries).context->drawKey() : 0,
        .pairs = static_cast<uint32_t>(layout.pairs_),
        .heads = options.heads,
        .scale = options.scale != 0 ? options.scale : 1 / std::sqrt(static_cast<float>(headWidth)),
        .dropout = options.dropout,
        .causal = options.causal};
    const ir::Ref starts = call.indices(layout.offsets_);
    const ir::Ref keyRows = layout.keyRows_ ? call.indices(layout.keyRows_) : nullptr;
    return call.result(ir::attention(queries, keys, values, starts, keyRows, args), "attention");
  }
};

Expr packedAttention(Expr q, Expr k, Expr v, const AttentionLayout& layout,
                     const AttentionOptions& options) {
  return AttentionBuilder::build(q, k, v, layout, options);
}

}  // namespace weft
