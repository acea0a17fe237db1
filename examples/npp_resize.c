/* A program written for NPP. On OPP's drop-in it needs no GPU: plain host pointers run on the CPU. */

#include <npp.h>
#include <stdio.h>

int main(void) {
  const Npp8u src[2] = {0, 80};
  Npp8u dst[4] = {0};
  const NppiSize src_size = {2, 1};
  const NppiSize dst_size = {4, 1};
  const NppiRect src_roi = {0, 0, 2, 1};
  const NppiRect dst_roi = {0, 0, 4, 1};
  const NppStreamContext context = {0};

  const NppStatus status =
      nppiResize_8u_C1R_Ctx(src, 2, src_size, src_roi, dst, 4, dst_size, dst_roi, NPPI_INTER_LINEAR, context);
  if (status != NPP_SUCCESS) {
    fprintf(stderr, "nppiResize failed with status %d; OPP_LOG=1 says why\n", status);
    return 1;
  }
  printf("%d %d %d %d\n", dst[0], dst[1], dst[2], dst[3]);
  return 0;
}
