// The clock of MemoryPiece::writtenAt. One serves all graphs, as tensors may pass between them.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft {

inline std::atomic<uint64_t> writeClock = 1;

inline uint64_t lastWriteTime() { return writeClock.load(std::memory_order_relaxed); }
inline uint64_t nextWriteTime() { return writeClock.fetch_add(1, std::memory_order_relaxed) + 1; }

}  // namespace weft
