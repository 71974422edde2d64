; Generated from bfloat.c by tools/generate-runtime. Do not edit.
@llvm.compiler.used = appending global [2 x ptr] [ptr @__truncsfbf2, ptr @__truncdfbf2], section "llvm.metadata"
define bfloat @__truncsfbf2(float %0) #0 {
  %2 = bitcast float %0 to i32
  %3 = lshr i32 %2, 16
  %4 = fcmp uno float %0, 0.000000e+00
  br i1 %4, label %5, label %7
5:
  %6 = or i32 %3, 64
  br label %12
7:
  %8 = and i32 %3, 1
  %9 = add i32 %2, 32767
  %10 = add i32 %9, %8
  %11 = lshr i32 %10, 16
  br label %12
12:
  %13 = phi i32 [ %6, %5 ], [ %11, %7 ]
  %14 = trunc i32 %13 to i16
  %15 = bitcast i16 %14 to bfloat
  ret bfloat %15
}
define bfloat @__truncdfbf2(double %0) #0 {
  %2 = fptrunc double %0 to float
  %3 = fpext float %2 to double
  %4 = call double @llvm.fabs.f64(double %3)
  %5 = call double @llvm.fabs.f64(double %0)
  %6 = fcmp ogt double %4, %5
  %7 = fcmp one double %0, %3
  %8 = bitcast float %2 to i32
  %.neg = sext i1 %6 to i32
  %9 = add i32 %.neg, %8
  %10 = zext i1 %7 to i32
  %11 = or i32 %9, %10
  %12 = bitcast i32 %11 to float
  %13 = call bfloat @__truncsfbf2(float %12)
  ret bfloat %13
}
declare double @llvm.fabs.f64(double) #1
attributes #0 = { noinline nounwind }
attributes #1 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
