#pragma once

/// Marks what libopp exports. Everything else in it is hidden.
#define OPP_API __attribute__((visibility("default")))
