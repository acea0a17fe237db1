#include "core/recorder.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/check.hpp"

namespace opp {
namespace {

thread_local Recorder* innermost = nullptr;

}  // namespace

std::string name_in_code(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (!name) throw std::bad_alloc();
  return name.get();
}

std::string name_in_code(Type real) {
  std::string name;
  RealTypes::visit(real, [&]<class T>(T) { name = name_in_code<T>(); });
  return name;
}

std::string instance_in_code(const char* name, const std::vector<std::string>& arguments) {
  std::string text = name;
  for (char before = '<'; const std::string& argument : arguments)
    text.append(1, std::exchange(before, ',')) += argument;
  return text + '>';
}

Code::Code(std::string type, const void* object, std::size_t size)
    : type(std::move(type)), bytes(static_cast<const u8*>(object), static_cast<const u8*>(object) + size) {}

Recorder::Recorder() : outer_(std::exchange(innermost, this)) {}

Recorder::~Recorder() { innermost = outer_; }

Recorder& Recorder::current() {
  if (innermost == nullptr)
    Check("Pipeline").fail(ErrorCode::device, "an image of a pipeline is used outside the pipeline's definition");
  return *innermost;
}

void record(Stage stage) { Recorder::current().add(std::move(stage)); }

void record_whole(Stage stage) {
  for (Read& read : stage.reads) read.reach = Reach::everything();
  stage.works_in_parts = false;
  stage.period = 0;
  record(std::move(stage));
}

}  // namespace opp
