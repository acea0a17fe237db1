#include "errors.hpp"

#include <map>

#include "array.hpp"

namespace opp::python {
namespace {

/// What Python's callers know an argument or a type of the library as.
std::string_view in_python(std::string_view term) {
  static const std::map<std::string_view, std::string_view> kArguments{
      {"dst", "out"},
      {"sum", "out"},
      {"percents", "percent"},
      {"transform", "matrix"},
      {"from", "src_points"},
      {"to", "dst_points"},
      {"map.first", "map1"},
      {"map.second", "map2"},
      {"inputs", "frames"},
      {"map", "map1"},
      {".frame", ""},
      {".crop", "'s crop"},
      {".plane(0)", ""},
      {".plane(1)", "'s second plane"},
      {".plane(2)", "'s third plane"},
      {"options.stddev", "std"},
      {"options.below.level", "below"},
      {"options.below.value", "below_value"},
      {"options.above.level", "above"},
      {"options.above.value", "above_value"},
  };
  if (const auto known = kArguments.find(term); known != kArguments.end()) return known->second;
  for (auto type = Type::u8; type <= Type::f64c; type = static_cast<Type>(static_cast<int>(type) + 1)) {
    if (term == name_of(type)) return dtype_name(type);
  }
  // The members of a struct of options are keywords.
  for (const std::string_view options : {"options.", "canny.", "harris.", "hog."}) {
    if (term.starts_with(options)) return term.substr(options.size());
  }
  return term;
}

/// The library refuses a type with a list of those that it takes, which leaves open how to get one in Python.
std::string_view remedy_for(const Error& error, std::string_view message) {
  if (error.code() != ErrorCode::type || *error.marked() != '`' || message.find(", but must be ") == message.npos ||
      message.find(';') != message.npos || message.starts_with("dtype") || message.starts_with("out"))
    return "";
  return message.starts_with("mask") && message.ends_with("must be uint8") ? " or bool; pass mask != 0"
                                                                           : "; opp.convert() changes an array's dtype";
}

std::string message_of(const Error& error) {
  std::istringstream marked(error.marked());
  std::string message = *error.marked() == 0 ? error.what() : "";
  for (std::string text, term; std::getline(marked, text, '`');) {
    message += text;
    if (std::getline(marked, term, '`')) message += in_python(term);
  }
  return message.append(remedy_for(error, message));
}

}  // namespace

Error with_term(const Error& error, std::string_view from, std::string_view to) {
  std::string marked = error.marked();
  if (marked.empty()) return error;
  for (auto at = marked.find(from); at != marked.npos; at = marked.find(from, at + to.size()))
    marked.replace(at, from.size(), to);
  return {error.code(), "", marked};
}

void raise_in_python(const char* function, const Error& error) {
  const ErrorCode code = error.code();
  PyObject* type = code == ErrorCode::type            ? PyExc_TypeError
                   : code == ErrorCode::out_of_memory ? PyExc_MemoryError
                   : code == ErrorCode::cuda          ? PyExc_RuntimeError
                                                      : PyExc_ValueError;
  PyErr_Format(type, "%s: %s", function, message_of(error).c_str());
  throw nb::python_error();
}

}  // namespace opp::python
