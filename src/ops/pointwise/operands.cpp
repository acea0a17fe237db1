#include "ops/pointwise/operands.hpp"

#include "core/byte_range.hpp"
#include "core/channel_rows.hpp"

namespace opp {
namespace {

std::complex<Exact> read_number(const u8* element, Type type) {
  std::complex<Exact> number;
  RealTypes::visit(part_type(type), [&]<class T>(T) {
    const auto part = [&](int i) -> Exact {
      const T value = reinterpret_cast<const T*>(element)[i];
      if constexpr (kIsShortFloat<T>) {
        return to_float(value);
      } else {
        return value;
      }
    };
    number = {part(0), is_complex(type) ? part(1) : 0};
  });
  return number;
}

bool has_one_channel(const ConstImageBatch& batch) {
  for (s64 i = 1; batch.is_list() && i < batch.count(); ++i) {
    if (all_channels(batch.image(i)) != 1) return false;
  }
  return all_channels(batch.stack()) == 1;
}

void check_constant_view(const Check& check, const char* name, const ConstImageView& view, bool is_each) {
  if (!is_each && view.size() != Size{1, 1})
    check.fail(ErrorCode::size, name, " is ", view.size(), ", but a constant is one pixel");
}

/// One pixel on the host is read at once, so it may lie in dst.
Scalar read_pixel(const Check& check, const char* name, const ConstImageView& pixel) {
  if (!is_plainly_sound(pixel)) check.view({name, pixel});
  check_constant_view(check, name, pixel, false);
  std::array<std::complex<Exact>, Scalar::kMaxValues> few;
  std::vector<std::complex<Exact>> many(pixel.channels() > Scalar::kMaxValues ? pixel.channels() : 0);
  const std::span numbers(many.empty() ? few.data() : many.data(), pixel.channels());
  for (const u8* element = pixel.row<u8>(0); auto& number : numbers)
    number = read_number(std::exchange(element, element + size_of(pixel.type())), pixel.type());
  return Scalar(std::span<const std::complex<Exact>>(numbers));
}

/// Returns the source that the operand is, which is absent if `entry` has all of it.
Source enter(const Check& check, const NamedOperand& given, OperandList::Entry& entry) {
  const auto& [name, operand, usage] = given;
  const auto absent = [&] { return Source(given.name, static_cast<const ConstImageBatch*>(nullptr), Role::other); };
  entry.name = name;
  entry.usage = usage;
  entry.is_given = operand != nullptr;
  entry.is_image = entry.is_given && operand->is_image();
  entry.is_each = entry.is_given && operand->is_each();
  entry.varies = false;
  if (!entry.is_given) return absent();
  if (!operand->batch()) {
    entry.scalar = operand->scalar();
    return absent();
  }
  const ConstImageBatch& batch = *operand->batch();
  if (entry.is_image && usage == Usage::constant)
    check.fail(ErrorCode::option, name, " is an image, but must be a constant");
  if (entry.is_image) return {name, batch, has_one_channel(batch) ? Role::shared_image : Role::image};
  if (batch.stack().spacing().planes > 1)
    check.fail(ErrorCode::channels, name, " is planar, but a constant has its numbers side by side");
  if (!entry.is_each && batch.count() == 1 && !batch.stack().device().is_cuda()) {
    entry.scalar = read_pixel(check, name, batch.stack());
    return absent();
  }
  entry.varies = batch.count() > 1;
  return {name, batch, entry.is_each ? Role::each : Role::other};
}

}  // namespace

std::complex<Exact> TaskOperand::number(s64 image, s64 channel) const {
  const s64 own = smaller(channel, count() - 1);
  if (scalar != nullptr) return scalar->exact(static_cast<int>(own));
  return read_number(view.row<u8>(0) + image * view.spacing().image_step + own * size_of(view.type()), view.type());
}

bool TaskOperand::is_complex() const {
  if (!is_known()) return opp::is_complex(view.type());
  return !all_numbers([](std::complex<Exact> value) { return value.imag() == 0; });
}

bool TaskOperand::fits(Type type, Exact factor) const {
  if (!is_known()) return view.type() == type;
  bool holds_all = is_integer(type);
  if (!holds_all) return false;
  IntegerTypes::visit(part_type(type), [&]<class T>(T) {
    const auto holds = [&](Exact part) {
      return part >= kLowest<T> && part <= kHighest<T> && static_cast<T>(part) == part;
    };
    holds_all = all_numbers([&](std::complex<Exact> value) {
      return holds(value.real() * factor) &&
             (value.imag() == 0 || (opp::is_complex(type) && holds(value.imag() * factor)));
    });
  });
  return holds_all;
}

TaskOperands::TaskOperands(const Check& check, const OperandList& list, const Task& task)
    : task(task),
      dst(task.dst[0]),
      channels(dst.channels()),
      keep_alpha(list.keep_alpha),
      count_(list.count),
      dst_name_(list.dst_name) {
  const char* leader = dst_name_;
  for (int k = 0; k < count_; ++k) {
    const OperandList::Entry& entry = list.entries[k];
    TaskOperand& operand = operands_[k];
    operand.name = entry.name;
    operand.is_given = entry.is_given;
    operand.is_image = entry.is_image;
    operand.varies = entry.varies;
    operand.scalar = task.has_src(k) ? nullptr : &entry.scalar;
    operand.view = task.src[k];
    if (list.reduces_channels && entry.is_image && dst.channels() == 1 && task.src[k].channels() > channels) {
      channels = task.src[k].channels();
      leader = entry.name;
    }
  }
  if (keep_alpha && !list.reduces_channels) check.alpha(destination(), keep_alpha);
  for (int k = 0; k < count_; ++k) {
    const TaskOperand& operand = operands_[k];
    const bool needs_no_check = operand.is_image
                                    ? operand.view.size() == dst.size() && operand.view.channels() == channels &&
                                          list.entries[k].usage != Usage::mask
                                    : operand.scalar != nullptr && operand.count() == 1;
    if (!needs_no_check)
      check_operand(check, list.entries[k], operand, {leader, {nullptr, dst.size(), 0, dst.type(), channels}});
  }
}

void TaskOperands::check_operand(const Check& check, const OperandList::Entry& entry, const TaskOperand& operand,
                                 const Argument& shape) const {
  // Kernels count the bytes of a pixel in an int where they broadcast.
  constexpr int kMostBroadcastChannels = 1 << 26;
  const ConstImageView& view = operand.view;
  if (!operand.is_image) {
    if (operand.scalar == nullptr) check_constant_view(check, operand.name, view, entry.is_each);
    const auto all_channels = static_cast<int>(channels * task.all_planes);
    check.value_count(operand.name, static_cast<int>(smaller<s64>(operand.count(), kHighest<int>)),
                      {shape.name, {nullptr, {}, 0, dst.type(), all_channels}}, keep_alpha);
  } else {
    if (entry.usage == Usage::mask) {
      constexpr Type kBytes[] = {Type::u8};
      check.type_among(operand.argument(), kBytes);
    }
    if ((view.width() != dst.width() && view.width() != 1) || (view.height() != dst.height() && view.height() != 1)) {
      check.fail(ErrorCode::size, Name(operand.name), " is ", view.size(), " and ", Name(dst_name_), " is ", dst.size(),
                 ", but they must have one size, or the first a side of 1");
    }
    if (view.channels() != 1) check.same_channels(operand.argument(), shape);
    if (view.width() == dst.width() && view.channels() == channels) return;
  }
  if (operand.scalar == nullptr || operand.count() > 1) check.channels_within(shape, 1, kMostBroadcastChannels);
}

bool TaskOperands::describe(Stage& stage) const {
  const auto has_other_size = [&](const TaskOperand& operand) {
    return operand.is_image && operand.view.size() != dst.size();
  };
  if (std::ranges::any_of(all(), has_other_size)) {
    for (Read& read : stage.reads) read.reach = Reach::everything();
    stage.works_in_parts = false;
    stage.period = 0;
    return false;
  }
  return channels <= 4;
}

void submit_operands(const char* name, const AnyOperation& operation, OperandList& list,
                     std::span<const NamedOperand> operands, const PointwiseTarget& target) {
  const Check check(name);
  list.count = static_cast<int>(operands.size());
  list.dst_name = target.name;
  list.keep_alpha = target.keep_alpha;
  list.reduces_channels = target.may_reduce_channels;
  const auto source = [&](int k) -> Source {
    return k < list.count ? enter(check, operands[k], list.entries[k])
                          : Source("", static_cast<const ConstImageBatch*>(nullptr));
  };
  const Source sources[kMaxInputs] = {source(0), source(1), source(2), source(3), source(4), source(5)};

  bool has_number_for_each_channel = false;
  for (int k = 0; k < list.count; ++k) {
    const ConstImageBatch* batch = sources[k].batch;
    if (list.entries[k].usage == Usage::mask && sources[k].role == Role::image)
      check.fail(ErrorCode::channels, sources[k].name, " has several channels, but must have 1");
    if (list.entries[k].is_image) continue;
    has_number_for_each_channel |=
        batch == nullptr ? list.entries[k].scalar.count() > 1
                         : batch->is_list() || batch->stack().row_bytes() > size_of(batch->stack().type());
  }
  const bool needs_pixels =
      target.needs_pixels || target.keep_alpha || (target.may_reduce_channels && all_channels(target.dst.stack()) == 1);
  const Destination destination(target.name, target.dst);
  submit({.name = name,
          .channels = needs_pixels ? Channels::interleaved : Channels::independent,
          .stacks = Stacks::everywhere,
          .by_image = target.needs_own_kernels ? Variation::by_task : Variation::none,
          .by_plane = has_number_for_each_channel ? Variation::in_stack : Variation::none,
          .is_pointwise = true,
          .keeps = target.keep_alpha && !target.may_reduce_channels},
         operation, std::span(sources).first(list.count), {&destination, 1}, target.stream);
}

}  // namespace opp
