#include "backend/cost.h"

#include <set>

namespace weft::kernel {
namespace {

constexpr int64_t kFloat = sizeof(float);

int64_t bytesOf(int64_t count, size_t elementSize) {
  return count * static_cast<int64_t>(elementSize);
}

Cost perElement(const char* name, int64_t count, int64_t flops, int64_t arrays) {
  return {name, count * flops, count * arrays * kFloat};
}

int64_t listBytes(const Indexing& at) {
  return bytesOf(at.outer * at.count * at.inner, at.elementSize);
}

const char* nameOfProduct(WeightEncoding encoding) {
  if (encoding.bits == 4) return "product, int4";
  if (encoding.kind == WeightEncoding::kInteger)
    return encoding.bits == 8 ? "product, int8" : "product, int16";
  if (encoding == kBFloat16Weights) return "product, bfloat16 weights";
  return encoding == kFloat16Weights ? "product, float16 weights" : "product, float32 weights";
}

/// The bytes of a fused region's steps that stay in a cache or in registers.
class Spared {
 public:
  explicit Spared(const FusedRegion& region) : region_(region) {}

  void add(const Map& map) {
    for (const Operand& input : map.inputs) {
      if (!input.layout) read(input.data, bytesOf(map.count, sizeOf(input.type)));
    }
    for (const Instruction& step : map.program)
      write(step.out, bytesOf(map.count, sizeOf(step.type)));
  }
  void add(const Reduce& reduce) { add(reduce.source); }
  void add(const Copy& copy) {
    const int64_t size = bytesOf(copy.toLayout.count(), copy.elementSize);
    read(copy.from, size);
    write(copy.to, size);
  }
  void add(const Gather& gather) { write(gather.list, listBytes(gather.at)); }
  void add(const Gemm& g) {
    read(g.a.data, bytesOf(g.batch * g.m * g.k, sizeOf(g.a.type)));
    if (g.accumulate) read(g.c, g.batch * g.m * g.n * kFloat);
    write(g.c, g.batch * g.m * g.n * kFloat);
  }
  void add(const Softmax& s) { rows(s, {s.in}, s.out); }
  void add(const SoftmaxGrad& s) { rows(s, {s.dy, s.y}, s.out); }
  void add(const CrossEntropy& loss) { rows(loss, {loss.logits}, nullptr); }
  void add(const CrossEntropyGrad& grad) { rows(grad.forward, {grad.forward.logits}, grad.out); }
  void add(const Norm& norm) { rows(norm, {norm.x}, norm.out); }
  void add(const NormGrad& grad) { rows(grad.forward, {grad.forward.x, grad.dy}, grad.out); }

  int64_t bytes = 0;

 private:
  void rows(const auto& kernel, std::initializer_list<const float*> inputs, const float* out) {
    for (const float* input : inputs) read(input, kernel.rows * kernel.columns * kFloat);
    write(out, kernel.rows * kernel.columns * kFloat);
  }
  void read(const void* array, int64_t size) {
    if (array && !met_.insert(array).second) bytes += size;
  }
  void write(const void* array, int64_t size) {
    met_.insert(array);
    if (region_.isTemporary(array)) bytes += size;
  }

  const FusedRegion& region_;
  std::set<const void*> met_;
};

}  // namespace

Cost costOf(const Map& map) {
  size_t bytes = 0;
  for (const Operand& input : map.inputs)
    bytes += input.data && !input.layout ? sizeOf(input.type) : 0;
  for (const Instruction& step : map.program) bytes += step.out ? sizeOf(step.type) : 0;
  return {"map", map.count * std::ssize(map.program), bytesOf(map.count, bytes)};
}

Cost costOf(const Reduce& reduce) {
  const Cost source = costOf(reduce.source);
  return {"reduce", source.flops + reduce.source.count,
          source.bytes + reduce.outer * reduce.inner * kFloat};
}

Cost costOf(const Scan& scan) {
  return perElement("scan", scan.outer * scan.extent * scan.inner, 1, 2);
}

Cost costOf(const Copy& copy) {
  return {"copy", 0, 2 * bytesOf(copy.toLayout.count(), copy.elementSize)};
}

Cost costOf(const Cast& cast) {
  return {"cast", 0, bytesOf(cast.count, sizeOf(cast.fromType) + sizeOf(cast.toType))};
}

Cost costOf(const Compare& compare) {
  return {"compare", compare.count, 3 * bytesOf(compare.count, sizeOf(compare.type))};
}

Cost costOf(const Gather& gather) { return {"gather", 0, 2 * listBytes(gather.at)}; }
Cost costOf(const Scatter& scatter) { return {"scatter", 0, 2 * listBytes(scatter.at)}; }

Cost costOf(const TopK& topk) {
  return {"topk", topk.rows * topk.columns, bytesOf(topk.rows * topk.columns, sizeOf(topk.type))};
}

Cost costOf(const Random& random) { return perElement("random", random.count, 1, 1); }

Cost costOf(const Gemm& g) {
  const int64_t ofRows = bytesOf(g.m * g.k, sizeOf(g.a.type)) +
                         bytesOf(g.m * g.n, sizeOf(g.cType)) * (g.accumulate ? 2 : 1);
  if (g.weights) {
    const int64_t weightBytes = QuantizedMatrix::hasEncoding(g.encoding)
                                    ? QuantizedMatrix{g.k, g.n, g.encoding.bits}.words() * kFloat
                                    : g.k * g.n * g.encoding.bits / 8;
    return {nameOfProduct(g.encoding), 2 * g.m * g.n * g.k, weightBytes + ofRows};
  }
  const Type ofB = g.packedB ? g.operandType : g.b.type;
  return {"gemm", 2 * g.batch * g.m * g.n * g.k,
          g.batch * (ofRows + bytesOf(g.k * g.n, sizeOf(ofB)))};
}

Cost costOf(const Pack& pack) {
  return {"pack", 0, bytesOf(pack.k * pack.n, sizeOf(pack.b.type) + sizeOf(pack.operandType))};
}

Cost costOf(const PackWeights& pack) { return perElement("pack", pack.k * pack.n, 0, 2); }

Cost costOf(const UnpackColumns& unpack) {
  return perElement("gather", unpack.count * unpack.k, 0, 2);
}

Cost costOf(const TopKLogSoftmax& kernel) {
  const Cost alone = perElement("top-k of softmax", kernel.rows * kernel.columns, 5, 1);
  if (!kernel.product) return alone;
  const Cost product = costOf(*kernel.product);
  return {"product + top-k of softmax", product.flops, product.bytes - alone.bytes};
}

Cost costOf(const Softmax& softmax) {
  return perElement("softmax", softmax.rows * softmax.columns, 5, 2);
}

Cost costOf(const SoftmaxGrad& grad) {
  return perElement("softmax gradient", grad.rows * grad.columns, 4, 3);
}

Cost costOf(const CrossEntropy& loss) {
  const int64_t count = loss.rows * loss.columns;
  return {"cross-entropy", 5 * count, bytesOf(count, sizeOf(loss.type))};
}

Cost costOf(const CrossEntropyGrad& grad) {
  const Cost forward = costOf(grad.forward);
  return {"cross-entropy gradient", forward.flops, 2 * forward.bytes};
}

Cost costOf(const Norm& norm) { return perElement("norm", norm.rows * norm.columns, 8, 2); }

Cost costOf(const NormGrad& grad) {
  return perElement("norm gradient", grad.forward.rows * grad.forward.columns, 15, 3);
}

// The lengths are the kernel's to read, so this takes the bounds and sequences of equal length.
Cost costOf(const Attention& a) {
  const int64_t width = a.heads * a.headWidth;
  const int64_t sequences = std::max<int64_t>(a.sequences, 1);
  int64_t seen = (a.causal ? a.keys - (a.queries - sequences) / 2 : a.keys) / sequences;
  if (a.window > 0) seen = std::min(seen, a.causal ? a.window : 2 * a.window - 1);
  return {"attention", 4 * width * a.queries * std::max<int64_t>(seen, 1),
          bytesOf(2 * width * (a.queries + a.keys), sizeOf(a.type))};
}

// Five products for the forward pass's two, since the scores are computed again.
Cost costOf(const AttentionGrad& grad) {
  const Cost forward = costOf(grad.forward);
  return {"attention gradient", forward.flops / 2 * 5, 2 * forward.bytes};
}

Cost costOf(const Convolution& c) {
  const int64_t filters = c.windows.taps() * c.inputs / c.groups * c.outputs;
  return {"convolution", 2 * c.windows.count() * filters,
          (c.windows.pixels() * c.inputs + filters + c.windows.count() * c.outputs) * kFloat};
}

Cost costOf(const PackFilters& pack) {
  const Convolution& c = pack.convolution;
  return perElement("pack", c.windows.taps() * c.inputs / c.groups * c.outputs, 0, 2);
}

Cost costOf(const InputGrad& grad) {
  const Cost forward = costOf(grad.forward);
  return {"transposed convolution", forward.flops, forward.bytes};
}

Cost costOf(const FilterGrad& grad) {
  const Cost forward = costOf(grad.forward);
  return {"filter gradient", forward.flops, forward.bytes};
}

Cost costOf(const MaxPool& pool) {
  const Windows& w = pool.windows;
  return {"max pool", w.count() * w.taps() * pool.channels,
          (w.pixels() + w.count()) * pool.channels * kFloat};
}

Cost costOf(const MaxPoolGrad& grad) {
  const Cost forward = costOf(grad.forward);
  return {"max pool gradient", 4 * forward.flops, 2 * forward.bytes};
}

Cost costOf(const FusedRegion& region) {
  Cost total{"fused region"};
  Spared spared(region);
  const auto add = [&](const auto& kernel) {
    const Cost own = costOf(kernel);
    total.flops += own.flops;
    total.bytes += own.bytes;
    spared.add(kernel);
  };
  for (const Step& step : region.steps) std::visit(add, step);
  total.bytes -= spared.bytes;
  return total;
}

}  // namespace weft::kernel
