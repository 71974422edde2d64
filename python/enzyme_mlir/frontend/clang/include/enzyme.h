/* The markers and entry points of enzyme-cc, which finds this header by itself. */

#ifndef ENZYME_H
#define ENZYME_H

#include <stddef.h>

#ifdef __CUDA_ARCH__
#define ENZYME_MARKERS extern __attribute__((device)) int
#pragma clang force_cuda_host_device begin
#else
#define ENZYME_MARKERS extern int
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The activity of the next argument. */
ENZYME_MARKERS enzyme_const, enzyme_out, enzyme_dup, enzyme_dupnoneed, enzyme_dupv, enzyme_dupnoneedv;
ENZYME_MARKERS enzyme_byref, enzyme_not_overwritten;

/* The result. */
ENZYME_MARKERS enzyme_primal_return, enzyme_const_return, enzyme_active_return, enzyme_dup_return, enzyme_noret;

/* The whole call. */
ENZYME_MARKERS enzyme_width, enzyme_interleave, enzyme_strong_zero, enzyme_runtime_activity, enzyme_recorded;
ENZYME_MARKERS enzyme_nofree, enzyme_allocated, enzyme_tape, enzyme_max_tape;

/* The arguments of __enzyme_batch. */
ENZYME_MARKERS enzyme_vector, enzyme_scalar, enzyme_buffer;

/* Implicit functions: their arrays, the method for their linear systems, and its limits. */
ENZYME_MARKERS enzyme_unknowns, enzyme_doubles, enzyme_floats;
ENZYME_MARKERS enzyme_gmres, enzyme_cg, enzyme_bicgstab, enzyme_direct, enzyme_sparse;
ENZYME_MARKERS enzyme_tolerance, enzyme_residual_tolerance, enzyme_max_iterations;

/* The runs of a probabilistic model. Traces are in enzyme_trace.h. */
ENZYME_MARKERS enzyme_trace, enzyme_duptrace, enzyme_likelihood, enzyme_duplikelihood, enzyme_observations;
ENZYME_MARKERS enzyme_active_rand_var, enzyme_interface;

long __enzyme_iter(long count, long growth);
void __enzyme_set_checkpointing(long mode, long count);
void __enzyme_fixed_point(long count, ...);
void __enzyme_fft_double(long rows, long length, long sign, const void *input, void *output);
void __enzyme_fft_float(long rows, long length, long sign, const void *input, void *output);
void __enzyme_ptr_size_hint(const void *pointer, size_t bytes, long space);
void __enzyme_double(const void *pointer, size_t bytes);
void __enzyme_float(const void *pointer, size_t bytes);
void __enzyme_integer(const void *pointer, size_t bytes);
void __enzyme_pointer(const void *pointer, size_t bytes);

/* For another result type, or for `float` arguments, declare a function whose name contains one of these names. */
#ifndef __cplusplus
double __enzyme_autodiff(void *function, ...);
double __enzyme_fwddiff(void *function, ...);
double __enzyme_reverse(void *function, ...);
double __enzyme_call_inactive(void *function, ...);
double __enzyme_implicit(void *solver, void *residual, ...);
double __enzyme_ignore_derivatives(double value);
double __enzyme_sample(void *draw, void *logpdf, const char *address, ...);
double __enzyme_observe(double value, void *logpdf, const char *address, ...);
double __enzyme_trace(void *model, ...);
double __enzyme_condition(void *model, ...);
double __enzyme_likelihood(void *model, ...);
double __enzyme_error_estimate(void *function, ...);
void *__enzyme_truncate_op_func(void *function, ...), *__enzyme_truncate_mem_func(void *function, ...);
double __enzyme_truncate_mem_value(double value, ...), __enzyme_expand_mem_value(double value, ...);
#endif
size_t __enzyme_augmentsize(void *function, ...);
void *__enzyme_virtualreverse(void *function);
void *__enzyme_todense(void *load, void *store, ...);

#ifdef __cplusplus
}

/* The compiler replaces every call, so the bodies never run. But C++ demands one if an argument has a local type. */
extern "C" void enzyme_placeholder();
#define ENZYME_BODY { enzyme_placeholder(), __builtin_unreachable(); }
template <class Result = double, class... Arguments> Result __enzyme_autodiff(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_fwddiff(Arguments...) ENZYME_BODY
template <class Result, class... Arguments> Result __enzyme_augmentfwd(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_reverse(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_fwdsplit(Arguments...) ENZYME_BODY
template <class Result, class... Arguments> Result __enzyme_batch(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_call_inactive(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_implicit(Arguments...) ENZYME_BODY
template <class Value> Value __enzyme_ignore_derivatives(Value) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_sample(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_observe(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_trace(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_condition(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_likelihood(Arguments...) ENZYME_BODY
template <class Result = double, class... Arguments> Result __enzyme_error_estimate(Arguments...) ENZYME_BODY
template <class Function, class... Widths> Function *__enzyme_truncate_op_func(Function *, Widths...) ENZYME_BODY
template <class Function, class... Widths> Function *__enzyme_truncate_mem_func(Function *, Widths...) ENZYME_BODY
template <class Value, class... Widths> Value __enzyme_truncate_mem_value(Value, Widths...) ENZYME_BODY
template <class Value, class... Widths> Value __enzyme_expand_mem_value(Value, Widths...) ENZYME_BODY
#undef ENZYME_BODY
#endif

#undef ENZYME_MARKERS
#ifdef __CUDA_ARCH__
#pragma clang force_cuda_host_device end
#endif

#endif
