// The PyTorch peer, with a shell script in the place of python3.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "perf/peers/peer.h"
#include "perf/tests/expect_text.h"

namespace cuinfer::perf {
namespace {

class TorchPeerTest : public testing::Test {
 protected:
  ~TorchPeerTest() override {
    setenv("PATH", path_.c_str(), 1);
    std::filesystem::remove_all(folder_);
  }

  void run_with_python(const std::string& script) {
    std::filesystem::create_directories(folder_);
    std::ofstream(folder_ / "python3") << "#!/bin/sh\n" << script << "\n";
    std::filesystem::permissions(folder_ / "python3", std::filesystem::perms::owner_all);
    setenv("PATH", (folder_.string() + ":" + path_).c_str(), 1);
    const harness::SuiteCase cases[] = {{short_}, {long_}, {product_}};
    peer_->time_ahead(cases);
  }

  std::string reason_for(const harness::Case& test, bool cold = false) const {
    try {
      peer_->timed_ahead(test, cold);
    } catch (const PeerError& error) {
      return error.what();
    }
    return "";
  }

  const std::string path_ = std::getenv("PATH");
  const std::filesystem::path folder_ =
      testing::TempDir() + "/perf-python-" + std::to_string(getpid());
  const harness::Case short_ = harness::parse_case("bert_encoder batch=32 seq_len=128");
  const harness::Case long_ = harness::parse_case("bert_encoder batch=8 seq_len=384");
  const harness::Case product_ = harness::parse_case("gemm m=1 n=1 k=1");
  const std::unique_ptr<Peer> peer_ = make_torch_peer({.device_index = 1, .rounds = 6});
};

TEST_F(TorchPeerTest, ReadsTimesAndFailuresBetweenWarnings) {
  run_with_python(R"(
    test -f "$1" && shift || exit 9
    test "$*" = "--device 1 --samples 6 32,128,12,12,768,3072 8,384,12,12,768,3072" || exit 8
    echo "UserWarning: time flies" >&2
    echo "time $5 1775.5 cudnn_attention"
    echo "failed $6 CUDA out of memory")");
  EXPECT_EQ(peer_->timed_ahead(short_, false)->microseconds, 1775.5);
  expect_text(reason_for(long_), {"seq_len=384", "CUDA out of memory"});
  expect_text(reason_for(short_, true), {"warm cache only"});
  EXPECT_FALSE(peer_->timed_ahead(product_, false));
}

TEST_F(TorchPeerTest, SaysWhyThereIsNoPyTorch) {
  run_with_python("echo unavailable PyTorch 2.11 sees no GPU; exit 3");
  expect_text(reason_for(short_), {"was not timed: PyTorch 2.11 sees no GPU."});
}

TEST_F(TorchPeerTest, KeepsWhatCameBeforeACrash) {
  run_with_python("echo time $6 10 flash; echo time $7 nan flash; echo Aborted >&2; exit 134");
  EXPECT_EQ(peer_->timed_ahead(short_, false)->microseconds, 10);
  expect_text(reason_for(long_), {"exit code 134", "Aborted"});
}

}  // namespace
}  // namespace cuinfer::perf
