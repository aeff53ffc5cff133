#pragma once

#include <string>
#include <vector>

#include "weft/device.h"
#include "weft/handles.h"
#include "weft/memory.h"
#include "weft/shape.h"
#include "weft/type.h"

namespace weft {

class Backend;
class TensorBase;
namespace io {
struct Item;
}

using Tensor = IPtr<TensorBase>;

/// A typed, shaped view of memory: contiguous and row-major.
class TensorBase : public Counted {
 public:
  TensorBase(MemoryPiece::PtrType memory, Shape shape, Type type, Ptr<Backend> backend);
  static Tensor New(MemoryPiece::PtrType memory, Shape shape, Type type, Ptr<Backend> backend);

  Shape& shape() { return shape_; }
  const Shape& shape() const { return shape_; }
  Type type() const { return type_; }
  /// The number of elements.
  size_t size() const { return shape_.elements<size_t>(); }
  Ptr<Backend> getBackend() const { return backend_; }
  DeviceId getDeviceId() const;

  MemoryPiece::PtrType memory() const { return memory_; }
  void reset(MemoryPiece::PtrType memory) { memory_ = std::move(memory); }

  /// The elements. An Error if the memory was freed or is too small for the shape. On a GPU this is
  /// an address for kernels, and the host uses `get` and `set`.
  ///
  /// A graph cannot see writes through the pointer, so from now on it compares a parameter's
  /// contents before each pass that reads it. `data<const float>()` spares it that.
  template <class T = float>
  T* data() const {
    if constexpr (!std::is_const_v<T>) note(MemoryPiece::Access::borrow);
    return static_cast<T*>(checkedData());
  }
  /// The same for a limited time: the memory may be written to for as long as the result lives.
  MemoryPiece::PtrType lend() const;
  /// Announces a write that is about to go through an address that the caller has already.
  void markWritten() const { note(MemoryPiece::Access::write); }

  /// The only element, converted.
  template <class T = float>
  T scalar() const {
    requireScalar();
    return get<T>(0);
  }

  /// One element by flat position, converted.
  template <class T = float>
  T get(size_t position) const {
    T value{};
    getElement(position, &value, typeId<T>());
    return value;
  }
  template <class T>
  void set(size_t position, T value) {
    setElement(position, &value, typeId<T>());
  }

  /// Copies all elements out or in. `T` must be exactly the element type.
  template <class T>
  void get(std::vector<T>& values) const {
    matchOrAbort<T>(type_);
    checkedData();
    values.resize(size());
    getAll(values.data());
  }
  template <class T>
  void set(const std::vector<T>& values) {
    setAll(values.data(), values.size(), typeId<T>());
  }
  template <class T>
  void set(const T* begin, const T* end) {
    setAll(begin, static_cast<size_t>(end - begin), typeId<T>());
  }

  /// Fills with one value, converted.
  template <class T>
    requires std::is_convertible_v<T, float>
  void set(T value) {
    fill(&value, typeId<T>());
  }
  /// Writes `values[i]` at `positions[i]`; float32 only.
  void setSparse(const std::vector<size_t>& positions, const std::vector<float>& values);

  void get(io::Item& item, const std::string& name) const;
  void set(const io::Item& item);

  /// Copy or exchange contents; shape and type must match.
  void copyFrom(const Tensor& other);
  void swap(const Tensor& other);
  /// A `{1, count}` view of the same memory.
  Tensor subtensor(size_t offset, size_t count) const;

  /// Shape, statistics, and the first and last `dispCols` values of each axis.
  std::string debug(int precision = 8, int dispCols = 5) const;
  /// A hash of the contents.
  size_t hash(size_t seed = 0) const;

 private:
  void note(MemoryPiece::Access access) const;
  void* checkedData() const;
  void requireScalar() const;
  void getElement(size_t position, void* value, Type as) const;
  void setElement(size_t position, const void* value, Type from);
  void getAll(void* values) const;
  void setAll(const void* values, size_t count, Type from);
  void fill(const void* value, Type from);

  MemoryPiece::PtrType memory_;
  Shape shape_;
  Type type_;
  Ptr<Backend> backend_;
};

/// A tensor, and the vector that is to get its values.
struct TensorRead {
  template <class T>
  TensorRead(Tensor from, std::vector<T>& values) : tensor(std::move(from)) {
    if (!tensor) throwError("getTogether: a tensor is null");
    matchOrAbort<T>(tensor->type());
    values.resize(tensor->size());
    destination = values.data();
  }

  Tensor tensor;
  void* destination;
};

/// `get` for up to 16 tensors of one graph, which come from a GPU in one copy.
void getTogether(std::initializer_list<TensorRead> reads);

/// An Allocator's memory as tensors.
class TensorAllocator {
 public:
  /// With memory of its own, which suits state that outlives the graph's `clear()`.
  explicit TensorAllocator(Ptr<Backend> backend);
  TensorAllocator(Ptr<Backend> backend, Ptr<Allocator> allocator);

  /// Gives `tensor` unspecified contents, unless it has that shape and type already.
  void allocate(Tensor& tensor, Shape shape, Type type = Type::float32);
  void free(const Tensor& tensor);

  void reserve(size_t bytes) { allocator_->reserve(bytes); }
  void reserveExact(size_t bytes) { reserve(bytes); }
  void throwAtReallocation(bool forbidden) { allocator_->throwAtReallocation(forbidden); }
  Ptr<Allocator> allocator() const { return allocator_; }

 private:
  Ptr<Backend> backend_;
  Ptr<Allocator> allocator_;
};

}  // namespace weft
