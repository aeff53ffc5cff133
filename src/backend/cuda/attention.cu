// Picks the kernels for attention.
#include "backend/cuda/attention.h"

namespace weft::kernel::cuda {
namespace {

int64_t queryElements(const Attention& a) { return a.queries * a.heads * a.headWidth; }
int64_t keyElements(const Attention& a) { return a.keys * a.keyHeads * a.headWidth; }

bool suitsTensorCores(const Stream& stream, const Attention& a) {
  return stream.multiplies(a.operandType) && a.headWidth <= kWidestHead;
}

/// Float32 stand-ins for an attention's arrays, where the tensor cores cannot take it.
class WideArrays {
 public:
  WideArrays(Stream& stream, Type type) : stream_(stream), type_(type) {}

  template <class T>
  void widen(T*& array, int64_t count) {
    if (type_ == Type::float32) return;
    float* wide = stream_.scratch(count);
    run(stream_, Cast{count, array, type_, wide, Type::float32});
    array = wide;
  }

  /// A cache's size is unknown here, so the rows that are listed are copied, in their order.
  void widenInputs(Attention& a) {
    if (type_ == Type::float32) return;
    widen(a.q, queryElements(a));
    for (const float** array : {&a.k, &a.v}) {
      if (a.keyRows) {
        *array = listedRows(a, *array);
      } else {
        widen(*array, keyElements(a));
      }
    }
    a.keyRows = nullptr;
    a.type = Type::float32;
  }

  void redirect(float*& result, int64_t count) {
    if (type_ == Type::float32) return;
    float* wide = stream_.scratch(count);
    narrowings_.push_back({count, wide, Type::float32, result, type_});
    result = wide;
  }

  void narrowResults() const {
    for (const Cast& cast : narrowings_) run(stream_, cast);
  }

  const float* listedRows(const Attention& a, const float* cache) const {
    const int64_t width = a.keyHeads * a.headWidth;
    float* rows = stream_.scratch(keyElements(a));
    forEachRow(a.keys, width, [=] __device__(int64_t key) {
      if (key >= endOfSequences(a).key) return;
      forEachOctet(width, [&](int64_t first, int count) {
        storeFloats(rows + key * width + first, count,
                    loadOctet(cache, a.type, a.keyRows[key] * width + first, count));
      });
    });
    return rows;
  }

 private:
  Stream& stream_;
  Type type_;
  std::vector<Cast> narrowings_;
};

void attendInTiles(Stream& stream, const Attention& a) {
  if (suitsTensorCores(stream, a)) return attendOnTensorCores(stream, a);
  WideArrays arrays(stream, a.type);
  Attention wide = a;
  arrays.widenInputs(wide);
  arrays.redirect(wide.out, queryElements(a));
  attendInFloat(stream, wide);
  arrays.narrowResults();
}

}  // namespace

void run(Stream& stream, const Attention& a) {
  if (a.queries == 0) return;
  if (!isDecoded(a, a.longestQuery)) attendInTiles(stream, a);
  if (isDecoded(a, 1)) attendSingly(a);
}

void run(Stream& stream, const AttentionGrad& grad) {
  const Attention& a = grad.forward;
  if (grad.dscores) clearFloats(stream, grad.dscores, scoreCount(grad));
  if (suitsTensorCores(stream, a)) return differentiateOnTensorCores(stream, grad);
  WideArrays arrays(stream, a.type);
  AttentionGrad wide = grad;
  arrays.widenInputs(wide.forward);
  arrays.widen(wide.forward.out, queryElements(a));
  arrays.widen(wide.dy, queryElements(a));
  arrays.redirect(wide.dq, queryElements(a));
  arrays.redirect(wide.dk, keyElements(a));
  arrays.redirect(wide.dv, keyElements(a));
  differentiateInFloat(stream, wide);
  arrays.narrowResults();
}

}  // namespace weft::kernel::cuda
