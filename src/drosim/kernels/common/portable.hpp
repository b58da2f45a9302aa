// The headers in this folder include no standard header, so that NVRTC can read them too. Their
// templates take scalars and GCC/Clang vectors alike.
#pragma once

#if defined(__CUDACC__)
#define DROSIM_INLINE static __device__ __forceinline__
#else
// Always inlined: an out-of-line copy built for AVX2 could be linked into baseline code.
#define DROSIM_INLINE static inline __attribute__((always_inline))
#endif
