/* Runs one block of C statements from the manual, which test_code_in_pages.py gives it. */

#include <assert.h>
#include <npp.h>
#include <stdio.h>

#include "includes.inc"

enum { kWidth = 640, kHeight = 480 };

Npp8u src[kWidth * kHeight * 4], dst[kWidth * kHeight * 4];
const int step = kWidth * 4;
const NppiSize roi = {kWidth, kHeight};
const NppStreamContext context;

int main(void) {
#include "statements.inc"
  return 0;
}
