#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>

namespace weft {

enum class DeviceType : size_t { gpu = 0, cpu = 1 };

struct DeviceId {
  constexpr DeviceId() = default;
  constexpr DeviceId(size_t number, DeviceType deviceType) : no(number), type(deviceType) {}
  bool operator==(const DeviceId&) const = default;

  std::string typeAsString() const { return type == DeviceType::gpu ? "gpu" : "cpu"; }
  operator std::string() const { return typeAsString() + std::to_string(no); }

  size_t no = 0;
  DeviceType type = DeviceType::gpu;
};

std::ostream& operator<<(std::ostream& out, const DeviceId& id);

inline constexpr DeviceId CPU0{0, DeviceType::cpu}, CPU1{1, DeviceType::cpu},
    CPU2{2, DeviceType::cpu}, CPU3{3, DeviceType::cpu}, CPU4{4, DeviceType::cpu},
    CPU5{5, DeviceType::cpu}, CPU6{6, DeviceType::cpu}, CPU7{7, DeviceType::cpu};
inline constexpr DeviceId GPU0{0, DeviceType::gpu}, GPU1{1, DeviceType::gpu},
    GPU2{2, DeviceType::gpu}, GPU3{3, DeviceType::gpu}, GPU4{4, DeviceType::gpu},
    GPU5{5, DeviceType::gpu}, GPU6{6, DeviceType::gpu}, GPU7{7, DeviceType::gpu};

/// A block of memory that the program gives a graph as its workspace.
class Device {
 public:
  Device(DeviceId id, size_t alignment = 256) : deviceId_(id), alignment_(alignment) {}
  virtual ~Device() = default;

  /// Makes `size()` at least `bytes`, or throws. Called only while nothing lives in the block.
  virtual void reserve(size_t bytes) = 0;
  virtual uint8_t* data() { return data_; }
  virtual size_t size() { return size_; }
  virtual DeviceId getDeviceId() { return deviceId_; }

 protected:
  DeviceId deviceId_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t alignment_;
};

namespace cpu {

/// Lends the caller's memory. Needing more than was lent is an Error.
class WrappedDevice : public Device {
 public:
  using Device::Device;
  void set(uint8_t* data, size_t size) {
    data_ = data;
    size_ = size;
  }
  void reserve(size_t bytes) override;
};

}  // namespace cpu
}  // namespace weft
