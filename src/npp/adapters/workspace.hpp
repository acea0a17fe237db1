#pragma once

// The functions of nppworkspace.h, which keep a workspace's handle in a context.

#include "npp/adapters/call.hpp"

namespace opp::npp {

/// Does nothing if the context has a workspace.
void create_workspace(NppStreamContext* context);
/// Does nothing if it has none.
void destroy_workspace(NppStreamContext* context);
void lend_to_workspace(NppStreamContext* context, void* memory, std::size_t bytes);
void workspace_capacity(const NppStreamContext* context, std::size_t* bytes);

}  // namespace opp::npp
