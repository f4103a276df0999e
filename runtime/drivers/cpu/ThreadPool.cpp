// The stock pools hang in a child of fork(), whose threads are gone. This one
// is abandoned there, and a new one started.
//
// The caller always works on its own job, and waits only for helpers that
// joined it in time. So a helper that is slow to wake costs nothing.

#include "runtime/drivers/cpu/ThreadPool.h"

#include "runtime/drivers/cpu/Host.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"
#include "runtime/support/PerThread.h"
#include "runtime/support/Process.h"
#include "runtime/support/ThreadCap.h"
#include "runtime/tuner/Settings.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <csignal>
#include <deque>

namespace dspk {
namespace cpu {

using namespace detail;

/// How long a thread polls before it sleeps. Longer saves a wake-up between
/// launches that follow closely, and burns more of a shared core.
static constexpr std::chrono::microseconds kSpinTime{50};

/// A thread claims 1 / (this * threads) of the blocks that remain. Higher
/// evens out the threads' ends; lower keeps more neighbours in one cache.
static constexpr int64_t kClaimsPerThread = 4;

static constinit std::atomic<unsigned> requestedLimit = 0;

/// Returns the word's new value.
static uint32_t awaitChange(const std::atomic<uint32_t> &word, uint32_t old) {
  auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (word == old && std::chrono::steady_clock::now() < deadline) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }
  word.wait(old);
  return word;
}

namespace {

class FastMemory {
public:
  void reserve(size_t bytes) {
    size_t count = (bytes + sizeof(Line) - 1) / sizeof(Line);
    // Left as they are, pages that no kernel touches cost nothing.
    if (count > reserved) {
      lines = std::make_unique_for_overwrite<Line[]>(count);
      reserved = count;
    }
  }
  void *data() { return lines.get(); }

private:
  struct alignas(schema::kFastMemoryAlignment) Line {
    std::byte bytes[schema::kFastMemoryAlignment];
  };
  std::unique_ptr<Line[]> lines;
  size_t reserved = 0;
};

class ThreadPool {
public:
  /// This process's.
  static ThreadPool &instance();

  unsigned limit() const {
    unsigned requested = requestedLimit.load(std::memory_order_relaxed);
    return std::min(requested ? requested : initialLimit, cores);
  }

  /// Runs the blocks from `first` on, unless another job has the helpers.
  bool tryRun(const Job &job, int64_t first, unsigned threads,
              FastMemory &fastMemory);

private:
  struct alignas(schema::kFastMemoryAlignment) Helper {
    explicit Helper(ThreadPool &pool) : pool(pool) {}

    ThreadPool &pool;
    std::atomic<uint32_t> calls = 0;
    /// Whether the current job wants this helper; set while the door is shut.
    bool wanted = false;
    FastMemory fastMemory;
  };

  static unsigned readInitialLimit();
  bool startHelper();
  [[noreturn]] void serve(Helper &helper);
  bool enter();
  void work(FastMemory &fastMemory);

  const uint32_t epoch = forkEpoch();
  const unsigned cores = availableCores();
  const unsigned initialLimit = readInitialLimit();

  std::mutex owner;
  std::deque<Helper> helpers;

  // The current job, written only while the door is shut and nobody is in.
  Job current;
  int64_t claims = 1;
  std::fenv_t floatMode{};

  static constexpr uint32_t kOpen = 1U << 31;
  /// kOpen, plus the number of helpers inside.
  alignas(schema::kFastMemoryAlignment) std::atomic<uint32_t> door = 0;
  alignas(schema::kFastMemoryAlignment) std::atomic<int64_t> nextBlock = 0;
};

} // namespace

ThreadPool &ThreadPool::instance() {
  static constinit std::atomic<ThreadPool *> shared = nullptr;
  ThreadPool *pool = shared;
  if (pool && pool->epoch == forkEpoch())
    return *pool;
  auto *fresh = new ThreadPool;
  if (!shared.compare_exchange_strong(pool, fresh))
    delete fresh;
  return *shared;
}

unsigned ThreadPool::readInitialLimit() {
  std::string_view text = environment("DSPK_NUM_THREADS");
  std::optional<unsigned> threads =
      text.empty() ? 0 : parseNumber<unsigned>(text);
  if (!threads)
    reject("DSPK_NUM_THREADS is '{}', but must be a count, or 0 for all cores",
           text);
  return *threads ? *threads : ~0U;
}

bool ThreadPool::startHelper() {
  // The application's signals should go to its own threads.
  sigset_t blocked, saved;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved);
  pthread_t thread;
  int error = pthread_create(
      &thread, nullptr,
      [](void *self) -> void * {
        auto &helper = *static_cast<Helper *>(self);
        helper.pool.serve(helper);
      },
      &helpers.emplace_back(*this));
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);

  if (error != 0)
    helpers.pop_back();
  else
    pthread_detach(thread);
  return error == 0;
}

bool ThreadPool::enter() {
  for (uint32_t state = door; state & kOpen;)
    if (door.compare_exchange_weak(state, state + 1))
      return true;
  return false;
}

void ThreadPool::serve(Helper &helper) {
  pthread_setname_np(pthread_self(), "dspk");
  // The thread that started this one may be pinned to a single core.
  cpu_set_t mask;
  if (sched_getaffinity(getpid(), sizeof(mask), &mask) == 0)
    sched_setaffinity(0, sizeof(mask), &mask);

  for (uint32_t seen = 0;;) {
    seen = awaitChange(helper.calls, seen);
    if (!enter())
      continue;
    // A late helper may find a later job, which has no fast memory for it.
    if (helper.wanted) {
      // Or results would depend on which thread ran a block.
      std::fesetenv(&floatMode);
      work(helper.fastMemory);
    }
    if (--door == 0)
      door.notify_one();
  }
}

void ThreadPool::work(FastMemory &fastMemory) {
  int64_t block = nextBlock.load(std::memory_order_relaxed);
  while (block < current.blocks) {
    int64_t end =
        block + std::max<int64_t>((current.blocks - block) / claims, 1);
    if (!nextBlock.compare_exchange_weak(block, end, std::memory_order_relaxed))
      continue;
    for (; block < end; ++block)
      current.entry(current.parameters, block, fastMemory.data());
  }
}

bool ThreadPool::tryRun(const Job &job, int64_t first, unsigned threads,
                        FastMemory &fastMemory) {
  std::unique_lock lock(owner, std::try_to_lock);
  if (!lock)
    return false;

  // If the system refuses a thread, the job runs on fewer.
  while (helpers.size() + 1 < threads)
    if (!startHelper())
      break;
  for (size_t i = 0; i < helpers.size(); ++i) {
    helpers[i].wanted = i + 1 < threads;
    if (helpers[i].wanted)
      helpers[i].fastMemory.reserve(job.fastMemoryBytes);
  }
  current = job;
  claims = kClaimsPerThread * threads;
  std::fegetenv(&floatMode);
  nextBlock = first;

  door = kOpen;
  for (Helper &helper : helpers) {
    if (!helper.wanted)
      break;
    ++helper.calls;
    helper.calls.notify_one();
  }
  work(fastMemory);
  for (uint32_t inside = door &= ~kOpen; inside != 0;)
    inside = awaitChange(door, inside);
  return true;
}

void runJob(const Job &job) {
  auto &fastMemory = perThread<FastMemory>();
  fastMemory.reserve(job.fastMemoryBytes);

  ThreadPool &pool = ThreadPool::instance();
  for (int64_t block = 0; block < job.blocks; ++block) {
    unsigned threads = std::min<int64_t>(
        std::min(pool.limit(), detail::threadCap), job.blocks - block);
    if (threads > 1 && pool.tryRun(job, block, threads, fastMemory))
      return;
    job.entry(job.parameters, block, fastMemory.data());
  }
}

} // namespace cpu

unsigned threadLimit() { return cpu::ThreadPool::instance().limit(); }

void setThreadLimit(unsigned threads) {
  // Timings are kept for each limit.
  if (cpu::requestedLimit.exchange(threads) != threads)
    detail::invalidateChoices();
}

} // namespace dspk
