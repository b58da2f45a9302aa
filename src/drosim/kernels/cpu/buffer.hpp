// Zeroed, cache-line-aligned memory. The system supplies a large buffer's pages when they are
// first touched, so sizing one for the whole network costs a quiet run nothing.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace drosim {

enum class Pages { small, huge };

template <class T> class Buffer {
  public:
    Buffer() = default;

    explicit Buffer(size_t size, Pages pages = Pages::small) {
        const size_t bytes = size * sizeof(T);
        const bool huge = pages == Pages::huge && bytes >= huge_page;
        const size_t alignment = huge ? huge_page : cache_line;
        size_t space = bytes + alignment;
        memory_.reset(std::calloc(space, 1));
        void* start = memory_.get();
        if (!start) throw std::bad_alloc();
        data_ = static_cast<T*>(std::align(alignment, bytes, start, space));
#if defined(MADV_HUGEPAGE)
        if (huge) madvise(data_, bytes, MADV_HUGEPAGE);  // only advice, so it may fail
#endif
    }

    T* data() const { return data_; }
    T& operator[](size_t index) const { return data_[index]; }

  private:
    static constexpr size_t cache_line = 64, huge_page = size_t{2} << 20;

    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };

    std::unique_ptr<void, Free> memory_;
    T* data_ = nullptr;
};

}  // namespace drosim
