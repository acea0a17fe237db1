#include "ops/submit.hpp"

#include <cstring>
#include <memory_resource>

#include "core/byte_range.hpp"
#include "ops/batch_overlap.hpp"
#include "ops/device_copy.hpp"
#include "ops/exchange/relayout.hpp"
#include "ops/items.hpp"
#include "ops/submit_stage.hpp"

namespace opp {
namespace {

using Action = AnyOperation::Action;

/// The two ways in which a stack repeats.
struct Axis {
  s64 detail::Spacing::* count;
  s64 detail::Spacing::* step;
};

constexpr Axis kImages{&detail::Spacing::images, &detail::Spacing::image_step};
constexpr Axis kPlanes{&detail::Spacing::planes, &detail::Spacing::plane_step};

bool is_image(Role role) { return role == Role::image || role == Role::shared_image; }

/// A view of each operand, the sources first. A few need no allocation.
class Views {
 public:
  Views(std::size_t sources, std::size_t destinations) {
    src.reserve(sources);
    dst.reserve(destinations);
  }
  Views(const Views& other) : Views(other.src.size(), other.dst.size()) {
    src = other.src;
    dst = other.dst;
  }
  Views& operator=(const Views&) = delete;

  std::size_t size() const { return src.size() + dst.size(); }
  ConstImageView& operator[](std::size_t k) { return k < src.size() ? src[k] : dst[k - src.size()]; }
  const ConstImageView& operator[](std::size_t k) const { return k < src.size() ? src[k] : dst[k - src.size()]; }

 private:
  alignas(ImageView) std::byte room_[12 * sizeof(ImageView)];
  std::pmr::monotonic_buffer_resource memory_{room_, sizeof(room_), std::pmr::new_delete_resource()};

 public:
  std::pmr::vector<ConstImageView> src{&memory_};
  std::pmr::vector<ImageView> dst{&memory_};
};

class Submission {
 public:
  Submission(const Traits& traits, const AnyOperation& operation, std::span<const Source> src,
             std::span<const Destination> dst)
      : traits_(traits), operation_(operation), src_(src), dst_(dst), check_(traits.name) {}

  void submit(Stream stream) {
    count_images();
    if (images_ == 0) return;
    if (!is_list_ || images_ == 1) {
      Views views(src_.size(), dst_.size());
      gather(views, [](const ConstImageBatch& batch) { return batch.stack(); });
      check_views(views);
      check_overlap(check_, traits_, src_, dst_, images_);
      return run_stack(views, 0, images_, stream);
    }
    s64 bytes = 0;
    const auto gather_image = [&](Views& views, s64 i) {
      gather(views, [&](const ConstImageBatch& batch) { return batch.image(i); });
    };
    check_items(images_, stream, [&](s64 i, Stream checking) {
      Views views(src_.size(), dst_.size());
      gather_image(views, i);
      check_views(views);
      bytes += bytes_of(views);
      if (device_ != kRecordingDevice) run_stack(views, i, 1, checking);
    });
    check_overlap(check_, traits_, src_, dst_, images_);
    if (stream.items().checks_only) return;
    const auto run_image = [&](s64 i, Stream own) {
      Views views(src_.size(), dst_.size());
      gather_image(views, i);
      run_stack(views, i, 1, own);
    };
    if (!traits_.runs_in_order) return run_items(images_, bytes, device_, stream, run_image);
    for (s64 i = 0; i < images_; ++i) run_image(i, stream);
  }

 private:
  const Name& name(std::size_t k) const { return k < src_.size() ? src_[k].name : dst_[k - src_.size()].name; }
  Role role(std::size_t k) const { return k < src_.size() ? src_[k].role : dst_[k - src_.size()].role; }
  /// Null for one that is absent.
  const ConstImageBatch* batch(std::size_t k) const {
    return k < src_.size() ? src_[k].batch : dst_[k - src_.size()].batch;
  }
  std::size_t operands() const { return src_.size() + dst_.size(); }

  /// The first destination leads.
  void count_images() {
    for (leader_ = src_.size(); leader_ < operands() && batch(leader_) == nullptr;) ++leader_;
    if (leader_ == operands()) check_.fail(ErrorCode::null_pointer, "there is no destination; give at least one");
    images_ = batch(leader_)->count();
    device_ = batch(leader_)->stack().device();
    for (std::size_t k = 0; k < operands(); ++k) {
      if (batch(k) == nullptr) continue;
      const s64 count = batch(k)->count();
      const bool is_each = role(k) == Role::each;
      if (count != images_ && (count != 1 || k >= src_.size() || is_each)) {
        check_.fail(ErrorCode::size, name(k), " has ", count, is_each ? " values and " : " images and ", name(leader_),
                    " has ", images_, is_each ? " images" : "", ", but they must have the same number");
      }
      is_list_ |= batch(k)->is_list();
      if (traits_.crosses_devices && !device_.is_cuda()) device_ = batch(k)->stack().device();
    }
  }

  template <class ViewOf>
  void gather(Views& views, const ViewOf& view_of) const {
    for (const Source& source : src_)
      views.src.push_back(source.batch ? view_of(*source.batch) : ConstImageView(kAbsentView));
    for (const Destination& destination : dst_)
      views.dst.push_back(destination.batch ? detail::writable(view_of(*destination.batch)) : kAbsentView);
  }

  s64 bytes_of(const Views& views) const {
    s64 bytes = 0;
    for (std::size_t k = 0; k < operands(); ++k) {
      const s64 item = smaller(views[k].row_bytes() * views[k].height(), s64{1} << 30);
      if (is_image(role(k))) bytes += item * smaller(views[k].spacing().planes, kMostGridDepth);
    }
    return bytes;
  }

  void check_views(const Views& views) const {
    for (std::size_t k = 0; k < operands(); ++k) {
      if (batch(k) == nullptr) continue;
      const Argument argument{name(k), views[k]};
      traits_.reaches_texels ? check_.view_or_array(argument) : check_.view(argument);
      const detail::Spacing& spacing = views[k].spacing();
      if (((spacing.image_step | spacing.plane_step) & (alignment_of(views[k].type()) - 1)) != 0) {
        check_.fail(ErrorCode::alignment, name(k), " has steps of ", spacing.image_step, " and ", spacing.plane_step,
                    " bytes between images and planes, but ", views[k].type(), " needs multiples of ",
                    alignment_of(views[k].type()));
      }
    }
    for (std::size_t k = 0; k < operands(); ++k) {
      const bool may_be_on_host = traits_.crosses_devices || (k < src_.size() && !is_image(role(k)));
      const Device device = views[k].device();
      if (batch(k) == nullptr || device == device_ || (may_be_on_host && !device.is_cuda())) continue;
      // Two GPUs can copy between them, but the images of one list share a device.
      if (traits_.crosses_devices && device == batch(k)->stack().device()) continue;
      check_.same_device({name(k), views[k]}, {name(leader_), batch(leader_)->stack()});
    }
  }

  /// `views` has `images` images from `first` on, or one that serves them all.
  void run_stack(Views& views, s64 first, s64 images, Stream stream) const {
    bool is_planar = false;
    bool has_pixels = false;
    for (std::size_t k = 0; k < operands(); ++k) {
      if (!is_image(role(k))) continue;
      is_planar |= views[k].spacing().planes > 1;
      is_planar |= role(k) == Role::image && views[k].channels() > traits_.most_channels &&
                   traits_.channels == Channels::independent;
      has_pixels |= role(k) == Role::image && views[k].channels() > 1 && views[k].spacing().planes == 1;
    }
    if (is_planar &&
        (traits_.channels == Channels::interleaved || (traits_.channels != Channels::either && has_pixels)))
      return run_relaid(views, first, images, stream);
    run_laid_out(views, first, images, stream);
  }

  /// Through temporaries for the images whose channels do not lie as the operation needs them.
  void run_relaid(Views& views, s64 first, s64 images, Stream stream) const {
    const Views given = views;
    std::vector<Relayout> temporaries(operands());
    for (std::size_t k = 0; k < operands(); ++k) {
      const bool changes = traits_.channels == Channels::interleaved
                               ? is_image(role(k)) && given[k].spacing().planes > 1
                               : role(k) == Role::image && given[k].channels() > 1;
      if (!changes) continue;
      temporaries[k] = Relayout(check_, {name(k), given[k]}, once(stream));
      views[k] = temporaries[k].view();
    }
    if (device_ != kRecordingDevice) {
      Views checked = views;
      run_laid_out(checked, first, images, {stream, {.checks_only = true}});
    }
    if (stream.items().checks_only) return;
    for (std::size_t k = 0; k < (traits_.keeps ? operands() : src_.size()); ++k) temporaries[k].fill(once(stream));
    run_laid_out(views, first, images, stream);
    for (std::size_t k = src_.size(); k < operands(); ++k) temporaries[k].write_back(once(stream));
  }

  /// The number of planes that are items.
  s64 count_planes(const Views& views) const {
    if (traits_.channels != Channels::independent) return 1;
    std::size_t most = leader_;
    for (std::size_t k = 0; k < operands(); ++k) {
      if (views[k].spacing().planes > views[most].spacing().planes) most = k;
    }
    const s64 planes = views[most].spacing().planes;
    for (std::size_t k = 0; k < operands(); ++k) {
      const s64 own = views[k].spacing().planes;
      if (batch(k) == nullptr || own == planes || (own == 1 && k < src_.size() && role(k) != Role::image)) continue;
      check_.fail(ErrorCode::channels, name(most), " has ", planes, " channels and ", name(k), " has ", own,
                  ", but they must have the same number");
    }
    return planes;
  }

  void run_laid_out(Views& views, s64 first, s64 images, Stream stream) const {
    s64 planes = count_planes(views);
    Task task{views.src, views.dst, once(stream), device_, first, 0, planes};
    if (images * planes == 1) return act(task, stream.items().checks_only);
    const bool planes_are_items = traits_.channels == Channels::independent;
    for (std::size_t k = 0; k < operands(); ++k) {
      detail::Spacing spacing = views[k].spacing();
      spacing.images = images;
      if (planes_are_items) spacing.planes = planes;
      views[k] = views[k].with_spacing(spacing);
    }
    if (traits_.is_pointwise && device_ != kRecordingDevice) {
      if (planes > 1 && traits_.by_plane == Variation::none && join_rows(views, kPlanes)) planes = 1;
      if (planes == 1 && traits_.by_image == Variation::none && join_rows(views, kImages)) images = 1;
    }

    const bool in_stacks = takes_stacks(traits_.stacks, device_);
    const s64 most_images = in_stacks && traits_.by_image != Variation::by_task ? kMostGridDepth : 1;
    const s64 most_planes = in_stacks && traits_.by_plane != Variation::by_task ? kMostGridDepth : 1;
    const s64 across = divide_up(planes, most_planes);
    const s64 tasks = divide_up(images, most_images) * across;
    const auto act_on_part = [&](s64 index, Stream own) {
      const s64 image = index / across * most_images;
      const s64 plane = index % across * most_planes;
      const detail::StreamItems items{static_cast<u32>(smaller(images - image, most_images)),
                                      static_cast<u32>(smaller(planes - plane, most_planes)), own.items().merger};
      Views part = views;
      for (std::size_t k = 0; k < operands() && tasks > 1; ++k) {
        detail::Spacing spacing = views[k].spacing();
        spacing.images = items.images;
        if (items.images == 1) spacing.image_step = 0;
        if (planes_are_items) spacing.planes = items.planes;
        if (spacing.planes == 1) spacing.plane_step = 0;
        part[k] = views[k].item(image, plane).with_spacing(spacing);
      }
      act({part.src, part.dst, {own, items}, device_, first + image, plane, task.all_planes}, own.items().checks_only);
    };
    if (tasks == 1) return act_on_part(0, stream);
    // The tasks of a stack differ only in their addresses, unless a parameter varies.
    const bool varies = traits_.by_image != Variation::none || has_values_on_host(views);
    if (device_ != kRecordingDevice) {
      for (s64 index = 0; index < (varies ? tasks : across); ++index)
        act_on_part(index, {stream, {.checks_only = true}});
    }
    if (!stream.items().checks_only) run_items(tasks, bytes_of(views) * images, device_, stream, act_on_part);
  }

  bool has_values_on_host(const Views& views) const {
    for (std::size_t k = 0; k < src_.size(); ++k) {
      if (!is_image(role(k)) && !views[k].device().is_cuda() && views[k].spacing().image_step != 0) return true;
    }
    return false;
  }

  /// Makes the items along an axis one tall image, if in every operand they lie one below another or are all the same.
  bool join_rows(Views& views, Axis axis) const {
    const s64 height = views[leader_].height();
    const auto stays = [&](std::size_t k) {
      const bool is_one_row = views[k].height() == 1 && height > 1;
      return batch(k) == nullptr || ((!is_image(role(k)) || is_one_row) && views[k].spacing().*axis.step == 0);
    };
    for (std::size_t k = 0; k < operands(); ++k) {
      const ConstImageView& view = views[k];
      const s64 step = view.spacing().*axis.step;
      const bool follows = height == 1 ? std::abs(step) >= view.row_bytes() : step == height * view.step();
      if (!stays(k) && (!is_image(role(k)) || view.height() != height || view.empty() || !follows)) return false;
    }
    for (std::size_t k = 0; k < operands(); ++k) {
      detail::Spacing spacing = views[k].spacing();
      const s64 count = std::exchange(spacing.*axis.count, 1);
      const s64 step = std::exchange(spacing.*axis.step, 0);
      if (const ConstImageView view = views[k]; !stays(k))
        views[k] = reinterpreted(view, {view.width(), height * count}, step / height, view.type(), view.channels());
      views[k] = views[k].with_spacing(spacing);
    }
    return true;
  }

  void act(const Task& task, bool checks_only) const {
    const bool writes = std::ranges::any_of(task.dst, [](const ImageView& view) { return !view.empty(); });
    if (device_ == kRecordingDevice && writes && !checks_only) return record_stage(traits_, operation_, src_, task);
    operation_.act(operation_.operation, check_, task, writes && !checks_only ? Action::run : Action::check);
  }

  const Traits& traits_;
  const AnyOperation& operation_;
  std::span<const Source> src_;
  std::span<const Destination> dst_;
  Check check_;
  std::size_t leader_ = 0;
  s64 images_ = 0;
  bool is_list_ = false;
  Device device_;
};

/// The views of one task, in memory that is not cleared first.
template <class View>
class SingleViews {
 public:
  static constexpr std::size_t kMost = 6;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would be deleted, for the union's sake.
  SingleViews() {}

  /// Returns false unless each operand is one sound image that the operation takes as it is.
  template <class Operand>
  bool take(std::span<const Operand> operands, const Traits& traits, Device device) {
    if (operands.size() > kMost) return false;
    for (const Operand& operand : operands) {
      const ConstImageView& view = operand.batch != nullptr ? operand.batch->stack() : kAbsentView;
      if (operand.batch != nullptr) {
        const bool may_be_on_host = std::is_same_v<Operand, Source> && !is_image(operand.role);
        if (operand.batch->is_list() || view.spacing() != detail::Spacing() || !is_plainly_sound(view) ||
            view.channels() > traits.most_channels ||
            view.device() != (view.device().is_cuda() || !may_be_on_host ? device : Device()))
          return false;
      }
      std::memcpy(static_cast<void*>(&views_[count_++]), &view, sizeof(View));
    }
    return true;
  }

  std::span<const View> views() const { return {views_, count_}; }

 private:
  std::size_t count_ = 0;
  union {
    View views_[kMost];
  };
};

/// What a Submission does with one image for each operand, which is most calls, in a third of its time. Returns false,
/// and does nothing, for anything else.
bool submit_single(const Traits& traits, const AnyOperation& operation, std::span<const Source> src,
                   std::span<const Destination> dst, Stream stream) {
  const auto leader = std::ranges::find_if(dst, [](const Destination& one) { return one.batch != nullptr; });
  if (leader == dst.end()) return false;
  const Device device = leader->batch->stack().device();
  SingleViews<ConstImageView> read;
  SingleViews<ImageView> written;
  if (device == kRecordingDevice || !read.take(src, traits, device) || !written.take(dst, traits, device)) return false;
  bool may_overlap = false;
  for (const Destination& destination : dst) {
    if (destination.batch == nullptr) continue;
    const auto meets = [range = ByteRange(destination.batch->stack())](const auto& other) {
      return other.batch != nullptr && range.meets(ByteRange(other.batch->stack()));
    };
    may_overlap = may_overlap || std::ranges::any_of(src, meets) || std::any_of(dst.data(), &destination, meets);
  }
  const Check check(traits.name);
  if (may_overlap) check_overlap(check, traits, src, dst, 1);
  operation.act(operation.operation, check, {read.views(), written.views(), once(stream), device},
                stream.items().checks_only ? Action::check : Action::run);
  return true;
}

}  // namespace

void submit(const Traits& traits, const AnyOperation& operation, std::span<const Source> src,
            std::span<const Destination> dst, Stream stream) {
  if (!submit_single(traits, operation, src, dst, stream)) Submission(traits, operation, src, dst).submit(stream);
}

void check_each(const Check& check, const Argument& values, s64 count, const char* expected, bool (*is_valid)(double)) {
  const ConstImageView& view = values.view;
  check.type_among(values, RealTypes::kTypes);
  if (view.width() * view.channels() != count) {
    check.fail(ErrorCode::size, values.name, " has ", view.width() * view.channels(),
               " numbers for each image, but must have ", count);
  }
  for (s64 i = 0; is_valid != nullptr && !view.device().is_cuda() && i < view.spacing().images; ++i) {
    const ItemValue value(view.item(i, 0));
    for (int k = 0; k < count; ++k) {
      if (!is_valid(value[k]))
        check.fail(ErrorCode::option, values.name, " has ", value[k], ", but may have only ", expected);
    }
  }
}

void check_scalar(const Check& check, const Name& name, const Scalar& value, const Task& task, const Argument& image,
                  bool keep_alpha) {
  const ConstImageView& view = image.view;
  const auto channels = static_cast<int>(view.channels() * task.all_planes);
  check.scalar(name, value, {image.name, {nullptr, view.size(), 0, view.type(), channels}}, keep_alpha);
}

Scalar scalar_of_task(const Scalar& value, const Task& task) {
  if (value.count() == 1 || task.all_planes == task.planes()) return value;
  std::vector<std::complex<long double>> values(task.planes());
  for (auto plane = static_cast<int>(task.first_plane); auto& own : values) own = value.exact(plane++);
  return Scalar(std::span<const std::complex<long double>>(values));
}

}  // namespace opp
