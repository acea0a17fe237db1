#include "ops/pointwise/job_builder.hpp"

namespace opp {
namespace {

using Kind = InputLayout::Kind;

}  // namespace

JobBuilder::JobBuilder(const TaskOperands& operands)
    : operands_(operands), task_(operands.task), has_one_long_row_(!has_gaps(operands.dst)) {
  job_.channels = operands.channels;
  job_.dst = SinkRows(operands.dst, operands.keep_alpha && operands.dst.channels() > 1);
  job_.stream = task_.stream;
}

InputLayout& JobBuilder::add_input(Kind kind, Type type, const SourceRows& rows) {
  job_.rows[job_.inputs] = rows;
  InputLayout& layout = job_.layouts[job_.inputs++];
  layout.kind = kind;
  layout.type = type;
  layout.element_bytes = size_of(type);
  layout.part_bytes = alignment_of(type);
  return layout;
}

void JobBuilder::add_image(const ConstImageView& image) {
  const ImageView& dst = operands_.dst;
  SourceRows rows(image);
  if (image.height() != dst.height()) rows.step = 0;
  const s64 pixel_step = image.width() == dst.width() ? image.pixel_bytes() : 0;
  has_one_long_row_ &= rows.step == dst.width() * pixel_step;
  const bool is_dense = pixel_step != 0 && image.channels() == job_.channels;
  InputLayout& layout = add_input(is_dense ? Kind::dense : Kind::broadcast, image.type(), rows);
  if (is_dense) return;
  layout.pixel_bytes = static_cast<int>(image.pixel_bytes());
  layout.pixel_step = static_cast<int>(pixel_step);
}

/// `count` numbers from `first` on go with the task's channels or planes.
void JobBuilder::add_stored(const u8* first, Type type, s64 count, s64 image_step) {
  const bool is_planar = operands_.is_planar();
  SourceRows rows;
  rows.first = ItemPointer<const u8>(first, image_step, is_planar && count > 1 ? size_of(type) : 0);
  add_input(Kind::broadcast, type, rows).pixel_bytes = static_cast<int>((is_planar ? 1 : count) * size_of(type));
}

void JobBuilder::add(const TaskOperand& operand, Type type, Exact factor) {
  const ConstImageView& view = operand.view;
  if (operand.is_image) return add_image(view);
  if (!operand.is_known()) {
    const s64 skipped = operand.count() > 1 ? task_.first_plane * size_of(view.type()) : 0;
    return add_stored(view.row<u8>(0) + skipped, view.type(), operand.count(), view.spacing().image_step);
  }
  const auto numbers = [&](s64 image, s64 channel, std::complex<Exact>* constants) {
    *constants = operand.number(image, channel) * factor;
  };
  add_known({&operand, 1}, type, 1, std::cref(numbers));
}

ConstantTable JobBuilder::table_for(std::span<const TaskOperand> given, Type type, int constants) const {
  ConstantTable table{type, size_of(type), constants, 1, 1, task_.first_plane};
  for (const TaskOperand& operand : given) {
    table.images = larger(table.images, operand.images());
    if (operand.count() > 1) table.channels = job_.channels * task_.planes();
  }
  return table;
}

void JobBuilder::add_table(const ConstantTable& table) {
  for (int i = 0; i < table.constants; ++i)
    add_stored(table.at(0, i, 0), table.type, table.channels, table.images > 1 ? table.image_bytes() : 0);
}

u8* JobBuilder::reserve(s64 bytes) {
  std::vector<Precise>& on_host = storage_.emplace_front().on_host;
  on_host.resize(divide_up<s64>(bytes, sizeof(Precise)));
  return reinterpret_cast<u8*>(on_host.data());
}

/// What was reserved last, where the task's device can read it.
u8* JobBuilder::upload(s64 bytes) {
  Storage& storage = storage_.front();
  storage.uploaded = {ConstSignalView(storage.on_host.data(), bytes, Type::u8), task_.device, task_.stream};
  return detail::writable(storage.uploaded.view()).row<u8>(0);
}

void JobBuilder::add_known(std::span<const TaskOperand> given, Type type, int constants, const Numbers& numbers) {
  ConstantTable table = table_for(given, type, constants);
  const bool is_planar = operands_.is_planar();
  // The images of a list share a launch only if its arguments are equal.
  const bool varies =
      table.images > 1 || (task_.stream.items().merger != nullptr && std::ranges::any_of(given, &TaskOperand::varies));
  const bool fits_arguments = !varies && (is_planar ? table.constant_bytes() <= s64{sizeof(InputLayout::numbers)}
                                                    : table.channels <= InputLayout::kMostChannels);
  InputLayout* layouts = job_.layouts.values + job_.inputs;
  if (!fits_arguments) table.first = reserve(table.images * table.image_bytes());
  for (s64 image = 0; image < table.images; ++image) {
    for (s64 channel = 0; channel < table.channels; ++channel) {
      std::complex<Exact> results[kMaxInputs];
      numbers(image, table.first_channel + channel, results);
      for (int i = 0; i < constants; ++i) {
        write_number(
            fits_arguments ? layouts[i].numbers.values + channel * table.element_bytes : table.at(image, i, channel),
            type, results[i]);
      }
    }
  }
  if (!fits_arguments) {
    table.first = upload(table.images * table.image_bytes());
    return add_table(table);
  }
  for (int i = 0; i < constants; ++i) {
    InputLayout& layout = add_input(Kind::constant, type);
    layout.pixel_bytes = is_planar ? table.element_bytes : static_cast<int>(table.constant_bytes());
    layout.plane_step = is_planar && table.channels > 1 ? table.element_bytes : 0;
    if (layout.plane_step == 0) repeat_bytes(layout.numbers.values, layout.pixel_bytes);
  }
}

ConstantTable JobBuilder::add_table_on_gpu(std::span<const TaskOperand> given, Type type, int constants) {
  ConstantTable table = table_for(given, type, constants);
  Buffer& memory = storage_.emplace_front().on_gpu;
  memory = Buffer::temporary(table.images * table.image_bytes(), task_.device, task_.stream);
  table.first = static_cast<u8*>(memory.data());
  add_table(table);
  return table;
}

RuleInput JobBuilder::on_gpu_for_rule(const TaskOperand& operand) {
  const ConstImageView& view = operand.view;
  const s64 count = operand.count();
  const s64 images = operand.images();
  if (!operand.is_known())
    return {view.row<u8>(0), view.spacing().image_step, count, view.type(), size_of(view.type())};
  if (images * count == 1) return {.only = to_precise(operand.number(0, 0).real())};
  const s64 image_bytes = count * s64{sizeof(Precise)};
  reserve(images * image_bytes);
  for (s64 i = 0; i < images * count; ++i)
    storage_.front().on_host[i] = to_precise(operand.number(i / count, i % count).real());
  return {upload(images * image_bytes), images > 1 ? image_bytes : 0, count};
}

const PointwiseJob& JobBuilder::finish(int units_per_element) {
  const ImageView& dst = operands_.dst;
  const s64 width = dst.width() * dst.channels() * units_per_element;
  job_.size = has_one_long_row_ ? Size{width * dst.height(), 1} : Size{width, dst.height()};
  return job_;
}

std::vector<Input> JobBuilder::formula_inputs() const {
  std::vector<Input> inputs(job_.inputs);
  for (int i = 0; Input & input : inputs) {
    const InputLayout& layout = job_.layouts[i];
    const bool is_image = layout.kind == Kind::dense || layout.pixel_step != 0;
    input.kind = layout.kind == Kind::constant ? Input::Kind::constant
                 : is_image                    ? Input::Kind::image
                                               : Input::Kind::stored_constant;
    input.type = layout.type;
    input.rows = job_.rows[i++];
    input.pattern = layout.numbers;
    input.period = layout.pixel_bytes;
  }
  return inputs;
}

}  // namespace opp
