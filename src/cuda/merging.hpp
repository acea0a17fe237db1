#pragma once

// The images of a list differ in size, so the host plans the work of each by itself, as it would for that image alone.
// The launches are held back. Those that stand at the same place in their items' sequences, and differ only in their
// PerItem, then become one, whose grid has a layer for each entry of a table.

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/launch_merger.hpp"
#include "cuda/kernel_call.hpp"
#include "opp/memory.hpp"

namespace opp::cuda {

class Merger final : public detail::LaunchMerger {
 public:
  /// The device is current while it lives.
  Merger(Device device, Stream stream) : device_(device), stream_(stream.handle()) {}
  Merger(const Merger&) = delete;
  Merger& operator=(const Merger&) = delete;
  ~Merger();

  /// Calls work(i) for each item. The work may have items of its own.
  void for_each(s64 count, const std::function<void(s64)>& work);

  /// The items that are being worked through, with those of any outer for_each().
  s64 item_count() const { return item_count_; }

  void hold(const KernelCall& call, const detail::StreamItems& items);

  /// A copy on the GPU, for kernels to read. Equal bytes get one address.
  const void* upload(const void* from, std::size_t bytes);

  void* allocate(std::size_t bytes) override;
  void flush() override;
  void after_flush(std::function<void()> work) override { after_flush_.push_back(std::move(work)); }

 private:
  /// Launches that can become one.
  struct Group {
    const void* kernel;
    LaunchShape shape;
    detail::StreamItems items;
    /// The size of each parameter, and the first launch's arguments, each at a multiple of 16 bytes.
    std::vector<u32> sizes;
    std::string arguments;
    /// An ItemEntry for each launch.
    std::string entries;
  };

  struct Step {
    std::vector<Group> groups;
    std::unordered_map<std::string, std::size_t> group_of_key;
  };

  /// Consecutive entries of the tables, or with none, the group's first launch as it was asked for.
  struct Merged {
    Group* group;
    unsigned blocks;
    std::size_t table_offset;
    unsigned count;
  };

  /// Memory on the GPU that is handed out from its start on.
  struct Chunk {
    Buffer buffer;
    std::size_t bytes;
    std::size_t used = 0;
    /// For uploads, what it is to hold, and how much of that it has been sent.
    std::string mirror = {};
    std::size_t sent = 0;
  };

  Chunk& chunk_with_room(std::deque<Chunk>& chunks, std::size_t bytes, std::size_t least);
  static void plan(Group& group, std::string& tables, std::vector<Merged>& launches);
  void run_after_flush();

  Device device_;
  Stream stream_;
  std::vector<Step> steps_;
  /// The place of the next launch in its item's sequence.
  std::size_t step_ = 0;
  int depth_ = 0;
  s64 item_count_ = 1;
  std::string key_;
  std::deque<Chunk> temporaries_;
  std::size_t temporary_bytes_ = 0;
  std::deque<Chunk> uploads_;
  std::unordered_map<std::string, const void*> uploaded_;
  std::vector<std::function<void()>> after_flush_;
};

}  // namespace opp::cuda
