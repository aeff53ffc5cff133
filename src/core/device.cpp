#include "weft/device.h"

#include <ostream>

#include "weft/error.h"

namespace weft {

std::ostream& operator<<(std::ostream& out, const DeviceId& id) { return out << std::string(id); }

void cpu::WrappedDevice::reserve(size_t bytes) {
  if (bytes > size_) {
    throw AllocationException(
        formatMessage("the workspace needs {} bytes, but only {} were lent", bytes, size_));
  }
}

}  // namespace weft
