// A copy spoils its target at once, and arrives only when its thread waits for it.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
// threads.cpp
void __pipeline_memcpy_async(void* to, const void* from, size_t bytes);
void __pipeline_commit();
void __pipeline_wait_prior(size_t pending);
// NOLINTEND(bugprone-reserved-identifier)
