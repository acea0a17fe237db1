/* NPP's C API, as OPP's drop-in provides it. OPP is not affiliated with NVIDIA. */

#ifndef OPP_NPP_H
#define OPP_NPP_H

/* Defined by OPP's headers and not by NVIDIA's. */
#define NPP_IS_OPP 1

#define NPP_VER_MAJOR 13
#define NPP_VER_MINOR 0
#define NPP_VER_PATCH 1
#define NPP_VER_BUILD 2
#define NPP_VERSION_MAJOR NPP_VER_MAJOR
#define NPP_VERSION_MINOR NPP_VER_MINOR
#define NPP_VERSION_PATCH NPP_VER_PATCH
#define NPP_VERSION_BUILD NPP_VER_BUILD
#define NPP_VERSION (1000 * NPP_VER_MAJOR + 100 * NPP_VER_MINOR + NPP_VER_PATCH)

#include "nppcore.h"
#include "nppdefs.h"
#include "nppi.h"
#include "npps.h"

#endif
