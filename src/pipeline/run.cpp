#include "pipeline/run.hpp"

#include "core/texel_store.hpp"
#include "opp/batch.hpp"
#include "ops/device_copy.hpp"
#include "ops/items.hpp"
#include "ops/texture/bridge.hpp"

namespace opp::pipeline {
namespace {

ConstImageView given_for(const Block& block, const Task& task) {
  return block.kind == Block::Kind::input ? task.src[block.index] : ConstImageView(task.dst[block.index]);
}

Name name_of(const Block& block) { return {block.kind == Block::Kind::input ? "inputs" : "outputs", block.index}; }

/// For the stream's number of images, from `first` on.
Memory memory_for(const Graph& graph, const Plan& plan, const Task& task, s64 first, Stream stream,
                  TexelBridge& bridge) {
  Memory memory(graph.blocks.size());
  for (std::size_t b = 0; b < memory.size(); ++b) {
    const Block& block = graph.blocks[b];
    if (block.kind == Block::Kind::temporary) continue;
    const ImageView view = detail::writable(given_for(block, task));
    memory[b] = !view.is_opaque() ? view.item(first, 0).with_spacing({stream.items().images, view.spacing().image_step})
                : plan.uses_texels[b]              ? view
                : block.kind == Block::Kind::input ? detail::writable(bridge.in_memory(view))
                                                   : bridge.destination(view, true);
  }
  return memory;
}

void run_alone(const Graph& graph, const Node& node, const Memory& memory, Device device, Stream stream) {
  const s64 images = stream.items().images;
  const auto run = [&](Stream own, const auto& part_of) {
    std::vector<ConstImageView> src;
    std::vector<ImageView> dst;
    src.reserve(node.reads.size());
    dst.reserve(node.writes.size());
    for (const int value : node.reads) src.emplace_back(part_of(placed(graph, value, memory)));
    for (const int value : node.writes) dst.push_back(part_of(placed(graph, value, memory)));
    node.stage.run({src, dst, own, device});
  };
  if (images == 1 || takes_stacks(node.stage.stacks, device)) return run(stream, std::identity());
  const auto run_image = [&](s64 i, Stream own) { run(own, [&](const ImageView& view) { return view.item(i, 0); }); };
  if (is_custom(node)) {
    for (s64 i = 0; i < images; ++i) run_image(i, once(stream));
    return;
  }
  const Size size = size_of(node);
  run_items(images, images * smaller(2 * size.width * size.height, s64{1} << 30), device, stream, run_image);
}

void run_passes(const Graph& graph, const Plan& plan, Memory memory, Device device, Stream stream) {
  constexpr s64 kAlignment = 512;
  std::vector<Buffer> buffers(plan.temporary_bytes > 0 ? graph.blocks.size() : 0);
  for (const Pass& pass : plan.passes) {
    const Node& node = graph.nodes[pass.span.begin];
    // All images share a table that the pipeline holds.
    const Stream own = node.number == 0 ? once(stream) : stream;
    for (const int block : pass.starting) {
      const ImageView& whole = graph.blocks[block].whole;
      const s64 each = round_up(bytes_of(whole), kAlignment);
      buffers[block] = Buffer::temporary(bytes_of_items(each, own), device, own);
      memory[block] =
          ImageView(buffers[block].data(), whole.size(), whole.step(), whole.type(), whole.channels(), device)
              .with_spacing(spacing_for(own, each));
    }
    pass.joint ? pass.joint->run(memory, own) : run_alone(graph, node, memory, device, own);
    for (const int block : pass.starting)
      memory[block] = memory[block].with_spacing({stream.items().images, memory[block].spacing().image_step});
    for (const int block : pass.ending) buffers[block] = {};
  }
}

}  // namespace

void check_images(const Graph& graph, const Task& task) {
  if (task.dst.size() != graph.outputs.size())
    kCheck.fail(ErrorCode::size, task.dst.size(), " outputs are given, but the pipeline has ", graph.outputs.size());
  for (const Block& block : graph.blocks) {
    if (block.kind == Block::Kind::temporary) continue;
    const Argument image{name_of(block), given_for(block, task)};
    const ImageFormat wanted = ImageFormat::of(block.whole);
    if (ImageFormat::of(image.view) == wanted) continue;
    kCheck.fail(image.view.size() != wanted.size   ? ErrorCode::size
                : image.view.type() != wanted.type ? ErrorCode::type
                                                   : ErrorCode::channels,
                image.name, " has ", ImageFormat::of(image.view), ", but must have ", wanted);
  }
  for (int value = 0; value < std::ssize(graph.values); ++value) {
    const Block& block = graph.block_of(value);
    if (block.kind == Block::Kind::temporary || !crosses_rows(graph, value)) continue;
    const ConstImageView view = given_for(block, task);
    if (has_gaps(view) || view.is_opaque())
      kCheck.fail(ErrorCode::step, name_of(block),
                  " has gaps between its rows, but a stage takes it as rows of another length");
  }
}

bool works_in_place(const Graph& graph) {
  // Every stage is then one that the only output is made from, pixel by pixel.
  const auto is_pointwise = [&](const Node& node) {
    for (std::size_t k = 0; k < node.reads.size(); ++k) {
      if (node.reads[k] == kAbsent) continue;
      const Block& block = graph.block_of(node.reads[k]);
      const Reach& reach = node.stage.reads[k].reach;
      const bool is_table = reach.kind == Reach::Kind::everything && block.kind != Block::Kind::input;
      if (!is_table && (reach.kind != Reach::Kind::pixel || !coincide(graph.values[node.reads[k]].view, block.whole)))
        return false;
    }
    const auto writes_output = [&](int value) {
      return value != kAbsent && graph.block_of(value).kind == Block::Kind::output;
    };
    return (node.number == 0 || node.stage.works_in_parts) &&
           (&node == &graph.nodes.back() || std::ranges::none_of(node.writes, writes_output));
  };
  return graph.outputs.size() == 1 && std::ranges::all_of(graph.nodes, is_pointwise);
}

std::vector<bool> arrays_among(const Graph& graph, const Task& task) {
  std::vector<bool> arrays;
  for (std::size_t b = 0; b < graph.blocks.size(); ++b) {
    const Block& block = graph.blocks[b];
    if (block.kind == Block::Kind::temporary || !given_for(block, task).is_opaque()) continue;
    const detail::TexelStore& store = *given_for(block, task).texel_place().store;
    arrays.resize(graph.blocks.size());
    arrays[b] = store.is_flat() && (block.kind == Block::Kind::input || store.allows_surfaces);
  }
  return arrays;
}

void run_plan(const Graph& graph, const Plan& plan, const Task& task) {
  // On the CPU, the temporaries of a group stay in the cache. On a GPU, more launches cost more than its cache saves,
  // so the limit is what the memory pool keeps between calls.
  const s64 most_bytes = task.device.is_cuda() ? 256 << 20 : 32 << 20;
  const s64 most = larger<s64>(most_bytes / larger<s64>(plan.temporary_bytes, 1), 1);
  for (s64 first = 0; first < task.images(); first += most) {
    const Stream stream(task.stream,
                        {static_cast<u32>(smaller(most, task.images() - first)), 1, task.stream.items().merger});
    TexelBridge bridge(stream);
    Memory memory = memory_for(graph, plan, task, first, stream, bridge);
    std::vector<DeviceCopy> uploads;
    for (ImageView& view : std::span(memory).first(graph.inputs.size())) {
      if (view.device() != task.device) view = detail::writable(uploads.emplace_back(view, task.device, stream).view());
    }
    run_passes(graph, plan, std::move(memory), task.device, stream);
    bridge.finish();
  }
}

}  // namespace opp::pipeline
