// Threads that share the tasks of one round after another.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace drosim {

// There are as many tasks as threads, the caller's included. Each thread takes its own task,
// whose data it has in cache, then any that nobody has begun. So a round never waits for a
// thread that a busy machine has not woken yet.
class Team {
  public:
    Team(size_t size, std::function<void(size_t)> task);
    ~Team();

    // Runs every task once, and rethrows a task's exception when all have ended.
    void run_round();

  private:
    struct alignas(64) Claim {
        std::atomic<uint64_t> round{0};  // the last round in which this task was taken
    };

    void serve(size_t member);
    void take_tasks(size_t member, uint64_t round);
    template <class Ready> void wait_until(Ready ready);
    void wake_sleepers();

    std::function<void(size_t)> task_;
    std::vector<Claim> claims_;
    alignas(64) std::atomic<uint64_t> round_{0};
    std::atomic<bool> closing_{false};
    alignas(64) std::atomic<size_t> unfinished_{0};
    std::mutex mutex_;
    std::condition_variable changed_;
    std::exception_ptr failure_;
    std::vector<std::thread> helpers_;
};

}  // namespace drosim
