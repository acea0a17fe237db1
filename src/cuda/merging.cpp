#include "cuda/merging.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cuda/planned_items.hpp"
#include "cuda/upload.hpp"

namespace opp::cuda {
namespace {

constexpr std::size_t kArgumentAlignment = 16;
static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= kArgumentAlignment);

/// What textures ask for, and so the most that any kernel does.
constexpr std::size_t kTemporaryAlignment = 512;

/// Items whose temporaries take this much keep a GPU busy for so long that further launches cost nothing.
constexpr std::size_t kMostTemporaryBytes = std::size_t{1} << 30;

/// A block that finds nothing to do still takes its turn. So many of them cost about as much as a launch.
constexpr u64 kIdleBlocksPerLaunch = 8192;

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void append_argument(std::string& bytes, const void* argument, const KernelParameter& parameter) {
  const std::size_t start = round_up(bytes.size(), kArgumentAlignment);
  // A short string has its characters inside itself, where they are not aligned.
  bytes.reserve(2 * kArgumentAlignment);
  bytes.resize(start);
  bytes.append(static_cast<const char*>(argument), parameter.bytes);
  if (parameter.clear_padding != nullptr) parameter.clear_padding(&bytes[start]);
}

}  // namespace

s64 planned_items(Stream stream) {
  const auto* merger = static_cast<const Merger*>(stream.items().merger);
  return item_count(stream) * (merger != nullptr ? merger->item_count() : 1);
}

Merger::~Merger() { run_after_flush(); }

void Merger::run_after_flush() {
  for (const auto& work : after_flush_) work();
  after_flush_.clear();
}

void Merger::for_each(s64 count, const std::function<void(s64)>& work) {
  const std::size_t first = step_;
  std::size_t end = first;
  const s64 outer_count = std::exchange(item_count_, item_count_ * count);
  ++depth_;
  for (s64 i = 0; i < count; ++i) {
    step_ = first;
    work(i);
    end = larger(end, step_);
    if (depth_ > 1 || temporary_bytes_ < kMostTemporaryBytes) continue;
    flush();
    temporaries_.clear();
    temporary_bytes_ = 0;
  }
  --depth_;
  item_count_ = outer_count;
  step_ = end;
}

void Merger::hold(const KernelCall& call, const detail::StreamItems& items) {
  if (step_ >= steps_.size()) steps_.resize(step_ + 1);
  Step& step = steps_[step_++];
  const auto& [blocks, threads, shared_bytes] = call.shape;
  // A stack, or a table that a kernel has made, already fills the grid's third axis.
  const bool merges =
      call.is_per_item && items.images == 1 && *static_cast<const void* const*>(call.arguments[0]) == nullptr;
  std::size_t index = step.groups.size();
  if (merges) {
    key_.clear();
    append(key_, call.kernel);
    append(key_, threads);
    append(key_, items.planes);
    for (std::size_t k = 1; k < call.parameters.size(); ++k)
      append_argument(key_, call.arguments[k], call.parameters[k]);
    index = step.group_of_key.try_emplace(key_, index).first->second;
  }
  if (index == step.groups.size()) {
    Group& group = step.groups.emplace_back(Group{call.kernel, call.shape, {items.images, items.planes}, {}, {}, {}});
    for (std::size_t k = 0; const KernelParameter& parameter : call.parameters) {
      group.sizes.push_back(parameter.bytes);
      append_argument(group.arguments, call.arguments[k++], {parameter.bytes});
    }
  }
  if (!merges) return;
  Group& group = step.groups[index];
  group.shape.shared_bytes = larger(group.shape.shared_bytes, shared_bytes);
  const std::size_t start = group.entries.size();
  group.entries.append(static_cast<const char*>(call.arguments[0]), group.sizes[0]);
  std::memcpy(&group.entries[start], &blocks, sizeof(blocks));
}

/// A grid is as wide as its largest item needs, so items of very different sizes get a few launches.
void Merger::plan(Group& group, std::string& tables, std::vector<Merged>& launches) {
  const std::size_t entry_bytes = group.sizes[0];
  if (group.entries.size() <= entry_bytes) return launches.push_back({&group, group.shape.blocks, 0, 0});
  std::vector<std::pair<u32, const char*>> entries(group.entries.size() / entry_bytes);
  for (const char* entry = group.entries.data(); auto& [blocks, bytes] : entries) {
    std::memcpy(&blocks, entry, sizeof(blocks));
    bytes = std::exchange(entry, entry + entry_bytes);
  }
  std::ranges::stable_sort(entries, std::greater(), &std::pair<u32, const char*>::first);
  for (auto entry = entries.begin(); entry != entries.end();) {
    Merged merged{&group, entry->first, tables.size(), 0};
    for (u64 needed = 0; entry != entries.end() && merged.count < kMostGridDepth; ++entry, ++merged.count) {
      needed += entry->first;
      if (u64{merged.blocks} * (merged.count + 1) > 2 * needed + kIdleBlocksPerLaunch) break;
      tables.append(entry->second, entry_bytes);
    }
    launches.push_back(merged);
  }
}

void Merger::flush() {
  for (Chunk& chunk : uploads_) {
    cuda::upload(chunk.mirror.data() + chunk.sent, static_cast<s64>(chunk.used - chunk.sent),
                 static_cast<u8*>(chunk.buffer.data()) + chunk.sent, stream_);
    chunk.sent = chunk.used;
  }
  std::vector<Step> steps = std::exchange(steps_, {});
  std::string tables;
  std::vector<Merged> launches;
  for (Step& step : steps) {
    for (Group& group : step.groups) plan(group, tables, launches);
  }
  const Buffer stored = Buffer::temporary(tables.size(), device_, stream_);
  cuda::upload(tables.data(), std::ssize(tables), stored.data(), stream_);
  std::vector<void*> arguments;
  for (const auto& [group, blocks, table_offset, count] : launches) {
    arguments.clear();
    for (std::size_t offset = 0; const u32 size : group->sizes)
      arguments.push_back(&group->arguments[std::exchange(offset, round_up(offset + size, kArgumentAlignment))]);
    if (count > 0) {
      const void* table = static_cast<const u8*>(stored.data()) + table_offset;
      std::memcpy(arguments[0], static_cast<const void*>(&table), sizeof(table));
      group->items.images = count;
    }
    group->shape.blocks = blocks;
    launch({group->kernel, group->shape, {}, arguments.data(), false}, {stream_, group->items});
  }
  run_after_flush();
}

/// Each chunk is twice the one before, so that there are few.
Merger::Chunk& Merger::chunk_with_room(std::deque<Chunk>& chunks, std::size_t bytes, std::size_t least) {
  if (!chunks.empty() && chunks.back().bytes - chunks.back().used >= bytes) return chunks.back();
  const std::size_t size = larger(bytes, chunks.empty() ? least : smaller(2 * chunks.back().bytes, least << 8));
  return chunks.emplace_back(Chunk{Buffer::temporary(size, device_, stream_), size});
}

void* Merger::allocate(std::size_t bytes) {
  bytes = round_up(bytes, kTemporaryAlignment);
  temporary_bytes_ += bytes;
  Chunk& chunk = chunk_with_room(temporaries_, bytes, std::size_t{1} << 20);
  return static_cast<u8*>(chunk.buffer.data()) + std::exchange(chunk.used, chunk.used + bytes);
}

const void* Merger::upload(const void* from, std::size_t bytes) {
  const auto [known, is_new] = uploaded_.try_emplace(std::string(static_cast<const char*>(from), bytes));
  if (!is_new) return known->second;
  const std::size_t room = round_up(bytes, kArgumentAlignment);
  Chunk& chunk = chunk_with_room(uploads_, room, std::size_t{1} << 20);
  chunk.mirror.append(known->first).resize(chunk.used + room);
  return known->second = static_cast<u8*>(chunk.buffer.data()) + std::exchange(chunk.used, chunk.used + room);
}

}  // namespace opp::cuda
