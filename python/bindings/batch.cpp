#include "batch.hpp"

namespace opp::python {

Batch::Batch(Call& call, nb::handle src, nb::handle out, nb::handle layout, bool keeps,
             const std::function<Size(const Images&, nb::handle)>& size_for) {
  const auto add = [&](nb::handle source, const char* name, nb::handle target) {
    if (keeps && target.is_none()) fail(ErrorCode::type, "keep_outside leaves pixels of out as they are, so give out=");
    const Images from = call.input(source, name, get_layout(layout));
    const Size size = size_for(from, target);
    check_resize_limit(size);
    const Images to = call.output_like(target, from, size, from.array->type);
    if (keeps) call.keep_old_values();
    const bool interleaved = from.is_interleaved() && to.is_interleaved();
    for (Index i = 0; i < from.extents[kImages]; ++i, ++count) {
      for (int c = interleaved ? -1 : 0; c < (interleaved ? 0 : from.channels()); ++c) {
        groups[c].pairs.push_back(interleaved ? ImagePair{from.image(i), to.image(i)}
                                              : ImagePair{from.plane(i, c), to.plane(i, c)});
        groups[c].images.push_back(count);
      }
    }
  };
  // A list of numbers, or of lists of them, is no batch, and gets the advice to make an array of it.
  const auto is_plain = [](nb::handle item) {
    return nb::isinstance<nb::list>(item) || nb::isinstance<nb::int_>(item) || nb::isinstance<nb::float_>(item);
  };
  const bool is_list = nb::isinstance<nb::list>(src) && (nb::len(src) == 0 || !is_plain(src[0]));
  if (!is_list) {
    add(src, "src", out);
    return;
  }
  if (!out.is_none() && (!nb::isinstance<nb::list>(out) || nb::len(out) != nb::len(src)))
    fail(ErrorCode::type, "src is a list of ", nb::len(src), ", so out must be too; list(out) makes one of a batch");
  call.return_list();
  for (std::size_t i = 0; i < nb::len(src); ++i)
    add(src[i], ("src[" + std::to_string(i) + "]").c_str(), out.is_none() ? nb::none() : nb::object(out[i]));
}

}  // namespace opp::python
