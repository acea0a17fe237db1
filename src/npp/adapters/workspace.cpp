#include "npp/adapters/workspace.hpp"

#include "npp/kernels/workspaces.hpp"

namespace opp::npp {
namespace {

NppWorkspace handle_in(const NppStreamContext* context) {
  require_pointer(context, "pNppStreamCtx");
  return context->hWorkspace;
}

}  // namespace

void create_workspace(NppStreamContext* context) {
  if (!visit_workspace(handle_in(context), [](Workspace&) {})) context->hWorkspace = add_workspace();
}

void destroy_workspace(NppStreamContext* context) {
  remove_workspace(handle_in(context));
  context->hWorkspace = 0;
}

void lend_to_workspace(NppStreamContext* context, void* memory, std::size_t bytes) {
  require_pointer(memory, "pDeviceBuffer");
  if (bytes == 0) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nBytes is 0");
  if (!visit_workspace(handle_in(context), [&](Workspace& workspace) { workspace = {memory, bytes}; }))
    throw Refusal(NPP_NULL_POINTER_ERROR, "pNppStreamCtx has no workspace; call nppiWorkspaceCreate first");
}

void workspace_capacity(const NppStreamContext* context, std::size_t* bytes) {
  const NppWorkspace handle = handle_in(context);
  require_pointer(bytes, "hpBytes");
  *bytes = 0;
  visit_workspace(handle, [&](const Workspace& workspace) { *bytes = workspace.capacity; });
}

}  // namespace opp::npp
