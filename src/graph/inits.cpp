#include "weft/inits.h"

#include <algorithm>

#include "core/memory_space.h"
#include "core/shapes.h"
#include "exec/scratch_tensor.h"
#include "weft/backend.h"
#include "weft/functional.h"

namespace weft::inits {
namespace {

using namespace functional;
using Fill = std::function<void(Tensor)>;
using Check = std::function<void(const Shape&)>;

class FunctionInitializer final : public NodeInitializer {
 public:
  FunctionInitializer(Fill fill, Check check, Replay replay)
      : fill_(std::move(fill)), check_(std::move(check)), replay_(replay) {}

  bool isSelfContained() const override { return replay_ != Replay::appliesAgain; }
  Replay replay() const override { return replay_; }

  void apply(Tensor tensor) override {
    if (!tensor) throwError("an initializer was applied to a null tensor");
    check(tensor->shape());
    fill_(std::move(tensor));
  }

  void check(const Shape& shape) const override {
    if (check_) check_(shape);
  }

 private:
  Fill fill_;
  Check check_;
  Replay replay_;
};

Ptr<NodeInitializer> make(Fill fill, Check check = nullptr) {
  return New<FunctionInitializer>(std::move(fill), std::move(check), Replay::keepsValues);
}

Ptr<NodeInitializer> makeOpaque(Fill fill, Check check = nullptr) {
  return New<FunctionInitializer>(std::move(fill), std::move(check), Replay::appliesAgain);
}

Fill through(Type type, Fill fill) {
  return [type, fill = std::move(fill)](const Tensor& tensor) {
    if (tensor->type() == type) return fill(tensor);
    const Tensor staged = exec::scratchTensor(tensor->shape(), type, tensor->getBackend());
    fill(staged);
    CopyCast(tensor, staged);
  };
}

Ptr<NodeInitializer> random(Fill fill, Check check = nullptr) {
  return New<FunctionInitializer>(through(Type::float32, std::move(fill)), std::move(check),
                                  Replay::repeatsKernels);
}

template <class Real>
void writeSinusoids(int start, size_t rows, size_t width, Real* table) {
  const size_t half = width / 2;
  for (size_t i = 0; i < half; ++i) {
    const double frequency =
        std::pow(10000.0, -static_cast<double>(i) / static_cast<double>(half - 1));
    for (size_t row = 0; row < rows; ++row) {
      const double angle = (static_cast<double>(row) + start) * frequency;
      table[row * width + i] = static_cast<Real>(std::sin(angle));
      table[row * width + half + i] = static_cast<Real>(std::cos(angle));
    }
  }
}

template <class Real>
void setSinusoids(int start, const Tensor& tensor) {
  const size_t width = tensor->shape().back();
  const size_t rows = tensor->size() / width;
  // A decoder asks for the same early positions at every step.
  constexpr size_t kMostKept = 1 << 18;
  static thread_local std::vector<Real> kept;
  static thread_local size_t keptWidth = 0;
  if (start < 0 || (start + rows) * width > kMostKept) {
    std::vector<Real> table(rows * width);
    writeSinusoids(start, rows, width, table.data());
    return tensor->set(table);
  }
  if (std::exchange(keptWidth, width) != width) kept.clear();
  if (const size_t known = kept.size() / width; known < start + rows) {
    kept.resize((start + rows) * width);
    writeSinusoids(static_cast<int>(known), start + rows - known, width, &kept[known * width]);
  }
  tensor->set(kept.data() + start * width, kept.data() + (start + rows) * width);
}

Check needsShape(const char* name, const Shape& needed) {
  return [name, needed](const Shape& shape) {
    if (shape != needed)
      throwError("{}: shape {} cannot fill {}", name, bracketed(needed), bracketed(shape));
  };
}

Ptr<RandomGenerator> randomOf(const Tensor& tensor) {
  if (!tensor->getBackend()) throwError("a tensor without a backend has no random numbers");
  return tensor->getBackend()->getRandomGenerator();
}

/// Each element is `formula` of a uniform `_1` on `[a, b)`.
Ptr<NodeInitializer> ofUniform(const Formula& formula, float a = 0, float b = 1) {
  return random([=](const Tensor& tensor) {
    randomOf(tensor)->uniform(tensor, a, b);
    Element(_1 = formula, tensor);
  });
}

Ptr<NodeInitializer> glorot(const char* name, bool fanIn, bool fanOut, float scale,
                            void (*draw)(const Tensor&, float deviation)) {
  return random(
      [=](const Tensor& tensor) {
        const auto rows = static_cast<float>(tensor->shape()[-2]);
        const auto columns = static_cast<float>(tensor->shape()[-1]);
        const float oneSide = fanIn ? rows : columns;
        draw(tensor, scale / std::sqrt(fanIn == fanOut ? (rows + columns) / 2 : oneSide));
      },
      [name](const Shape& shape) {
        if (shape.size() < 2) throwError("{}: shape {} is not a matrix", name, bracketed(shape));
      });
}

}  // namespace

Ptr<NodeInitializer> zeros() {
  static thread_local const Ptr<NodeInitializer> shared = fromValue(0);
  return shared;
}
Ptr<NodeInitializer> ones() {
  static thread_local const Ptr<NodeInitializer> shared = fromValue(1);
  return shared;
}
Ptr<NodeInitializer> fromValue(double value) {
  return make([value](const Tensor& tensor) { tensor->set(value); });
}
Ptr<NodeInitializer> reserved() {
  struct Reserved final : NodeInitializer {
    void apply(Tensor /*tensor*/) override {}
    bool isSelfContained() const override { return true; }
    bool wantsFreshPages() const override { return true; }
    Replay replay() const override { return Replay::keepsValues; }
  };
  return New<Reserved>();
}
Ptr<NodeInitializer> dummy() {
  return make([](const Tensor&) {});
}

Ptr<NodeInitializer> fromLambda(Fill fill) {
  if (!fill) throwError("fromLambda: the function is empty");
  return makeOpaque(std::move(fill));
}

Ptr<NodeInitializer> fromLambda(Fill fill, Type via) {
  if (!fill) throwError("fromLambda: the function is empty");
  return makeOpaque(through(via, std::move(fill)));
}

Ptr<NodeInitializer> eye(double value) {
  return make(
      [value](const Tensor& tensor) {
        tensor->set(0);
        for (size_t i = 0; i < tensor->size(); i += tensor->shape().back() + 1)
          tensor->set(i, value);
      },
      [](const Shape& shape) {
        const bool isSquare = shape.size() >= 2 && shape[-1] == shape[-2] &&
                              extentProduct(shape, 0, rankOf(shape) - 2) == 1;
        if (!isSquare) throwError("eye: shape {} is not a square matrix", bracketed(shape));
      });
}

Ptr<NodeInitializer> fromElements(Ptr<const void> elements, size_t count, Type type) {
  return make(
      [=](const Tensor& tensor) {
        tensor->markWritten();
        transfer(*tensor, {elements.get(), type}, count);
      },
      [count](const Shape& shape) {
        if (shape.elements<size_t>() != count)
          throwError("{} values cannot fill shape {}", count, bracketed(shape));
      });
}

Ptr<NodeInitializer> uniform(float a, float b) {
  return random([=](const Tensor& tensor) { randomOf(tensor)->uniform(tensor, a, b); });
}

Ptr<NodeInitializer> normal(float mean, float stddev) {
  return random([=](const Tensor& tensor) { randomOf(tensor)->normal(tensor, mean, stddev); });
}

Ptr<NodeInitializer> glorotUniform(bool fanIn, bool fanOut, float scale) {
  return glorot("glorotUniform", fanIn, fanOut, scale, [](const Tensor& tensor, float deviation) {
    const float bound = std::sqrt(3.f) * deviation;
    randomOf(tensor)->uniform(tensor, -bound, bound);
  });
}

Ptr<NodeInitializer> glorotNormal(bool fanIn, bool fanOut, float scale) {
  return glorot("glorotNormal", fanIn, fanOut, scale, [](const Tensor& tensor, float deviation) {
    randomOf(tensor)->normal(tensor, 0, deviation);
  });
}

Ptr<NodeInitializer> bernoulli(float p, float scale, float shift) {
  if (!(p >= 0 && p <= 1)) throwError("bernoulli: the probability {} is outside [0, 1]", p);
  return ofUniform(if_then_else(_1 < p, scale + shift, shift));
}

Ptr<NodeInitializer> dropout(float p) {
  if (!(p >= 0 && p < 1)) throwError("dropout: the probability {} is outside [0, 1)", p);
  return ofUniform((_1 >= p) * (1 / (1 - p)));
}

Ptr<NodeInitializer> gumbel(float eps) { return ofUniform(-log(-log(_1)), eps, 1 - eps); }

Ptr<NodeInitializer> sinusoidalPositionEmbeddings(int start) {
  return make(
      [start](const Tensor& tensor) {
        if (tensor->type() == Type::float64) return setSinusoids<double>(start, tensor);
        through(Type::float32, std::bind_front(setSinusoids<float>, start))(tensor);
      },
      [](const Shape& shape) {
        if (shape.back() < 4 || shape.back() % 2 != 0) {
          throwError("sinusoidalPositionEmbeddings: the width of {} is odd or below 4",
                     bracketed(shape));
        }
      });
}

Ptr<NodeInitializer> fromSparseVector(
    const std::pair<std::vector<size_t>, std::vector<float>>& entries) {
  return make(through(Type::float32, [entries](const Tensor& tensor) {
    tensor->set(1e-6f);
    tensor->setSparse(entries.first, entries.second);
  }));
}

Ptr<NodeInitializer> fromTensor(Tensor source) {
  if (!source) throwError("fromTensor: the tensor is null");
  return makeOpaque([source](const Tensor& tensor) { CopyCast(tensor, source); },
                    needsShape("fromTensor", source->shape()));
}

Ptr<NodeInitializer> fromItem(const io::Item& item) {
  if (!item.mapped && item.bytes.size() < item.size()) {
    throwError("fromItem: '{}' has {} of its {} bytes", item.name, item.bytes.size(), item.size());
  }
  return make(
      [item](const Tensor& tensor) {
        const bool isAligned = reinterpret_cast<uintptr_t>(item.data()) % sizeOf(item.type) == 0;
        if (item.mapped && isAligned && item.type == tensor->type() &&
            MemorySpace::of(*tensor).isHost()) {
          tensor->reset(MemoryPiece::New(reinterpret_cast<uint8_t*>(const_cast<char*>(item.ptr)),
                                         item.size()));
        } else {
          tensor->markWritten();
          transfer(*tensor, {item.data(), item.type}, item.size() / sizeOf(item.type));
        }
      },
      needsShape("fromItem", item.shape));
}

}  // namespace weft::inits
