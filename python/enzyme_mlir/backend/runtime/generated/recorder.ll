; Generated from recorder.c by tools/generate-runtime. Do not edit.
%struct.anon = type { ptr, i64, i64, i64, i64, i64, i64 }
%struct.Record = type { i64, i64, i64, double, double, i64 }
@enzyme.trace.state = global %struct.anon zeroinitializer, align 8
@outer_calls = internal global [64 x i64] zeroinitializer, align 8
define i64 @enzyme.trace.next() #0 {
  %1 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 24), align 8
  ret i64 %1
}
define void @enzyme.trace.value(i64 %0, double %1) {
  %3 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 32), align 8
  %4 = xor i64 %3, %0
  %5 = mul i64 %4, 1099511628211
  %6 = add i64 %5, 1
  store i64 %6, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 32), align 8
  %7 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 24), align 8
  %8 = add i64 %7, 1
  store i64 %8, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 24), align 8
  %9 = call ptr @record_of(i64 %7)
  %10 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 32), align 8
  %11 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 40), align 8
  store i64 %0, ptr %9, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %9, i64 8
  store i64 %10, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %9, i64 16
  store i64 %11, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %9, i64 24
  store double %1, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %9, i64 32
  store double 0.000000e+00, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %9, i64 40
  store i64 0, ptr %.sroa.6.0..sroa_idx, align 8
  ret void
}
define internal ptr @record_of(i64 %0) #0 {
  %2 = load ptr, ptr @enzyme.trace.state, align 8
  %3 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 8), align 8
  %4 = sub i64 %0, %3
  %5 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 16), align 8
  %6 = call i64 @llvm.umin.i64(i64 %4, i64 %5)
  %7 = getelementptr inbounds nuw %struct.Record, ptr %2, i64 %6
  ret ptr %7
}
define void @enzyme.trace.derivative(i64 %0, double %1) {
  %3 = call ptr @record_of(i64 %0)
  %4 = getelementptr inbounds nuw i8, ptr %3, i64 32
  store double %1, ptr %4, align 8
  %5 = getelementptr inbounds nuw i8, ptr %3, i64 40
  store i64 1, ptr %5, align 8
  ret void
}
define void @enzyme.trace.enter(i64 %0) #0 {
  %2 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 40), align 8
  %3 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 48), align 8
  %4 = add i64 %3, 1
  store i64 %4, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 48), align 8
  %5 = and i64 %3, 63
  %6 = getelementptr inbounds nuw i64, ptr @outer_calls, i64 %5
  store i64 %2, ptr %6, align 8
  %7 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 40), align 8
  %8 = shl i64 %7, 16
  %9 = add i64 %0, 1
  %10 = or i64 %8, %9
  store i64 %10, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 40), align 8
  ret void
}
define void @enzyme.trace.leave() #0 {
  %1 = load i64, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 48), align 8
  %2 = add i64 %1, -1
  store i64 %2, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 48), align 8
  %3 = and i64 %2, 63
  %4 = getelementptr inbounds nuw i64, ptr @outer_calls, i64 %3
  %5 = load i64, ptr %4, align 8
  store i64 %5, ptr getelementptr inbounds nuw (i8, ptr @enzyme.trace.state, i64 40), align 8
  ret void
}
declare i64 @llvm.umin.i64(i64, i64) #2
attributes #0 = { nounwind }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
