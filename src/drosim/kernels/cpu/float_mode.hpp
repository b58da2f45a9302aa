// The calling thread's floating-point control word. Other libraries in the process may have
// turned on flush-to-zero or changed the rounding, and either would change our bits.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace drosim {

#if defined(__x86_64__)
constexpr uint64_t ieee_float_mode = 0x1f80;
inline uint64_t float_mode() { return _mm_getcsr(); }
inline void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t ieee_float_mode = 0;
inline uint64_t float_mode() {
    uint64_t mode;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
inline void set_float_mode(uint64_t mode) {
    __asm__ __volatile__("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "drosim's kernel supports x86-64 and 64-bit ARM"
#endif

class IeeeFloats {
  public:
    IeeeFloats() : host_mode_(float_mode()) { set_float_mode(ieee_float_mode); }
    ~IeeeFloats() { set_float_mode(host_mode_); }
    IeeeFloats(const IeeeFloats&) = delete;
    IeeeFloats& operator=(const IeeeFloats&) = delete;

  private:
    uint64_t host_mode_;
};

}  // namespace drosim
