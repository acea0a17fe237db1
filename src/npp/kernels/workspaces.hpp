#pragma once

// The table behind NPP's workspace handles. It is in libopp, which all of the drop-in's libraries share.

#include <cstddef>
#include <cstdint>
#include <functional>

#include "opp/device.hpp"

namespace opp::npp {

/// A workspace owns no memory. Temporaries come from the caller's, if it has lent some, and else from the
/// stream-ordered pool, which keeps what it has handed out and is safe in graphs and on several streams.
struct Workspace {
  void* lent = nullptr;
  /// The size of what is lent, or else the most that a call has asked for.
  std::size_t capacity = 0;
};

/// Returns a handle, which is never 0.
OPP_API std::uint32_t add_workspace();
/// These return whether the handle is a workspace's.
OPP_API bool remove_workspace(std::uint32_t handle);
OPP_API bool visit_workspace(std::uint32_t handle, const std::function<void(Workspace&)>& visit);

}  // namespace opp::npp
