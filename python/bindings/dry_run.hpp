#pragma once

namespace opp::python {

/// Whether this thread is in a dry run. Its arrays have shapes but no memory, and a call makes its results, but does
/// none of its work. That is how PyTorch's fake kernels learn the results' shapes from the bindings' own rules.
inline thread_local bool is_dry_run = false;

}  // namespace opp::python
