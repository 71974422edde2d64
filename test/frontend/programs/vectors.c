/* Masks, intrinsics and inline assembly. A derivative's value must be the processor's, and its slope that of the value. */
#include <stdint.h>
#include <string.h>
#include "check.h"

extern int enzyme_dup, enzyme_primal_return;
typedef struct { double value, slope; } Pair;
extern Pair __enzyme_fwddiff(void *, ...);
extern void __enzyme_autodiff(void *, ...);

enum { N = 8 };
static const double point[N] = {0.7, -1.3, 2.2, -0.4, -1.9, 0.9, 1.6, 2.7}, direction[N] = {1, 2, -3, 5, 7, -1.5, 4, 0.5};

static double along(double (*f)(const double *), double step) {
  double x[N];
  for (int i = 0; i < N; i++) x[i] = point[i] + step * direction[i];
  return f(x);
}

/* Compare the derivatives of `f` with the values of `g`. Floats need a long step. */
#define COMPARE(f, g, step, tolerance)                                                                 \
  do {                                                                                                 \
    double gradient[N] = {0}, slope = 0;                                                               \
    Pair found = __enzyme_fwddiff(f, enzyme_primal_return, enzyme_dup, point, direction);              \
    __enzyme_autodiff(f, enzyme_dup, point, gradient);                                                 \
    for (int i = 0; i < N; i++) slope += gradient[i] * direction[i];                                   \
    check(found.value, g(point), tolerance, #f, __LINE__);                                             \
    check(found.slope, (along(g, step) - along(g, -step)) / (2 * step), tolerance, #f "'", __LINE__);  \
    check(slope, found.slope, tolerance, #f " in reverse", __LINE__);                                  \
  } while (0)
#define DOUBLES(f) COMPARE(f, f, 1e-6, 1e-7)
#define FLOATS(f) COMPARE(f, f, 1e-3, 2e-3)

#define SIGN (UINT64_C(1) << 63)

static uint64_t bits(double x) {
  uint64_t word;
  return memcpy(&word, &x, sizeof x), word;
}

static double number(uint64_t word) { return (union { uint64_t word; double x; }){word}.x; }

static double scalar_masks(const double *x) {
  uint64_t is_less = -(uint64_t)(x[0] < x[1]), is_negative = (int64_t)bits(x[3]) >> 63;
  return number(bits(x[0]) ^ SIGN) + 2 * number(bits(x[1]) & ~SIGN) + 3 * number(bits(x[2]) | SIGN) +
         4 * number((bits(x[2]) & ~SIGN) | (bits(x[1]) & SIGN)) + 5 * number(bits(x[4]) ^ (bits(x[3]) & SIGN)) +
         6 * number((bits(x[5]) & is_less) | (bits(x[6]) & ~is_less)) + x[7] * number(bits(1.0) | (bits(x[1]) & SIGN)) +
         7 * number(bits(x[5]) ^ ((bits(x[5]) ^ bits(x[7])) & is_negative)) +
         8 * number(bits(x[6]) ^ (uint64_t)(x[0] > 0) << 63);
}

static double barriers(const double *x) {
  double a = x[0] * x[1], b = x[2], c = x[3];
  __asm__ volatile("# a comment" ::: "memory");
  __asm__("" : "+r"(a), "+r"(b));
  __asm__ volatile("" : "+r,m"(c) : : "memory");
  __asm__("" : : "g"(x));
  return a * b * c;
}

#ifdef __x86_64__
#include <immintrin.h>

static double weighed(const double *lanes, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += (i + 1) * lanes[i];
  return sum;
}

static double sum2(__m128d v) { return v[0] + 2 * v[1]; }
static double sum4f(__m128 v) { return v[0] + 2 * v[1] + 3 * v[2] + 4 * v[3]; }

static double sse2(const double *x) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2), sign = _mm_set1_pd(-0.0), less = _mm_cmplt_pd(a, _mm_sub_pd(a, b));
  double stored[2];
  _mm_storeu_pd(stored, _mm_xor_pd(a, _mm_set_pd(0.0, -0.0)));
  return weighed(stored, 2) + sum2(_mm_andnot_pd(sign, b)) * sum2(_mm_or_pd(_mm_and_pd(less, a), _mm_andnot_pd(less, b))) +
         sum2(_mm_max_pd(a, b)) + 3 * sum2(_mm_min_sd(b, a)) + sum2(_mm_sqrt_pd(_mm_mul_pd(a, a))) +
         x[4] * (_mm_movemask_pd(a) + _mm_comilt_sd(a, b) + _mm_cvtsd_si32(b) + _mm_cvttpd_epi32(b)[0]);
}

static double assembly(const double *x) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 4), c = a;
  double root, quotient = x[2];
  unsigned leaves, unused[3];
  __asm__("maxpd %[b], %[a]" : [a] "+x"(a) : [b] "x"(b));
  __asm__("subpd %1, %0" : "+x"(c) : "x"(b));
  __asm__("divsd %1, %0" : "+x"(quotient) : "x"(x[3]));
  __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(x[7]));
  __asm__("" : "+g,x"(a));
  __asm__ volatile("cpuid" : "=a"(leaves), "=b"(unused[0]), "=c"(unused[1]), "=d"(unused[2]) : "0"(0), "2"(0));
  _mm_prefetch(x, _MM_HINT_T0);
  return sum2(a * c) + quotient * root * leaves;
}

#define AVX2 __attribute__((target("avx2,fma")))

AVX2 static double sum4(__m256d v) { return v[0] + 2 * v[1] + 3 * v[2] + 4 * v[3]; }

AVX2 static double avx(const double *x) {
  __m256d a = _mm256_loadu_pd(x), b = _mm256_loadu_pd(x + 4), c = b, d;
  __m256i three = _mm256_setr_epi64x(-1, -1, -1, 0);
  double stored[4] = {1, 1, 1, 1};
  _mm256_maskstore_pd(stored, three, a * b);
  __asm__("vfmadd231pd %2, %1, %0" : "+x"(c) : "x"(a), "x"(a));
  __asm__("vdivpd %2, %1, %0" : "=x"(d) : "x"(a), "x"(b));
  return weighed(stored, 4) + sum4(_mm256_hadd_pd(a, b) * _mm256_hsub_pd(c, d) + _mm256_addsub_pd(a, b)) +
         sum4(_mm256_blendv_pd(a, b, _mm256_cmp_pd(a, b, _CMP_LT_OQ)) * _mm256_blendv_pd(a, b, a)) +
         sum4(_mm256_fmaddsub_pd(a, b, a) * _mm256_floor_pd(b) + _mm256_min_pd(a, b)) +
         sum4(_mm256_maskload_pd(x + 5, three) * _mm256_i32gather_pd(x, _mm_setr_epi32(7, 0, 0, 3), 8)) +
         sum4(_mm256_permutevar_pd(a, _mm256_setr_epi64x(2, 0, 2, 2)));
}

AVX2 static double floats(const double *x) {
  __m128 a = _mm256_cvtpd_ps(_mm256_loadu_pd(x)), b = _mm256_cvtpd_ps(_mm256_loadu_pd(x + 4));
  __m128 size = _mm_castsi128_ps(_mm_and_si128(_mm_castps_si128(a), _mm_set1_epi32(0x7fffffff)));
  __m256 turned = _mm256_permutevar8x32_ps(_mm256_set_m128(b, a), _mm256_setr_epi32(7, 2, 5, 0, 0, 0, 0, 0));
  return sum4f(size + _mm_dp_ps(a, b, 0x7d) + _mm_hadd_ps(a, b) + _mm_rsqrt_ps(size) * 0.01f + _mm_rcp_ss(b) * 0.01f) +
         sum4f(_mm256_castps256_ps128(turned) + _mm_cvtpd_ps(_mm_loadu_pd(x)));
}

/* Its derivative needs no such processor, so we compare it with the same in scalars. */
__attribute__((target("avx512f"))) static double avx512(const double *x) {
  __m512d a = _mm512_loadu_pd(x), b = _mm512_permutexvar_pd(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), a);
  __m512d c = _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), _mm512_abs_pd(a), _mm512_max_pd(a, b));
  return _mm512_reduce_add_pd(c * _mm512_maskz_loadu_pd(0x3f, x + 2) * _mm512_floor_pd(a)) + _mm512_reduce_max_pd(a);
}

static double like_avx512(const double *x) {
  double sum = x[7];
  for (int i = 0; i < 6; i++) sum += (x[i] < x[7 - i] ? x[7 - i] : fabs(x[i])) * x[i + 2] * floor(x[i]);
  return sum;
}
#endif

int main(void) {
  DOUBLES(scalar_masks);
  DOUBLES(barriers);
#ifdef __x86_64__
  DOUBLES(sse2);
  DOUBLES(assembly);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    DOUBLES(avx);
    FLOATS(floats);
  }
  COMPARE(avx512, like_avx512, 1e-6, 1e-7);
#endif
  return report();
}
