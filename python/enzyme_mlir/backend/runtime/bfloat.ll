; Rounding to bf16. LLVM calls these two, and libgcc has them only from version 13.

define bfloat @__truncsfbf2(float %number) noinline {
  %bits = bitcast float %number to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, 16
  %quiet = or i32 %high, 64
  %is_nan = fcmp uno float %number, 0.0
  %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

; Rounding twice is harmless if the first rounding is to odd: towards zero, with the last bit set if any was lost.
define bfloat @__truncdfbf2(double %number) noinline {
  %nearest = fptrunc double %number to float
  %back = fpext float %nearest to double
  %size = call double @llvm.fabs.f64(double %number)
  %back_size = call double @llvm.fabs.f64(double %back)
  %grew = fcmp ogt double %back_size, %size
  %inexact = fcmp one double %back, %number
  %step = zext i1 %grew to i32
  %sticky = zext i1 %inexact to i32
  %bits = bitcast float %nearest to i32
  %truncated = sub i32 %bits, %step
  %odd = or i32 %truncated, %sticky
  %single = bitcast i32 %odd to float
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}

; The calls appear only during code generation, so the optimiser must not take these for dead.
@llvm.compiler.used = appending global [2 x ptr] [ptr @__truncsfbf2, ptr @__truncdfbf2], section "llvm.metadata"
