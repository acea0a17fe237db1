// The only file that is compiled for each release, with that release's headers.

#include "npp/release.hpp"

#include <npp.h>

namespace opp::npp {

constinit const Release kRelease{{NPP_VER_MAJOR, NPP_VER_MINOR, NPP_VER_PATCH}, kRenumbered};

}  // namespace opp::npp
