#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <ostream>
#include <type_traits>
#include <utility>

namespace weft {

template <class T>
using Ptr = std::shared_ptr<T>;
template <class T>
using Weak = std::weak_ptr<T>;
template <class T>
using UPtr = std::unique_ptr<T>;

template <class T, class... Args>
Ptr<T> New(Args&&... args) {
  return std::make_shared<T>(std::forward<Args>(args)...);
}

/// Base of whatever an IPtr points to. The count is not atomic: one thread uses it at a time.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  size_t useCount() const noexcept { return count_; }
  void retain() noexcept { ++count_; }
  void release() noexcept {
    if (--count_ == 0) dispose();
  }

 private:
  /// Called when the last handle goes.
  virtual void dispose() noexcept;

  size_t count_ = 0;
};

/// A counted handle whose count lives in the object, so a raw pointer converts to it safely.
template <class T>
class IPtr {
 public:
  using element_type = T;

  IPtr() = default;
  IPtr(std::nullptr_t) noexcept {}
  IPtr(T* object) noexcept : object_(object) {
    if (object_) object_->retain();
  }
  IPtr(const IPtr& other) noexcept : IPtr(other.object_) {}
  IPtr(IPtr&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Derived>
    requires std::is_convertible_v<Derived*, T*>
  IPtr(const IPtr<Derived>& other) noexcept : IPtr(other.get()) {}
  ~IPtr() { reset(); }

  IPtr& operator=(IPtr other) noexcept {
    swap(other);
    return *this;
  }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }

  void reset() noexcept {
    if (T* old = std::exchange(object_, nullptr)) old->release();
  }
  void reset(T* object) noexcept { *this = object; }
  void swap(IPtr& other) noexcept { std::swap(object_, other.object_); }

  friend bool operator==(const IPtr& a, const IPtr& b) noexcept { return a.get() == b.get(); }
  friend bool operator<(const IPtr& a, const IPtr& b) noexcept {
    return std::less<T*>()(a.get(), b.get());
  }
  friend std::ostream& operator<<(std::ostream& out, const IPtr& handle) {
    return out << static_cast<const void*>(handle.get());
  }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
IPtr<T> INew(Args&&... args) {
  return IPtr<T>(new T(std::forward<Args>(args)...));
}

}  // namespace weft

namespace std {

template <class T>
struct hash<weft::IPtr<T>> {
  size_t operator()(const weft::IPtr<T>& handle) const noexcept { return hash<T*>()(handle.get()); }
};

// Marian programs call this name on their handles.
template <class To, class From>
weft::IPtr<To> dynamic_pointer_cast(const weft::IPtr<From>& handle) {
  return dynamic_cast<To*>(handle.get());
}

}  // namespace std
