// Lets clang-tidy read CUDA files as plain C++. Nothing is compiled with it.

#pragma once

#include <cuda_runtime.h>

#include <memory>  // It uses __noinline__ in another sense, and so comes first.
#undef __noinline__
#define __noinline__
#define __launch_bounds__(...)
// PTX has kinds of register that x86 lacks, so these empty each `asm(...)` and `asm volatile(...)`.
#define asm(...) __asm__("")
#define volatile(...) ("")

extern const uint3 threadIdx;
extern const uint3 blockIdx;
void __syncthreads();
void __syncwarp();
unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
unsigned atomicAdd(unsigned* address, unsigned value);
unsigned __vaddus4(unsigned a, unsigned b);
unsigned __vsubus4(unsigned a, unsigned b);
unsigned __vabsdiffu4(unsigned a, unsigned b);
int __vimin_s32_relu(int a, int b);
unsigned __vminu2(unsigned a, unsigned b);
unsigned __dp4a(unsigned a, unsigned b, unsigned sum);
int __ffs(int bits);
int __popc(unsigned bits);
unsigned __ballot_sync(unsigned lanes, int predicate);
float __fadd_rd(float a, float b);
void sincospi(double half_turns, double* sine, double* cosine);
int __all_sync(unsigned lanes, int predicate);
template <class T>
T __shfl_sync(unsigned lanes, T value, int lane);
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int mask);
unsigned __isGlobal(const void* pointer);
unsigned __isShared(const void* pointer);
extern const dim3 blockDim;
int __float_as_int(float value);
int __float2int_rd(float value);
unsigned __vcmpltu4(unsigned a, unsigned b);
unsigned __vcmpgtu4(unsigned a, unsigned b);
extern const dim3 gridDim;
int __float2int_rn(float value);
int __double2int_rn(double value);
int __double2loint(double value);
int __double2hiint(double value);
double __hiloint2double(int high, int low);
float __double2float_rd(double value);
float __double2float_ru(double value);
int __syncthreads_and(int predicate);
double __dadd_rd(double a, double b);
int __float2int_rz(float value);
float __fdividef(float a, float b);
unsigned __usad(unsigned a, unsigned b, unsigned sum);
unsigned __vmaxu2(unsigned a, unsigned b);
int __syncthreads_or(int predicate);
unsigned __float2uint_ru(float value);
unsigned __umulhi(unsigned a, unsigned b);
unsigned long long __umul64hi(unsigned long long a, unsigned long long b);
template <class T>
T __shfl_up_sync(unsigned lanes, T value, unsigned distance);
unsigned long long atomicAdd(unsigned long long* address, unsigned long long value);
int __any_sync(unsigned lanes, int predicate);
int __clz(int bits);
unsigned atomicOr(unsigned* address, unsigned value);
unsigned atomicMax(unsigned* address, unsigned value);
unsigned long long atomicMax(unsigned long long* address, unsigned long long value);
int __dp4a(int a, int b, int sum);
template <class T>
T __shfl_down_sync(unsigned lanes, T value, unsigned distance);
unsigned long long atomicCAS(unsigned long long* address, unsigned long long expected, unsigned long long value);
void __threadfence();
float __saturatef(float value);
float __fmul_rz(float a, float b);
unsigned long __cvta_generic_to_shared(const void* address);
unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift);
unsigned __match_any_sync(unsigned lanes, unsigned value);
void* __cvta_shared_to_generic(unsigned long address);
unsigned __activemask();
int min(int a, int b);
int max(int a, int b);
unsigned __vmins2(unsigned a, unsigned b);
unsigned __vmaxs2(unsigned a, unsigned b);
void __stcs(float4* address, float4 value);
bool isnan(float value);
double rsqrt(double value);
float __int_as_float(int bits);
unsigned __float_as_uint(float value);
unsigned __float2uint_rz(float value);
