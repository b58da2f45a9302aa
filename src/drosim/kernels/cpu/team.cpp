#include "team.hpp"

#include <chrono>
#include <system_error>
#include <utility>

#if !defined(_WIN32)
#include <unistd.h>
#endif

#include "float_mode.hpp"

namespace drosim {

// Waking a sleeper takes longer than most waits between windows, so look for a while first.
constexpr std::chrono::microseconds patience{300};

// Not a yield: on a busy machine that hands another process a whole time slice.
static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ __volatile__("yield");
#endif
}

Team::Team(size_t size) : claims_(size) {
    helpers_.reserve(size);
    try {
        for (size_t member = 1; member < size; ++member) {
            helpers_.emplace_back([this, member] { serve(member); });
        }
    } catch (const std::system_error&) {
        // The system has no more threads to give. Those that we have will take every task.
    }
}

Team::~Team() {
    closing_ = true;
    wake_sleepers();
    for (std::thread& helper : helpers_) helper.join();
}

void Team::run_round(const std::function<void(size_t)>& task) {
    task_ = &task;
    unfinished_ = claims_.size();
    const uint64_t round = ++round_;
    wake_sleepers();
    take_tasks(0, round);
    wait_until([this] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::serve(size_t member) {
    const IeeeFloats ieee;
    for (uint64_t seen = 0;;) {
        wait_until([&] { return closing_ || round_ != seen; });
        if (closing_) return;
        seen = round_;
        take_tasks(member, seen);
    }
}

void Team::take_tasks(size_t member, uint64_t round) {
    for (size_t i = 0; i < claims_.size(); ++i) {
        const size_t task = (member + i) % claims_.size();
        uint64_t untaken = round - 1;
        if (!claims_[task].round.compare_exchange_strong(untaken, round)) continue;
        try {
            (*task_)(task);
        } catch (...) {
            const std::lock_guard<std::mutex> lock(mutex_);
            failure_ = std::current_exception();
        }
        if (--unfinished_ == 0 && member != 0) wake_sleepers();
    }
}

template <class Ready> void Team::wait_until(Ready ready) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!ready()) {
        if (std::chrono::steady_clock::now() > deadline) {
            std::unique_lock<std::mutex> lock(mutex_);
            changed_.wait(lock, ready);
            return;
        }
        relax();
    }
}

void Team::wake_sleepers() {
    // Taking the lock orders this after a sleeper's last look at its condition.
    const std::lock_guard<std::mutex> lock(mutex_);
    changed_.notify_all();
}

static long this_process() {
#if defined(_WIN32)
    return 0;  // it has no fork
#else
    return getpid();
#endif
}

Team& KeptTeam::get(size_t size) {
    abandon_if_forked();
    if (!team_) team_ = std::make_unique<Team>(size);
    process_ = this_process();
    return *team_;
}

// A forked child has none of the threads, so it can neither use the team nor join it.
void KeptTeam::abandon_if_forked() {
    if (process_ != this_process()) static_cast<void>(team_.release());
}

}  // namespace drosim
