// The headers in this folder include no standard header, so that a run-time GPU compiler can
// read them too. Their templates take scalars and GCC/Clang vectors alike.
#pragma once

// Always inlined: an out-of-line copy built for AVX2 could be linked into baseline code.
#define DROSIM_INLINE static inline __attribute__((always_inline))
