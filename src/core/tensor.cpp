#include "weft/tensor.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/convert.h"
#include "core/hash.h"
#include "core/memory_space.h"
#include "core/shapes.h"
#include "core/write_clock.h"
#include "weft/backend.h"
#include "weft/io.h"

namespace weft {
namespace {

void requireLike(const char* call, const TensorBase& tensor, const Shape& shape, Type type) {
  if (tensor.shape() != shape || tensor.type() != type) {
    throwError("Tensor::{}: this is {} {}, the other is {} {}", call, tensor.type(),
               bracketed(tensor.shape()), type, bracketed(shape));
  }
}

void requireLike(const char* call, const TensorBase& tensor, const Tensor& other) {
  if (!other) throwError("Tensor::{}: the other tensor is null", call);
  requireLike(call, tensor, other->shape(), other->type());
}

Elements elementAt(const TensorBase& tensor, size_t position) {
  if (position >= tensor.size()) {
    throwError("Tensor: position {} is outside shape {}", position, bracketed(tensor.shape()));
  }
  return {MemorySpace::of(tensor), tensor.data<const char>() + position * sizeOf(tensor.type()),
          tensor.type()};
}

size_t bytesOf(const TensorBase& tensor) { return requiredBytes(tensor.shape(), tensor.type()); }

// A quantized layout has more than its elements.
size_t unitsOf(const TensorBase& tensor) { return bytesOf(tensor) / sizeOf(tensor.type()); }

HostView viewOf(const TensorBase& tensor) {
  return {MemorySpace::of(tensor), tensor.data<const char>(), bytesOf(tensor)};
}

struct Loan final : MemoryPiece {
  Loan(uint8_t* start, size_t bytes, const PtrType& lender) : MemoryPiece(start, bytes, lender) {
    lender->note(Access::borrow, start, bytes);
  }
  ~Loan() override { owner()->note(Access::giveBack, data(), size()); }
};

}  // namespace

void MemoryPiece::note(Access access, const uint8_t* /*start*/, size_t /*bytes*/) {
  if (access == Access::write) writtenAt_ = nextWriteTime();
}

void TensorBase::note(MemoryPiece::Access access) const {
  const auto* start = static_cast<const uint8_t*>(checkedData());
  if (memory_) memory_->owner()->note(access, start, bytesOf(*this));
}

MemoryPiece::PtrType TensorBase::lend() const {
  auto* start = static_cast<uint8_t*>(checkedData());
  return memory_ ? new Loan(start, bytesOf(*this), memory_->owner()) : nullptr;
}

TensorBase::TensorBase(MemoryPiece::PtrType memory, Shape shape, Type type, Ptr<Backend> backend)
    : memory_(std::move(memory)), shape_(shape), type_(type), backend_(std::move(backend)) {}

Tensor TensorBase::New(MemoryPiece::PtrType memory, Shape shape, Type type, Ptr<Backend> backend) {
  return INew<TensorBase>(std::move(memory), shape, type, std::move(backend));
}

DeviceId TensorBase::getDeviceId() const { return backend_ ? backend_->getDeviceId() : CPU0; }

void* TensorBase::checkedData() const {
  if (backend_ && backend_->isCapturing()) {
    throwError(
        "capture: the step reads or writes a tensor, which no run would do again; set inputs, read "
        "results and update parameters between the runs");
  }
  const size_t held = memory_ ? memory_->size() : 0;
  if (held < bytesOf(*this)) {
    throwError("Tensor: {} {} needs {} bytes but has {}; was its memory freed?", type_,
               bracketed(shape_), bytesOf(*this), held);
  }
  return memory_ ? memory_->data() : nullptr;
}

void TensorBase::requireScalar() const {
  if (size() != 1) throwError("Tensor::scalar: the shape is {}", bracketed(shape_));
}

void TensorBase::getElement(size_t position, void* value, Type as) const {
  transfer({value, as}, elementAt(*this, position), 1);
}

void TensorBase::setElement(size_t position, const void* value, Type from) {
  const Elements element = elementAt(*this, position);
  markWritten();
  transfer(element, {value, from}, 1);
}

void TensorBase::getAll(void* values) const { transfer({values, type_}, *this, unitsOf(*this)); }

void TensorBase::setAll(const void* values, size_t count, Type from) {
  if (from != type_ || count != size()) {
    throwError("Tensor::set: {} {} values do not fit {} {}", count, from, type_, bracketed(shape_));
  }
  markWritten();
  transfer(*this, {values, from}, count);
}

void TensorBase::fill(const void* value, Type from) {
  markWritten();
  visitPlainType(type_, [&]<class T>(T element) {
    convertElements(&element, type_, value, from, 1);
    MemorySpace::of(*this).fill(checkedData(), &element, sizeof element, size());
  });
}

void TensorBase::setSparse(const std::vector<size_t>& positions, const std::vector<float>& values) {
  matchOrAbort<float>(type_);
  if (positions.size() != values.size()) {
    throwError("Tensor::setSparse: {} positions but {} values", positions.size(), values.size());
  }
  for (const size_t position : positions) elementAt(*this, position);  // all or nothing
  for (size_t i = 0; i < positions.size(); ++i) set(positions[i], values[i]);
}

void TensorBase::get(io::Item& item, const std::string& name) const {
  HostView view = viewOf(*this);
  item = {name, shape_, type_, {view.data<char>(), view.data<char>() + bytesOf(*this)}};
}

void TensorBase::set(const io::Item& item) {
  requireLike("set", *this, item.shape, item.type);
  if (!item.mapped && item.bytes.size() < item.size()) {
    throwError("Tensor::set: item '{}' has {} of its {} bytes", item.name, item.bytes.size(),
               item.size());
  }
  markWritten();
  transfer(*this, {item.data(), type_}, unitsOf(*this));
}

void TensorBase::copyFrom(const Tensor& other) {
  requireLike("copyFrom", *this, other);
  markWritten();
  transfer(*this, *other, unitsOf(*this));
}

// NOLINTNEXTLINE(bugprone-exception-escape): it exchanges contents, and must check them
void TensorBase::swap(const Tensor& other) {
  requireLike("swap", *this, other);
  markWritten();
  other->markWritten();
  HostView own = viewOf(*this);
  HostView others = viewOf(*other);
  std::swap_ranges(own.data<char>(), own.data<char>() + bytesOf(*this), others.data<char>());
  own.commit();
  others.commit();
}

Tensor TensorBase::subtensor(size_t offset, size_t count) const {
  if (offset > size() || count > size() - offset) {
    throwError("Tensor::subtensor: {} elements from {} on are outside shape {}", count, offset,
               bracketed(shape_));
  }
  const size_t width = sizeOf(type_);
  return New(MemoryPiece::New(static_cast<uint8_t*>(checkedData()) + offset * width, count * width,
                              memory_),
             {1, toExtent(static_cast<int64_t>(count))}, type_, backend_);
}

size_t TensorBase::hash(size_t seed) const {
  return hashStep(seed,
                  std::hash<std::string_view>()({viewOf(*this).data<char>(), bytesOf(*this)}));
}

void getTogether(std::initializer_list<TensorRead> reads) {
  std::array<Transfer, kMostTransfers> transfers{};
  if (reads.size() > transfers.size())
    throwError("getTogether: {} tensors are more than {}", reads.size(), transfers.size());
  if (reads.size() == 0) return;
  MemorySpace& space = MemorySpace::of(*reads.begin()->tensor);
  std::ranges::transform(reads, transfers.begin(), [&](const TensorRead& read) {
    const TensorBase& tensor = *read.tensor;
    if (&MemorySpace::of(tensor) != &space)
      throwError("getTogether: the tensors belong to different graphs");
    return Transfer{read.destination, tensor.data<const char>(), bytesOf(tensor)};
  });
  space.downloadTogether(std::span(transfers).first(reads.size()));
}

}  // namespace weft
