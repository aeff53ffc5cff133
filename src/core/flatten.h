#pragma once

// Inlines all that a function calls. It is for those that run once for each node, which are most of
// what a graph of small nodes costs. With AddressSanitizer, GCC would take minutes over them.
#ifdef __SANITIZE_ADDRESS__
#define WEFT_FLATTEN
#else
#define WEFT_FLATTEN [[gnu::flatten]]
#endif
