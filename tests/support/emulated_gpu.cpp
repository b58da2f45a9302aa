// Runs the CUDA kernels' own source on the CPU. Blocks run one after another, in a shuffled order.
// A block's threads are fibres, which are shuffled anew at each barrier. Shared memory keeps
// whatever the last block left in it, as on a GPU. The compiler checks each access's alignment.
#undef _FORTIFY_SOURCE  // it forbids a longjmp to another stack
#define _XOPEN_SOURCE 700
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace {

struct Dim {
    unsigned x, y, z;
};

Dim gridDim, blockDim, blockIdx, threadIdx;

struct Fibre {
    jmp_buf place;
    bool finished;
    alignas(16) char stack[1 << 15];
};

jmp_buf scheduler;
std::vector<std::unique_ptr<Fibre>> fibres;

__attribute__((noinline)) void __syncthreads() {
    if (!_setjmp(fibres[threadIdx.x]->place)) _longjmp(scheduler, 1);
}

template <class T> void atomicAdd(T* sum, T value) { *sum += value; }
void atomicOr(unsigned* bits, unsigned more) { *bits |= more; }
int __ffs(unsigned bits) { return __builtin_ffs(bits); }
int __popc(unsigned bits) { return __builtin_popcount(bits); }
template <class T> T __ldg(const T* value) { return *value; }

}  // namespace

#define __global__
#define __device__
#define __shared__ static
#include "program.cu"

namespace {

void (*kernel)(const drosim::Job*);
const drosim::Job* argument;

void fibre_main() {
    for (;;) {
        __syncthreads();
        kernel(argument);
        fibres[threadIdx.x]->finished = true;
    }
}

__attribute__((noinline)) void add_fibre() {
    threadIdx.x = fibres.size();
    fibres.push_back(std::make_unique<Fibre>());
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fibres.back()->stack;
    context.uc_stack.ss_size = sizeof(Fibre::stack);
    makecontext(&context, fibre_main, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void run_to_barrier(unsigned thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(fibres[thread]->place, 1);
}

// False if some threads ended while others waited at a barrier.
bool run_block(std::vector<unsigned>& threads, std::minstd_rand& random) {
    for (const unsigned thread : threads) fibres[thread]->finished = false;
    for (;;) {
        std::shuffle(threads.begin(), threads.end(), random);
        size_t finished = 0;
        for (const unsigned thread : threads) {
            run_to_barrier(thread);
            finished += fibres[thread]->finished;
        }
        if (finished == threads.size()) return true;
        if (finished > 0) return fibres.clear(), false;
    }
}

}  // namespace

extern "C" bool launch(void (*function)(const drosim::Job*), unsigned x, unsigned y, unsigned z,
                       unsigned block_threads, const drosim::Job* job, unsigned seed) {
    std::minstd_rand random(seed);
    kernel = function;
    argument = job;
    gridDim = {x, y, z};
    blockDim = {block_threads, 1, 1};
    while (fibres.size() < block_threads) add_fibre();
    std::vector<unsigned> blocks(x * y * z), threads(block_threads);
    std::iota(blocks.begin(), blocks.end(), 0);
    std::iota(threads.begin(), threads.end(), 0);
    std::shuffle(blocks.begin(), blocks.end(), random);
    for (const unsigned block : blocks) {
        blockIdx = {block % x, block / x % y, block / x / y};
        if (!run_block(threads, random)) return false;
    }
    return true;
}

static int misaligned = 0;

extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_type_mismatch_v1(void*,
                                                                                      void*) {
    misaligned = 1;
}

extern "C" int take_misaligned() { return std::exchange(misaligned, 0); }

// Faulty kernels, to show that the emulation can fail.
extern "C" void adds_misaligned(const drosim::Job* job) {
    atomicAdd(reinterpret_cast<long long*>(reinterpret_cast<size_t>(job) + 4), 1LL);
}

extern "C" void skips_a_barrier(const drosim::Job*) {
    if (threadIdx.x > 0) __syncthreads();
}
