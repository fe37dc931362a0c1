// What a block on Hopper has in flight, and the barriers that it waits at.
#include "emulator/hopper.h"

#include "emulator/boxes.h"

namespace cuinfer {
namespace emulator {
namespace {

constexpr int kMostHopperSharedBytes = 227 * 1024;
constexpr int kNamedBarriers = 8;

struct NamedBarrier {
  int arrived = 0;
  int rounds = 0;
};

struct Transfer {
  Box box;
  const void* barrier;  // that of a load; null for a store
  int thread;
};

struct Block {
  std::vector<Transfer> transfers;
  std::vector<WgmmaQueue> wgmmas;  // of each thread
  NamedBarrier named[kNamedBarriers];
  int finished_threads = 0;
};

thread_local constinit const Grid* running_grid = nullptr;
thread_local Block block;

void start_block() {
  block = {};
  block.wgmmas.resize(running_grid->threads);
}

void run_thread(const void* kernel) {
  running_grid->body(kernel);
  if (!own_wgmmas().started.empty()) fault("a wgmma is never awaited");
  if (++block.finished_threads < running_grid->threads) return;
  if (!block.transfers.empty()) fault("a box is never awaited");
  for (const NamedBarrier& barrier : block.named) {
    if (barrier.arrived != 0) fault("a named barrier is left half full");
  }
}

// Gives the round that the thread arrived in.
int arrive_at_named_barrier(int name, int threads) {
  if (name < 0 || name >= kNamedBarriers) fault("no such named barrier");
  sync_warp();
  NamedBarrier& barrier = block.named[name];
  const int round = barrier.rounds;
  if (++barrier.arrived == threads) barrier = {.arrived = 0, .rounds = round + 1};
  return round;
}

}  // namespace

void run_on_hopper(Grid grid) {
  running_grid = &grid;
  Grid watched = grid;
  watched.body = run_thread;
  watched.most_shared_bytes = kMostHopperSharedBytes;
  watched.before_block = start_block;
  run(watched);
}

std::byte* shared_bytes_at(uint32_t address, int bytes) {
  const int64_t offset = int64_t{address} - shared_address(position.shared);
  if (offset < 0 || offset + bytes > running_grid->shared_bytes) {
    fault("a tile leaves shared memory");
  }
  return position.shared + offset;
}

WgmmaQueue& own_wgmmas() { return block.wgmmas[thread_index()]; }

}  // namespace emulator

void TransferBarrier::init(int arrivals) {
  arrivals_ = missing_arrivals_ = arrivals;
  parity_ = 0;
  missing_bytes_ = 0;
}

void TransferBarrier::arrive() {
  if (missing_arrivals_ == 0) emulator::fault("a barrier gets too many arrivals");
  --missing_arrivals_;
  end_phase_if_complete();
}

void TransferBarrier::arrive_and_expect_tx(int bytes) {
  missing_bytes_ += bytes;
  arrive();
}

void TransferBarrier::end_phase_if_complete() {
  if (missing_arrivals_ != 0 || missing_bytes_ != 0) return;
  missing_arrivals_ = arrivals_;
  parity_ ^= 1;
}

void TransferBarrier::wait(uint32_t parity) {
  struct Wait {
    TransferBarrier& barrier;
    uint32_t parity;
  } wait{*this, parity};
  const auto is_over = [](void* state) {
    const Wait& own = *static_cast<Wait*>(state);
    TransferBarrier& barrier = own.barrier;
    if (barrier.parity_ == own.parity && barrier.missing_arrivals_ == 0) {
      std::erase_if(emulator::block.transfers, [&](const emulator::Transfer& transfer) {
        if (transfer.barrier != &barrier) return false;
        transfer.box.load();
        barrier.missing_bytes_ -= transfer.box.bytes();
        return true;
      });
      barrier.end_phase_if_complete();
    }
    return barrier.parity_ != own.parity;
  };
  emulator::wait_in_warp(is_over, &wait);
}

void wait_at_named_barrier(int name, int threads) {
  struct Wait {
    int name;
    int round;
  } wait{name, emulator::arrive_at_named_barrier(name, threads)};
  const auto is_over = [](void* state) {
    const Wait& own = *static_cast<Wait*>(state);
    return emulator::block.named[own.name].rounds != own.round;
  };
  emulator::wait_in_warp(is_over, &wait);
}

void pass_named_barrier(int name, int threads) { emulator::arrive_at_named_barrier(name, threads); }

void load_box(void* shared, const CUtensorMap& map, BoxCorner corner, TransferBarrier& barrier) {
  const emulator::Box box(shared, map, corner);
  // A GPU would read the map's first address, which need not be the array's.
  if (!box.touches_tensor()) emulator::fault("a box is loaded from wholly outside its tensor");
  box.poison();
  emulator::block.transfers.push_back({box, &barrier, thread_index()});
}

void store_box(const void* shared, const CUtensorMap& map, BoxCorner corner) {
  emulator::block.transfers.push_back({{shared, map, corner}, nullptr, thread_index()});
}

void wait_for_stores() {
  std::erase_if(emulator::block.transfers, [](const emulator::Transfer& transfer) {
    if (transfer.barrier != nullptr || transfer.thread != thread_index()) return false;
    transfer.box.store();
    return true;
  });
}

}  // namespace cuinfer
