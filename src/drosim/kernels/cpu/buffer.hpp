// Zeroed, cache-line-aligned memory. The system supplies a large buffer's pages when they are
// first touched, so sizing one for the whole network costs a quiet run nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace drosim {

// Memory that will be touched all over is quicker to get at once, or in huge pages.
enum class Pages { on_touch, at_once, huge };

template <class T> class Buffer {
  public:
    Buffer() = default;

    explicit Buffer(size_t size, Pages pages = Pages::on_touch) {
        // One huge page is quicker to get than a quarter of it in small ones.
        const bool huge = pages == Pages::huge && size * sizeof(T) >= huge_page / 4;
        const size_t bytes =
            huge ? (size * sizeof(T) / huge_page + 1) * huge_page : size * sizeof(T);
        is_huge_ = huge, bytes_ = bytes;
        const size_t alignment = huge ? huge_page : cache_line;
        size_t space = bytes + alignment;
        memory_ = allocate(space, pages);
        void* start = memory_.get();
        data_ = static_cast<T*>(std::align(alignment, bytes, start, space));
#if defined(MADV_HUGEPAGE)
        if (huge) madvise(data_, bytes, MADV_HUGEPAGE);  // only advice, so it may fail
#endif
    }

    // Keeps the first `used` elements.
    void grow(size_t used, size_t size, Pages pages) {
        Buffer larger(size, pages);
        if (!give_pages_to(larger, used)) std::copy_n(data_, used, larger.data_);
        *this = std::move(larger);
    }

    // Gets all pages now, for a run that will touch them all. One by one they cost more, and
    // threads wait for each other in the system.
    void claim_pages() {
#if defined(MADV_POPULATE_WRITE)
        if (std::exchange(is_claimed_, true)) return;
        const uintptr_t address = reinterpret_cast<uintptr_t>(data_), before = address % small_page;
        madvise(reinterpret_cast<void*>(address - before), before + bytes_, MADV_POPULATE_WRITE);
#endif
    }

    T* data() const { return data_; }
    T& operator[](size_t index) const { return data_[index]; }

  private:
    static constexpr size_t cache_line = 64, small_page = 4096, huge_page = size_t{2} << 20;

    // New pages cost far more than their copying, so the old ones move where they can.
    bool give_pages_to([[maybe_unused]] Buffer& other, [[maybe_unused]] size_t used) {
#if defined(MREMAP_DONTUNMAP) && !defined(__SANITIZE_THREAD__)
        const size_t bytes = (used * sizeof(T) + huge_page - 1) / huge_page * huge_page;
        if (is_huge_ && other.is_huge_ && bytes &&
            mremap(data_, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
                   other.data_) != MAP_FAILED) {
            return true;
        }
#endif
        return false;
    }

    struct Free {
        size_t mapped_bytes;

        void operator()(void* memory) const {
#if defined(__linux__)
            if (mapped_bytes) return static_cast<void>(munmap(memory, mapped_bytes));
#endif
            std::free(memory);
        }
    };

    static std::unique_ptr<void, Free> allocate(size_t bytes, [[maybe_unused]] Pages pages) {
#if defined(__linux__)
        // calloc may recycle a large block, and must then touch every page to zero it.
        if (bytes >= huge_page / 4) {
            const int flags =
                MAP_PRIVATE | MAP_ANONYMOUS | (pages == Pages::at_once ? MAP_POPULATE : 0);
            void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
            if (memory == MAP_FAILED) throw std::bad_alloc();
            return {memory, Free{bytes}};
        }
#endif
        void* memory = std::calloc(bytes, 1);
        if (!memory) throw std::bad_alloc();
        return {memory, Free{0}};
    }

    std::unique_ptr<void, Free> memory_{nullptr, Free{0}};
    T* data_ = nullptr;
    size_t bytes_ = 0;
    bool is_huge_ = false, is_claimed_ = false;
};

}  // namespace drosim
