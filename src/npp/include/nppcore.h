/* libnppc: the version, the device and the default stream. OPP is not affiliated with NVIDIA. */

#ifndef NV_NPPCORE_H
#define NV_NPPCORE_H

#include "nppdefs.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The version of NPP's API that these libraries provide. */
const NppLibraryVersion* nppGetLibVersion(void);

/* The stream of the functions without _Ctx. There is one for the whole process, and it starts as the default stream. */
NppStatus nppSetStream(cudaStream_t hStream);
cudaStream_t nppGetStream(void);
NppStatus nppGetStreamContext(NppStreamContext* pNppStreamContext);

/* These describe the current GPU. With none, they describe the CPU: a multiprocessor of one thread for each of its
 * threads. */
const char* nppGetGpuName(void);
int nppGetGpuNumSMs(void);
int nppGetMaxThreadsPerBlock(void);
int nppGetMaxThreadsPerSM(void);
unsigned int nppGetStreamNumSMs(void);
unsigned int nppGetStreamMaxThreadsPerSM(void);
/* Returns 0, or -1 if it fails. */
int nppGetGpuDeviceProperties(int* pMaxThreadsPerSM, int* pMaxThreadsPerBlock, int* pNumberOfSMs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
