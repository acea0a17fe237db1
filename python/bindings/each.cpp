#include "each.hpp"

#include <algorithm>

#include "options.hpp"

namespace opp::python {
namespace {

void check_count(const char* name, Index values, Index images) {
  if (values != images)
    fail(ErrorCode::size, name, " is opp.each() of ", values, " values, but there are ", images, " images");
}

}  // namespace

void define_each(nb::module_& module) {
  each_class = nb::getattr(nb::module_::import_("opp._arguments"), "Each").release();
  module.attr("Each") = each_class;
}

const Array& values_of(Call& call, nb::handle each, const char* name, const Images& images,
                       std::optional<Index> count) {
  const nb::object given = values_in(each);
  refuse_loss(given, name);
  const Array& values = call.numbers(frameworks().attr("values_for_each")(images.origin->object, given, name), name);
  if (count) check_count(name, values.shape[0], *count);
  return values;
}

Each as_each(const Array& values) {
  Index numbers = 1;
  for (int i = 1; i < values.dimensions; ++i) numbers *= values.shape[i];
  return Each({values.data, {numbers, values.shape[0]}, numbers * size_of(values.type), values.type, 1, values.device});
}

std::optional<Each> get_each(Call& call, nb::handle value, const char* name, const Images& images) {
  if (!is_each(value)) return std::nullopt;
  return as_each(values_of(call, value, name, images, images.count()));
}

nb::object Item::value(nb::handle argument, const char* name) const {
  if (!is_each(argument)) return nb::borrow(argument);
  auto known = std::ranges::find_if(lists_, [&](const auto& entry) { return entry.first.is(argument); });
  if (known == lists_.end()) {
    known = lists_.emplace(lists_.end(), argument, nb::list(plain(values_in(argument))));
    check_count(name, static_cast<Index>(nb::len(known->second)), count_);
  }
  // Unlike a list's own operator[], this raises if there is no image.
  return nb::handle(known->second)[nb::int_(std::max<Index>(index_, 0))];
}

Each Item::of(const Each& each) const { return index_ < 0 ? each : Each(each.values().view(index_)); }

nb::object Item::finish(Call& call, const Images& images, const std::function<Work(const Item&)>& prepare) {
  Item item(images.count());
  Work whole;
  try {
    whole = prepare(item);
  } catch (const nb::python_error&) {
    // With no images, there is no first value.
    if (item.count_ > 0 || item.lists_.empty()) throw;
  }
  if (item.lists_.empty()) return call.finish([&] { whole(call.stream()); });
  std::vector<Work> works;
  for (item.index_ = 0; item.index_ < item.count_; ++item.index_) works.push_back(prepare(item));
  return call.finish([&] {
    detail::for_each_item(item.count_, images.bytes(), images.array->device, call.stream(),
                          [&](Index i, Stream stream) { works[i](stream); });
  });
}

}  // namespace opp::python
