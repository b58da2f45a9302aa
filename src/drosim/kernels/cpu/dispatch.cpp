#include "dispatch.hpp"

namespace drosim {

extern const VectorLoops baseline_loops, avx2_loops, avx512_loops, generic512_loops;

std::vector<const VectorLoops*> usable_loops() {
    std::vector<const VectorLoops*> usable;
#if defined(DROSIM_X86_LOOPS)
    // The builtin also asks whether the operating system saves the wide registers.
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
        usable.push_back(&avx512_loops);
    }
    if (__builtin_cpu_supports("avx2")) usable.push_back(&avx2_loops);
#endif
    usable.push_back(&baseline_loops);
#if defined(DROSIM_GENERIC_LOOPS)
    usable.push_back(&generic512_loops);
#endif
    return usable;
}

}  // namespace drosim
