/* What nvcc declares before every CUDA source. enzyme-c++ includes this by itself. */

#ifndef ENZYME_CUDA_H
#define ENZYME_CUDA_H

#include <stddef.h>

#define ENZYME_DEVICE __attribute__((device))
#define ENZYME_INLINE static inline __attribute__((device, always_inline))

/* The C library's math, which becomes libdevice's after differentiation. <cmath> must find it declared. */

#define ENZYME_MATH(result, name, parameters)                                                                          \
    namespace enzyme_f64 { using T = double; extern "C" ENZYME_DEVICE result name parameters; }                        \
    namespace enzyme_f32 { using T = float; extern "C" ENZYME_DEVICE result name##f parameters; }                      \
    using enzyme_f64::name;                                                                                            \
    using enzyme_f32::name##f;
#define ENZYME_1(name) ENZYME_MATH(T, name, (T))
#define ENZYME_2(name) ENZYME_MATH(T, name, (T, T))
ENZYME_1(sin) ENZYME_1(cos) ENZYME_1(tan) ENZYME_1(asin) ENZYME_1(acos) ENZYME_1(atan) ENZYME_2(atan2)
ENZYME_1(sinh) ENZYME_1(cosh) ENZYME_1(tanh) ENZYME_1(asinh) ENZYME_1(acosh) ENZYME_1(atanh)
ENZYME_1(exp) ENZYME_1(exp2) ENZYME_1(exp10) ENZYME_1(expm1) ENZYME_1(log) ENZYME_1(log2) ENZYME_1(log10)
ENZYME_1(log1p) ENZYME_1(sqrt) ENZYME_1(rsqrt) ENZYME_1(cbrt) ENZYME_2(pow) ENZYME_2(hypot) ENZYME_1(erf) ENZYME_1(erfc)
ENZYME_1(lgamma) ENZYME_1(tgamma) ENZYME_1(fabs) ENZYME_2(fmin) ENZYME_2(fmax) ENZYME_2(fdim) ENZYME_2(copysign)
ENZYME_1(floor) ENZYME_1(ceil) ENZYME_1(trunc) ENZYME_1(round) ENZYME_1(rint) ENZYME_1(nearbyint) ENZYME_2(fmod)
ENZYME_2(remainder) ENZYME_MATH(T, fma, (T, T, T)) ENZYME_MATH(T, ldexp, (T, int)) ENZYME_MATH(T, frexp, (T, int *))
ENZYME_MATH(T, modf, (T, T *)) ENZYME_MATH(void, sincos, (T, T *, T *))

#define ENZYME_FAST(name)                                                                                              \
    extern "C" ENZYME_DEVICE float __nv_fast_##name(float);                                                            \
    ENZYME_INLINE float __##name(float x) { return __nv_fast_##name(x); }
ENZYME_FAST(sinf) ENZYME_FAST(cosf) ENZYME_FAST(tanf) ENZYME_FAST(expf) ENZYME_FAST(logf) ENZYME_FAST(log2f)
ENZYME_INLINE float __powf(float x, float y) { return powf(x, y); }
ENZYME_INLINE void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
ENZYME_INLINE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
ENZYME_INLINE float __fsqrt_rn(float x) { return sqrtf(x); }
ENZYME_INLINE float __frcp_rn(float x) { return 1 / x; }
ENZYME_INLINE float __fdividef(float x, float y) { return x / y; }
ENZYME_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
ENZYME_INLINE float rsqrt(float x) { return rsqrtf(x); }
ENZYME_INLINE int abs(int x) { return x < 0 ? -x : x; }
ENZYME_INLINE float min(float x, float y) { return fminf(x, y); }
ENZYME_INLINE float max(float x, float y) { return fmaxf(x, y); }
ENZYME_INLINE double min(double x, double y) { return fmin(x, y); }
ENZYME_INLINE double max(double x, double y) { return fmax(x, y); }
ENZYME_INLINE double min(float x, double y) { return fmin(x, y); }
ENZYME_INLINE double max(float x, double y) { return fmax(x, y); }
ENZYME_INLINE double min(double x, float y) { return fmin(x, y); }
ENZYME_INLINE double max(double x, float y) { return fmax(x, y); }
template <class A, class B, class R = decltype(A() % B())> ENZYME_INLINE R min(A x, B y) { return R(x) < R(y) ? x : y; }
template <class A, class B, class R = decltype(A() % B())> ENZYME_INLINE R max(A x, B y) { return R(x) > R(y) ? x : y; }

#define ENZYME_BITS(To, name, From) ENZYME_INLINE To name(From x) { return __builtin_bit_cast(To, x); }
ENZYME_BITS(int, __float_as_int, float) ENZYME_BITS(float, __int_as_float, int)
ENZYME_BITS(unsigned, __float_as_uint, float) ENZYME_BITS(float, __uint_as_float, unsigned)
ENZYME_BITS(long long, __double_as_longlong, double) ENZYME_BITS(double, __longlong_as_double, long long)
ENZYME_INLINE int __float2int_rd(float x) { return floorf(x); }
ENZYME_INLINE int __float2int_rn(float x) { return rintf(x); }
ENZYME_INLINE int __ffs(int x) { return __builtin_ffs(x); }
ENZYME_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }

extern "C" {
ENZYME_DEVICE int printf(const char *, ...);
ENZYME_DEVICE void *malloc(size_t);
ENZYME_DEVICE void free(void *);
ENZYME_DEVICE void __assert_fail(const char *, const char *, unsigned, const char *);
}
ENZYME_INLINE void *memcpy(void *to, const void *from, size_t n) { return __builtin_memcpy(to, from, n); }
ENZYME_INLINE void *memset(void *to, int byte, size_t n) { return __builtin_memset(to, byte, n); }

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

#include <assert.h>
#include <cmath>
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>

#define __CUDACC__
#undef __noinline__ /* A keyword of clang's. As a macro it would break the C++ library. */
#undef __annotate__
#define __annotate__(attribute) __attribute__((attribute))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes = 0, void *stream = 0);

/* Where a thread is. <device_launch_parameters.h> would declare these again. */

#define __DEVICE_LAUNCH_PARAMETERS_H__
#define ENZYME_IDS(name, reg)                                                                                          \
    struct enzyme_##name##_type {                                                                                      \
        ENZYME_INLINE unsigned get_x() { return __nvvm_read_ptx_sreg_##reg##_x(); }                                    \
        ENZYME_INLINE unsigned get_y() { return __nvvm_read_ptx_sreg_##reg##_y(); }                                    \
        ENZYME_INLINE unsigned get_z() { return __nvvm_read_ptx_sreg_##reg##_z(); }                                    \
        __declspec(property(get = get_x)) unsigned x;                                                                  \
        __declspec(property(get = get_y)) unsigned y;                                                                  \
        __declspec(property(get = get_z)) unsigned z;                                                                  \
        ENZYME_DEVICE operator dim3() const { return dim3(get_x(), get_y(), get_z()); }                                \
    };                                                                                                                 \
    extern const ENZYME_DEVICE __attribute__((weak)) enzyme_##name##_type name;
ENZYME_IDS(threadIdx, tid) ENZYME_IDS(blockIdx, ctaid) ENZYME_IDS(blockDim, ntid) ENZYME_IDS(gridDim, nctaid)
ENZYME_DEVICE const int warpSize = 32;

/* Threads together. `__syncthreads` is clang's own. */

extern "C" ENZYME_DEVICE void enzyme_cuda_sync_warp();
ENZYME_INLINE void __syncwarp(unsigned mask = ~0u) { ~mask ? __nvvm_bar_warp_sync(mask) : enzyme_cuda_sync_warp(); }
ENZYME_INLINE void __threadfence() { __nvvm_membar_gl(); }
ENZYME_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
ENZYME_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
ENZYME_INLINE int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
ENZYME_INLINE int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
ENZYME_INLINE unsigned __activemask() { return __nvvm_activemask(); }
ENZYME_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
template <class T> ENZYME_INLINE T __ldg(const T *cell) { return *cell; }

#define ENZYME_ATOMIC(name, builtin)                                                                                   \
    template <class T, class U> ENZYME_INLINE T name(T *cell, U x) {                                                   \
        return __scoped_atomic_##builtin(cell, T(x), __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);                         \
    }
ENZYME_ATOMIC(atomicAdd, fetch_add) ENZYME_ATOMIC(atomicSub, fetch_sub) ENZYME_ATOMIC(atomicExch, exchange_n)
ENZYME_ATOMIC(atomicMin, fetch_min) ENZYME_ATOMIC(atomicMax, fetch_max) ENZYME_ATOMIC(atomicAnd, fetch_and)
ENZYME_ATOMIC(atomicOr, fetch_or) ENZYME_ATOMIC(atomicXor, fetch_xor)
template <class T, class U, class V> ENZYME_INLINE T atomicCAS(T *cell, U expected, V x) {
    T old = expected;
    __scoped_atomic_compare_exchange_n(cell, &old, T(x), 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    return old;
}

/* A shuffle stays one call until derivatives are taken. Its mode is 0 for xor, 1 for up, 2 for down, 3 for a lane. */

#define ENZYME_SHUFFLES(T, suffix)                                                                                     \
    extern "C" ENZYME_DEVICE T enzyme_cuda_shuffle_##suffix(T x, int mode, int offset, unsigned mask);                 \
    ENZYME_INLINE T enzyme_shuffle(unsigned mask, T x, int mode, int offset, int width) {                              \
        int lane = __nvvm_read_ptx_sreg_laneid(), first = lane & -width;                                               \
        int from = mode == 0 ? lane ^ offset : mode == 1 ? lane - offset : mode == 2 ? lane + offset                   \
                                                                                     : first + (offset & (width - 1)); \
        if (width == 32 && mode != 3) return enzyme_cuda_shuffle_##suffix(x, mode, offset, mask);                      \
        bool is_valid = from < first + width && (mode == 0 || from >= first);                                          \
        return enzyme_cuda_shuffle_##suffix(x, 3, is_valid ? from : lane, mask);                                       \
    }                                                                                                                  \
    ENZYME_INLINE T __shfl_xor_sync(unsigned m, T x, int n, int w = 32) { return enzyme_shuffle(m, x, 0, n, w); }      \
    ENZYME_INLINE T __shfl_up_sync(unsigned m, T x, int n, int w = 32) { return enzyme_shuffle(m, x, 1, n, w); }       \
    ENZYME_INLINE T __shfl_down_sync(unsigned m, T x, int n, int w = 32) { return enzyme_shuffle(m, x, 2, n, w); }     \
    ENZYME_INLINE T __shfl_sync(unsigned m, T x, int n, int w = 32) { return enzyme_shuffle(m, x, 3, n, w); }
ENZYME_SHUFFLES(float, f32) ENZYME_SHUFFLES(double, f64) ENZYME_SHUFFLES(int, i32)

/* Other integers go as the bits of one of those. */
#define ENZYME_SHUFFLE_AS(name, T, Bits)                                                                               \
    ENZYME_INLINE T name(unsigned m, T x, int n, int w = 32) {                                                         \
        return __builtin_bit_cast(T, name(m, __builtin_bit_cast(Bits, x), n, w));                                      \
    }
#define ENZYME_INTEGERS(name)                                                                                          \
    ENZYME_SHUFFLE_AS(name, unsigned, int) ENZYME_SHUFFLE_AS(name, long, double)                                       \
    ENZYME_SHUFFLE_AS(name, unsigned long, double) ENZYME_SHUFFLE_AS(name, long long, double)                          \
    ENZYME_SHUFFLE_AS(name, unsigned long long, double)
ENZYME_INTEGERS(__shfl_xor_sync) ENZYME_INTEGERS(__shfl_up_sync) ENZYME_INTEGERS(__shfl_down_sync)
ENZYME_INTEGERS(__shfl_sync)

#undef ENZYME_MATH
#undef ENZYME_1
#undef ENZYME_2
#undef ENZYME_FAST
#undef ENZYME_BITS
#undef ENZYME_IDS
#undef ENZYME_ATOMIC
#undef ENZYME_SHUFFLES
#undef ENZYME_SHUFFLE_AS
#undef ENZYME_INTEGERS
#undef ENZYME_INLINE
#undef ENZYME_DEVICE

#endif
