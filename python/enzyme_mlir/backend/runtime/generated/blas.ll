; Generated from blas.c by tools/generate-runtime. Do not edit.
%struct.pthread_mutex_t = type { [8 x i64] }
%struct.Product = type { ptr, ptr, i64, i64, i64 }
@fork_once = internal global i32 0, align 4
@lock = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@running_products = internal global i64 0, align 8
@usual_blas_threads = internal global i32 0, align 4
define void @enzyme.divide_product(ptr %0, ptr %1, i64 %2, i64 %3, i64 %4, i1 %5, ptr %6, ptr %7) {
  %9 = alloca %struct.Product, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %9) #6
  store ptr %0, ptr %9, align 8
  %10 = getelementptr inbounds nuw i8, ptr %9, i64 8
  store ptr %1, ptr %10, align 8
  %11 = getelementptr inbounds nuw i8, ptr %9, i64 16
  store i64 %2, ptr %11, align 8
  %12 = getelementptr inbounds nuw i8, ptr %9, i64 24
  store i64 %3, ptr %12, align 8
  br i1 %5, label %13, label %15
13:
  %14 = call i64 @count_shares(i64 %2, i64 %3, i64 %4)
  br label %15
15:
  %16 = phi i64 [ %14, %13 ], [ 1, %8 ]
  %17 = getelementptr inbounds nuw i8, ptr %9, i64 32
  store i64 %16, ptr %17, align 8
  call void @hold_blas(ptr %6, ptr %7)
  %18 = load i64, ptr %17, align 8
  call void @enzyme.run_shares(ptr nonnull @multiply_strip, ptr nonnull %9, i64 %18)
  call void @release_blas(ptr %7)
  call void @llvm.lifetime.end.p0(ptr nonnull %9) #6
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
define internal i64 @count_shares(i64 %0, i64 %1, i64 %2) {
  %4 = mul i64 %0, %1
  %5 = mul i64 %4, %2
  %6 = lshr i64 %5, 20
  %7 = call i64 @llvm.umax.i64(i64 %0, i64 %1)
  %8 = lshr i64 %7, 5
  %9 = call i64 @llvm.umin.i64(i64 %6, i64 %8)
  %10 = icmp samesign ugt i64 %9, 1
  br i1 %10, label %11, label %15
11:
  %12 = call i64 @enzyme.threads()
  %13 = call i64 @llvm.umin.i64(i64 %12, i64 %9)
  %14 = call i64 @llvm.umin.i64(i64 %13, i64 64)
  br label %15
15:
  %16 = phi i64 [ %14, %11 ], [ 1, %3 ]
  ret i64 %16
}
define internal void @hold_blas(ptr %0, ptr %1) {
  %3 = call i32 @pthread_once(ptr nonnull @fork_once, ptr nonnull @watch_forks)
  %4 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %5 = load i64, ptr @running_products, align 8
  %6 = add i64 %5, 1
  store i64 %6, ptr @running_products, align 8
  %7 = icmp eq i64 %5, 0
  br i1 %7, label %8, label %10
8:
  %9 = call i32 %0()
  store i32 %9, ptr @usual_blas_threads, align 4
  call void %1(i32 1)
  br label %10
10:
  %11 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  ret void
}
declare void @enzyme.run_shares(ptr, ptr, i64)
define internal void @multiply_strip(ptr %0, i64 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %4 = load i64, ptr %3, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %6 = load i64, ptr %5, align 8
  %7 = call i64 @llvm.umax.i64(i64 %4, i64 %6)
  %8 = mul i64 %7, %1
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %10 = load i64, ptr %9, align 8
  %11 = udiv i64 %8, %10
  %12 = add nsw i64 %1, 1
  %13 = mul i64 %7, %12
  %14 = udiv i64 %13, %10
  %15 = sub i64 %14, %11
  %.not = icmp ult i64 %4, %6
  br i1 %.not, label %20, label %16
16:
  %17 = load ptr, ptr %0, align 8
  %18 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %19 = load ptr, ptr %18, align 8
  call void %17(ptr %19, i64 %11, i64 %15, i64 0, i64 %6)
  br label %24
20:
  %21 = load ptr, ptr %0, align 8
  %22 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %23 = load ptr, ptr %22, align 8
  call void %21(ptr %23, i64 0, i64 %4, i64 %11, i64 %15)
  br label %24
24:
  ret void
}
define internal void @release_blas(ptr %0) {
  %2 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %3 = load i64, ptr @running_products, align 8
  %4 = add i64 %3, -1
  store i64 %4, ptr @running_products, align 8
  %5 = icmp eq i64 %4, 0
  br i1 %5, label %6, label %8
6:
  %7 = load i32, ptr @usual_blas_threads, align 4
  call void %0(i32 %7)
  br label %8
8:
  %9 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  ret void
}
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
declare i64 @llvm.umax.i64(i64, i64) #2
declare i64 @llvm.umin.i64(i64, i64) #2
declare i64 @enzyme.threads()
declare i32 @pthread_once(ptr, ptr)
define internal void @watch_forks() {
  %1 = call i32 @__register_atfork(ptr null, ptr null, ptr nonnull @start_afresh, ptr null)
  ret void
}
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @__register_atfork(ptr, ptr, ptr, ptr)
define internal void @start_afresh() #3 {
  %.sroa.0 = alloca [8 x i64], align 64
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 64 dereferenceable(64) %.sroa.0, i8 0, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 64 dereferenceable(64) @lock, ptr noundef nonnull align 64 dereferenceable(64) %.sroa.0, i64 64, i1 false)
  store i64 0, ptr @running_products, align 8
  ret void
}
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #4
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #5
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind }
attributes #4 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #5 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #6 = { nounwind }
