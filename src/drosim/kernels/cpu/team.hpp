// Threads that share the tasks of one round after another.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace drosim {

// There are as many tasks as threads, the caller's included. Each thread takes its own task,
// whose data it has in cache, then any that nobody has begun. So a round never waits for a
// thread that a busy machine has not woken yet.
class Team {
  public:
    explicit Team(size_t size);
    ~Team();

    // Runs every task once, and rethrows a task's exception when all have ended.
    void run_round(const std::function<void(size_t)>& task);

  private:
    struct alignas(64) Claim {
        std::atomic<uint64_t> round{0};  // the last round in which this task was taken
    };

    void serve(size_t member);
    void take_tasks(size_t member, uint64_t round);
    template <class Ready> void wait_until(Ready ready);
    void wake_sleepers();

    const std::function<void(size_t)>* task_ = nullptr;
    std::vector<Claim> claims_;
    alignas(64) std::atomic<uint64_t> round_{0};
    std::atomic<bool> closing_{false};
    alignas(64) std::atomic<size_t> unfinished_{0};
    std::mutex mutex_;
    std::condition_variable changed_;
    std::exception_ptr failure_;
    std::vector<std::thread> helpers_;
};

// A team that lasts from call to call, since a closed loop's calls are too short to start threads.
class KeptTeam {
  public:
    ~KeptTeam() { abandon_if_forked(); }

    Team& get(size_t size);

  private:
    void abandon_if_forked();

    std::unique_ptr<Team> team_;
    long process_ = 0;
};

}  // namespace drosim
