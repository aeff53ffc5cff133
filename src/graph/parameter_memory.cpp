#include "graph/parameter_memory.h"

#include <algorithm>
#include <string_view>

#include "core/write_clock.h"

namespace weft::detail {

ParameterMemory::~ParameterMemory() {
  if (knownFingerprint_) --writes_->watched;
}

void ParameterMemory::moveTo(uint8_t* start, PtrType holder, bool isMapped) {
  data_ = start;
  holder_ = std::move(holder);
  isMapped_ = isMapped;
}

void ParameterMemory::stamp() {
  writes_->last = writtenAt_ = nextWriteTime();
  widenedFrom.reset();
}

size_t ParameterMemory::fingerprint() const {
  return std::hash<std::string_view>()({HostView(*space_, data_, size_).data<char>(), size_});
}

void ParameterMemory::note(Access access, const uint8_t* /*start*/, size_t /*bytes*/) {
  if (!writes_) return;
  switch (access) {
    case Access::write:
      if (isMapped_)
        throwError(
            "a mapped parameter cannot be written to; load the model with MmapMode::DontMmap");
      return stamp();
    case Access::borrow:
      ++loans_;
      if (knownFingerprint_ || isMapped_) return;
      knownFingerprint_ = fingerprint();
      ++writes_->watched;
      return;
    case Access::giveBack:
      --loans_;
      return;
    case Access::check:
      if (!knownFingerprint_) return;
      if (const size_t now = fingerprint(); std::exchange(*knownFingerprint_, now) != now) stamp();
      if (loans_ > 0) return;
      knownFingerprint_.reset();
      --writes_->watched;
  }
}

void FlatMemory::note(Access access, const uint8_t* start, size_t bytes) {
  auto part = std::ranges::partition_point(
      parts_, [&](const auto& each) { return each->data() + each->size() <= start; });
  for (; part != parts_.end() && (*part)->data() < start + bytes; ++part)
    (*part)->note(access, start, bytes);
}

void FlatMemory::retire() {
  detach();
  block_.reset();
  parts_.clear();
}

}  // namespace weft::detail
