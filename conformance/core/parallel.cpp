#include "conformance/core/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace cuinfer::harness {
namespace {

std::atomic<int> chosen_thread_count = 0;

// One parallel_for. It lives on its caller's stack.
struct Loop {
  const std::function<void(int64_t)>& body;
  const int64_t count;
  std::atomic<int64_t> next = 0;
  // These are under the pool's mutex.
  int helpers = 0;
  std::exception_ptr error;
  std::condition_variable helpers_left;
};

// A caller waits only for bodies that are already running, so nested loops cannot deadlock.
class Pool {
 public:
  explicit Pool(int helpers) {
    for (int i = 0; i < helpers; ++i) threads_.emplace_back([this] { help(); });
  }

  ~Pool() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    opened_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    open_.push_back(&loop);
    for (int64_t i = std::min(loop.count - 1, std::ssize(threads_)); i > 0; --i) {
      opened_.notify_one();
    }
    work_on(loop, lock);
    loop.helpers_left.wait(lock, [&] { return loop.helpers == 0; });
    if (loop.error) std::rethrow_exception(loop.error);
  }

 private:
  // Takes indices until none is left. The lock is held before and after.
  void work_on(Loop& loop, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    std::exception_ptr error;
    try {
      for (int64_t index = loop.next++; index < loop.count; index = loop.next++) loop.body(index);
    } catch (...) {
      error = std::current_exception();
      loop.next = loop.count;
    }
    lock.lock();
    if (!loop.error) loop.error = error;
    std::erase(open_, &loop);
  }

  void help() {
    std::unique_lock lock(mutex_);
    while (true) {
      opened_.wait(lock, [this] { return closing_ || !open_.empty(); });
      if (open_.empty()) return;
      Loop& loop = *open_.front();
      ++loop.helpers;
      work_on(loop, lock);
      if (--loop.helpers == 0) loop.helpers_left.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable opened_;
  std::vector<Loop*> open_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

void set_thread_count(int count) { chosen_thread_count = count; }

int thread_count() {
  static const int cores = core_count();
  return chosen_thread_count > 0 ? chosen_thread_count.load() : cores;
}

void parallel_for(int64_t count, const std::function<void(int64_t)>& body) {
  if (count <= 1 || thread_count() == 1) {
    for (int64_t index = 0; index < count; ++index) body(index);
    return;
  }
  static Pool pool(thread_count() - 1);
  Loop loop{body, count};
  pool.run(loop);
}

void parallel_chunks(int64_t count, int64_t chunk,
                     const std::function<void(int64_t, int64_t)>& body) {
  parallel_for((count + chunk - 1) / chunk,
               [&](int64_t index) { body(index * chunk, std::min(count, (index + 1) * chunk)); });
}

}  // namespace cuinfer::harness
