#include "dispatch.hpp"

#include <stdexcept>

#if defined(DROSIM_X86_LOOPS)
#include <cpuid.h>
#endif

namespace drosim {

extern const VectorLoops baseline_loops, avx2_loops, avx512_loops, generic512_loops;

#if defined(DROSIM_X86_LOOPS)
// Whether the processor has these features, and the operating system saves these registers.
// Not __builtin_cpu_supports, which needs a library that clang-cl does not link.
static bool supports(unsigned features, unsigned registers) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
    __asm__ __volatile__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & registers) != registers) return false;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & features) == features;
}
#endif

// Asked once, since the question is slow in a virtual machine.
static std::vector<const VectorLoops*> find_usable_loops() {
    std::vector<const VectorLoops*> usable;
#if defined(DROSIM_X86_LOOPS)
    if (supports(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL, 0xe6))
        usable.push_back(&avx512_loops);
    if (supports(bit_AVX2, 0x06)) usable.push_back(&avx2_loops);
#endif
    usable.push_back(&baseline_loops);
#if defined(DROSIM_GENERIC_LOOPS)
    usable.push_back(&generic512_loops);
#endif
    return usable;
}

std::vector<const VectorLoops*> usable_loops() {
    static const std::vector<const VectorLoops*> usable = find_usable_loops();
    return usable;
}

const VectorLoops* loops_named(const std::string& name) {
    for (const VectorLoops* loops : usable_loops()) {
        if (name == loops->name) return loops;
    }
    throw std::invalid_argument("this processor cannot run the instruction set " + name);
}

}  // namespace drosim
