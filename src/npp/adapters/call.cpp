#include "npp/adapters/call.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

#include "core/byte_range.hpp"
#include "core/dispatch.hpp"
#include "core/placement.hpp"
#include "npp/kernels/workspaces.hpp"
#include "opp/detail/capture.hpp"
#include "ops/exchange/copy_rows.hpp"

namespace opp::npp {
namespace {

NppStatus status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::null_pointer:
      return NPP_NULL_POINTER_ERROR;
    case ErrorCode::size:
      return NPP_SIZE_ERROR;
    case ErrorCode::step:
      return NPP_STEP_ERROR;
    case ErrorCode::alignment:
      return NPP_ALIGNMENT_ERROR;
    case ErrorCode::type:
      return NPP_DATA_TYPE_ERROR;
    case ErrorCode::channels:
      return NPP_NUMBER_OF_CHANNELS_ERROR;
    case ErrorCode::device:
      return NPP_INVALID_DEVICE_POINTER_ERROR;
    case ErrorCode::out_of_memory:
      return NPP_MEMORY_ALLOCATION_ERR;
    case ErrorCode::cuda:
      return NPP_CUDA_KERNEL_EXECUTION_ERROR;
    case ErrorCode::overlap:
    case ErrorCode::option:
      return NPP_BAD_ARGUMENT_ERROR;
  }
  return NPP_ERROR;
}

/// That of the last argument that was located. Between calls memory may be freed, so each starts afresh.
constinit thread_local detail::Allocation last_allocation;

/// Device::of() for an argument. Planes, and the tensors of a framework, mostly share an allocation, and each question
/// to the driver takes a tenth of what OPP adds to a launch.
Device owner_of(const void* pointer, bool is_first_on_gpu) {
  detail::Allocation& last = last_allocation;
  if (is_first_on_gpu || !last.holds(pointer)) last = detail::allocation_of(pointer);
  return last.device;
}

/// Returns the status with the number that it has in this release.
NppStatus logged(const char* function, NppStatus status, const char* message, bool always = false) {
  if (const auto* found = std::ranges::find(kRenumbered, status); found != kRenumbered.end())
    status = static_cast<NppStatus>(kRelease.renumbered[found - kRenumbered.begin()]);
  const char* log = std::getenv("OPP_LOG");
  if (always || (log != nullptr && std::string_view(log) == "1"))
    std::fprintf(stderr, "OPP: %s returns %d: %s\n", function, status, message);
  return status;
}

}  // namespace

void require_pointer(const void* pointer, const char* name) {
  if (pointer == nullptr) throw Refusal(NPP_NULL_POINTER_ERROR, std::string(name) + " is null");
}

Rounding rounding_of(int mode) {
  if (mode < NPP_RND_NEAR || mode > NPP_RND_ZERO)
    throw Refusal(NPP_ROUND_MODE_NOT_SUPPORTED_ERROR, "eRoundMode is " + std::to_string(mode));
  return mode == NPP_RND_NEAR        ? Rounding::nearest_even
         : mode == NPP_RND_FINANCIAL ? Rounding::nearest_away
                                     : Rounding::toward_zero;
}

double full_scale(Type type) {
  double highest = 1;
  if (is_integer(type)) IntegerTypes::visit(type, [&]<class T>(T) { highest = static_cast<double>(kHighest<T>); });
  return highest;
}

const void* Pixels::plane(int index) const {
  if (pairs_) return index == 0 ? pointer_ : pairs_->first;
  if (planes() == 1 || pointer_ == nullptr) return pointer_;
  return static_cast<const void* const*>(pointer_)[index];
}

int Pixels::step(int index) const {
  if (!steps_) return pairs_ && index == 1 ? pairs_->second : step_;
  require_pointer(*steps_, "the array of steps");
  return (*steps_)[index];
}

Scalar Constants::scalar() const {
  if (!is_given()) return {};
  require_pointer(values_, name_);
  std::array<long double, 2 * Scalar::kMaxValues> parts;
  TypeSet<u8, s8, u16, s16, u32, s32, u64, s64, float, double>::visit(part_type(type_), [&]<class T>(T) {
    std::copy_n(static_cast<const T*>(values_), is_complex(type_) ? 2 * count_ : count_, parts.begin());
  });
  if (!is_complex(type_)) return Scalar(std::span<const long double>(parts.data(), count_));
  std::array<std::complex<long double>, Scalar::kMaxValues> values;
  for (int i = 0; i < count_; ++i) values[i] = {parts[2 * i], parts[2 * i + 1]};
  return Scalar(std::span<const std::complex<long double>>(values.data(), count_));
}

Operand Constants::operand() const {
  require_pointer(values_, name_);
  const Device device = may_be_on_gpu_ ? Device::of(values_) : Device();
  return Operand::constant(
      ConstImageView(values_, {1, 1}, std::int64_t{count_} * size_of(type_), type_, count_, device));
}

void Call::locate(const Pixels& pixels) {
  // A function that works in place names its image twice.
  if (pixels.name_ == on_gpu_ && on_gpu_ != nullptr) return;
  if (pixels.array_ != nullptr) {
    device_ = pixels.array_->device();
    on_gpu_ = pixels.name_;
    last_allocation = {};
  }
  for (int i = 0; i < pixels.planes(); ++i) locate(pixels.name_, pixels.plane(i));
}

Device Call::locate(const char* name, const void* pointer) {
  if (pointer == nullptr) return device_;
  if (const Device owner = owner_of(pointer, on_gpu_ == nullptr); owner.is_cuda()) {
    choose_gpu(name, pointer, owner);
    on_gpu_ = name;
    return device_;
  }
  // Where a GPU reaches plain host memory, the program's own kernels may still be writing it.
  if (!device_.is_cuda() && on_host_ == nullptr && detail::thread_uses_cuda() &&
      detail::reaches_host_memory(Device::best()))
    device_ = detail::device_of_stream(stream_);
  on_host_ = name;
  return device_;
}

void Call::choose_gpu(const char* name, const void* pointer, Device owner) {
  if (!device_.is_cuda()) device_ = detail::device_of_stream(stream_);
  if (owner == device_ || detail::stream_reaches(stream_, pointer)) return;
  // Every GPU has a default stream.
  if (stream_.handle() == nullptr && on_gpu_ == nullptr) {
    device_ = owner;
    return;
  }
  throw Refusal(NPP_INVALID_DEVICE_POINTER_ERROR, std::string(name) + " is memory of " + owner.name() +
                                                      ", but the call runs on " + device_.name() +
                                                      ", which has no peer access to it");
}

void Call::require_one_kind_of_memory() const {
  if (on_host_ != nullptr && on_gpu_ != nullptr && !detail::reaches_host_memory(device_)) {
    throw Refusal(NPP_INVALID_DEVICE_POINTER_ERROR, std::string(on_gpu_) + " is GPU memory, but " + on_host_ +
                                                        " is plain host memory or a handle such as a cudaArray_t");
  }
}

void Call::require_reachable(const char* name, const void* pointer) const {
  require_pointer(pointer, name);
  const bool is_cuda_memory = owner_of(pointer, on_gpu_ == nullptr).is_cuda();
  if (device_.is_cuda() ? !is_cuda_memory && !detail::reaches_host_memory(device_) : is_cuda_memory)
    throw Refusal(NPP_INVALID_DEVICE_POINTER_ERROR, std::string(name) + " is not in the memory that the images are in");
}

void Call::require_scratch(const char* name, const void* scratch) const {
  // Before there were workspaces, programs left junk in the handle's place.
  if (scratch == nullptr && kRelease.is_at_least(13, 2) && visit_workspace(workspace_, [](Workspace&) {})) return;
  require_pointer(scratch, name);
}

void Call::use_scratch(const char* name, void* scratch, std::size_t bytes) {
  require_scratch(name, scratch);
  if (scratch == nullptr) {
    visit_workspace(workspace_, [&](Workspace& workspace) {
      scratch = workspace.lent;
      if (scratch == nullptr) workspace.capacity = std::max(workspace.capacity, bytes);
      bytes = workspace.capacity;
    });
  }
  if (scratch != nullptr && device_.is_cuda() && owner_of(scratch, on_gpu_ == nullptr) == device_)
    scratch_.emplace(scratch, bytes, device_, stream_);
}

NppStatus Call::finish() const {
  // A call on host memory alone is finished on return, whichever processor did it.
  if (device_.is_cuda() && on_gpu_ == nullptr && detail::can_wait_for(device_, stream_)) synchronize(device_, stream_);
  return status_;
}

ImageView Call::view(const Pixels& pixels, Size size, int plane, int channels) const {
  if (pixels.array_ != nullptr) return *pixels.array_;
  require_pointer(pixels.plane(plane), pixels.name_);
  // NPP's sources are const and its destinations are not; Pixels holds either.
  const std::int64_t step = pixels.is_signal_ ? size.width * size_of(pixels.type()) : pixels.step(plane);
  const auto make = [&, data = const_cast<void*>(pixels.plane(plane))] {
    return ImageView(data, size, step, pixels.type(), channels, device_);
  };
  // It is made where the caller has it, because a copy would wait for each of its fields to be stored.
  if (on_host_ == nullptr && is_plainly_sound(make())) return make();
  const ImageView view = make();
  const auto refuse = [&](NppStatus status, const std::string& reason) {
    throw Refusal(status, pixels.name_ + reason);
  };
  if (size.width < 0 || size.height < 0)
    refuse(NPP_SIZE_ERROR, pixels.is_signal_ ? " has a length past 2^48" : " has a negative size");
  if (view.empty()) return view;
  if (std::abs(view.step()) < view.row_bytes()) {
    refuse(NPP_STEP_ERROR, " has a step of " + std::to_string(view.step()) + " bytes, but its rows have " +
                               std::to_string(view.row_bytes()));
  }
  if (view.step() % alignment_of(view.type()) != 0) {
    refuse(NPP_NOT_EVEN_STEP_ERROR,
           " has a step of " + std::to_string(view.step()) + " bytes, which is not a whole number of elements");
  }
  require_one_kind_of_memory();
  if (on_host_ != nullptr && view.row_bytes() >= 8 && is_cuda_array(view.data())) {
    refuse(NPP_INVALID_DEVICE_POINTER_ERROR,
           " is a cudaArray_t; copy it to linear memory first, or see opp_npp_arrays.h");
  }
  return view;
}

ConstSignalView Call::table(const char* name, const void* numbers, std::int64_t count, Type type) const {
  require_reachable(name, numbers);
  return {numbers, count, type, device_};
}

ImageView Call::temporary_like(const ConstImageView& view) {
  const ImageView own =
      copies_.emplace_back(Image::temporary(view.size(), view.type(), view.channels(), view.device(), stream_));
  return view.step() < 0 ? own.upside_down() : own;
}

ConstImageView Call::apart(const ConstImageView& src, const ConstImageView& dst) {
  if (!overlap(src, dst)) return src;
  const ImageView saved = temporary_like(src);
  detail::copy_rows(src, saved, stream_);
  return saved;
}

ConstImageView Call::apart_or_in_place(const ConstImageView& src, const ConstImageView& dst) {
  return coincide(src, dst) ? src : apart(src, dst);
}

NppStatus report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return logged(function, refusal.status(), refusal.what());
  } catch (const Error& error) {
    // The cause may be the machine, as with an old driver or a GPU that the build has no code for. No status says so.
    static std::atomic_flag has_failed_before;
    const bool is_first_cuda_failure = error.code() == ErrorCode::cuda && !has_failed_before.test_and_set();
    return logged(function, status_of(error.code()), error.what(), is_first_cuda_failure);
  } catch (const std::bad_alloc&) {
    return logged(function, NPP_MEMORY_ALLOCATION_ERR, "out of host memory");
  } catch (const std::exception& exception) {
    return logged(function, NPP_ERROR, exception.what());
  }
}

}  // namespace opp::npp
