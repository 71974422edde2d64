; Generated from heap.c by tools/generate-runtime. Do not edit.
@enzyme.out_of_memory = constant [64 x i8] c"error: cannot allocate the memory for a tape or a working array\00", align 1
define void @enzyme.recycle(ptr %0, ptr %1) {
  %3 = call ptr @block_of(ptr %1)
  br label %4
4:
  %5 = getelementptr inbounds nuw i8, ptr %3, i64 48
  %6 = load ptr, ptr %5, align 16
  %.not = icmp eq ptr %6, null
  br i1 %.not, label %10, label %7
7:
  %8 = call ptr @pop(ptr nonnull %5)
  %9 = call ptr @data_of(ptr %8)
  call void @enzyme.recycle(ptr %0, ptr %9)
  br label %4
10:
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %12 = load i64, ptr %11, align 8
  %13 = getelementptr inbounds nuw i8, ptr %3, i64 40
  %14 = load i64, ptr %13, align 8
  %15 = add i64 %12, %14
  %16 = icmp ugt i64 %15, 1073741824
  br i1 %16, label %17, label %18
17:
  call void @free(ptr %3)
  br label %23
18:
  store i64 %15, ptr %11, align 8
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %20 = getelementptr inbounds nuw i8, ptr %3, i64 32
  %21 = load i64, ptr %20, align 32
  %22 = getelementptr inbounds nuw ptr, ptr %19, i64 %21
  call void @push(ptr nonnull %22, ptr %3)
  br label %23
23:
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
define internal ptr @block_of(ptr %0) #2 {
  %2 = getelementptr inbounds i8, ptr %0, i64 -64
  ret ptr %2
}
define internal ptr @data_of(ptr %0) #2 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 64
  ret ptr %2
}
define internal ptr @pop(ptr %0) #3 {
  %2 = load ptr, ptr %0, align 8
  %3 = load ptr, ptr %2, align 64
  store ptr %3, ptr %0, align 8
  ret ptr %2
}
declare void @free(ptr)
define internal void @push(ptr %0, ptr %1) #3 {
  %3 = load ptr, ptr %0, align 8
  store ptr %3, ptr %1, align 64
  store ptr %1, ptr %0, align 8
  ret void
}
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define void @enzyme.count(ptr %0, i64 %1) #3 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = add nsw i64 %4, %1
  store i64 %5, ptr %3, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %7 = load i64, ptr %6, align 8
  %8 = call i64 @llvm.smax.i64(i64 %7, i64 %5)
  store i64 %8, ptr %6, align 8
  ret void
}
declare i64 @llvm.smax.i64(i64, i64) #4
define void @enzyme.attach(ptr %0, ptr %1) {
  %3 = load ptr, ptr %0, align 8
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %6, label %4
4:
  %5 = getelementptr inbounds nuw i8, ptr %3, i64 8
  store ptr %1, ptr %5, align 8
  br label %6
6:
  call void @push(ptr nonnull %0, ptr %1)
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 8
  store ptr %0, ptr %7, align 8
  %8 = getelementptr inbounds nuw i8, ptr %1, i64 16
  store ptr %0, ptr %8, align 16
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %10 = load i64, ptr %9, align 8
  call void @enzyme.count(ptr nonnull %0, i64 %10)
  ret void
}
define i64 @enzyme.detach(ptr %0) {
  %2 = call ptr @block_of(ptr %0)
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %4 = load ptr, ptr %3, align 16
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %18, label %5
5:
  %6 = load ptr, ptr %2, align 64
  %7 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %8 = load ptr, ptr %7, align 8
  store ptr %6, ptr %8, align 8
  %9 = load ptr, ptr %2, align 64
  %.not10 = icmp eq ptr %9, null
  br i1 %.not10, label %13, label %10
10:
  %11 = load ptr, ptr %7, align 8
  %12 = getelementptr inbounds nuw i8, ptr %9, i64 8
  store ptr %11, ptr %12, align 8
  br label %13
13:
  %14 = load ptr, ptr %3, align 16
  %15 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %16 = load i64, ptr %15, align 8
  %17 = sub i64 0, %16
  call void @enzyme.count(ptr %14, i64 %17)
  br label %18
18:
  %19 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %20 = load i64, ptr %19, align 8
  ret i64 %20
}
define ptr @enzyme.allocate(i64 %0) #5 {
  %2 = call ptr @enzyme.current_heap()
  %3 = call ptr @allocate_on(ptr %2, i64 %0)
  ret ptr %3
}
define internal ptr @allocate_on(ptr %0, i64 %1) {
  %3 = alloca i64, align 8
  %.sroa.9 = alloca [7 x i8], align 4
  %4 = icmp ugt i64 %1, 72057594037927936
  br i1 %4, label %5, label %6
5:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #13
  unreachable
6:
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #14
  %7 = call i64 @llvm.umax.i64(i64 %1, i64 64)
  %8 = call i64 @bin_for(i64 %7, ptr nonnull %3)
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %12, label %9
9:
  %10 = load i64, ptr %3, align 8
  %11 = call ptr @take_block(ptr nonnull %0, i64 %8, i64 %10)
  br label %15
12:
  %13 = load i64, ptr %3, align 8
  %14 = call ptr @new_block(i64 %13)
  br label %15
15:
  %16 = phi ptr [ %11, %9 ], [ %14, %12 ]
  %.not12 = icmp eq ptr %16, null
  br i1 %.not12, label %17, label %18
17:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #13
  unreachable
18:
  %19 = load i64, ptr %3, align 8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.9, i8 0, i64 7, i1 false)
  store ptr null, ptr %16, align 64
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 8
  store ptr null, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 16
  store ptr null, ptr %.sroa.3.0..sroa_idx, align 16
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 24
  store i64 %1, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 32
  store i64 %8, ptr %.sroa.5.0..sroa_idx, align 32
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 40
  store i64 %19, ptr %.sroa.6.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 48
  store ptr null, ptr %.sroa.7.0..sroa_idx, align 16
  %.sroa.8.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 56
  store i8 0, ptr %.sroa.8.0..sroa_idx, align 8
  %.sroa.9.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 57
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.9.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.9, i64 7, i1 false)
  br i1 %.not, label %21, label %20
20:
  call void @enzyme.attach(ptr nonnull %0, ptr nonnull %16)
  br label %21
21:
  %22 = call ptr @data_of(ptr nonnull %16)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #14
  ret ptr %22
}
declare ptr @enzyme.current_heap()
define ptr @enzyme.allocate_lasting(i64 %0) #5 {
  %2 = call ptr @allocate_on(ptr null, i64 %0)
  ret ptr %2
}
define void @enzyme.free(ptr %0) #5 {
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %12, label %2
2:
  %3 = call ptr @block_of(ptr nonnull %0)
  %4 = getelementptr inbounds nuw i8, ptr %3, i64 16
  %5 = load ptr, ptr %4, align 16
  %.not9 = icmp eq ptr %5, null
  br i1 %.not9, label %6, label %7
6:
  call void @free(ptr %3)
  br label %12
7:
  %8 = call ptr @enzyme.current_heap()
  %9 = icmp eq ptr %5, %8
  br i1 %9, label %10, label %12
10:
  %11 = call i64 @enzyme.detach(ptr nonnull %0)
  call void @enzyme.recycle(ptr nonnull %5, ptr nonnull %0)
  br label %12
12:
  ret void
}
define ptr @enzyme.new_heap() {
  %1 = call dereferenceable_or_null(2088) ptr @calloc(i64 1, i64 2088) #15
  ret ptr %1
}
declare ptr @calloc(i64, i64) #6
define i64 @enzyme.sweep(ptr %0) {
  br label %2
2:
  %3 = load ptr, ptr %0, align 8
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %7, label %4
4:
  %5 = call ptr @data_of(ptr nonnull %3)
  %6 = call i64 @enzyme.detach(ptr %5)
  call void @enzyme.recycle(ptr nonnull %0, ptr %5)
  br label %2
7:
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %9 = load i64, ptr %8, align 8
  store i64 0, ptr %8, align 8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store i64 0, ptr %10, align 8
  ret i64 %9
}
define void @enzyme.delete_heap(ptr %0) {
  %2 = call i64 @enzyme.sweep(ptr %0)
  call void @free_idle_blocks(ptr %0)
  call void @free(ptr %0)
  ret void
}
define internal void @free_idle_blocks(ptr %0) #5 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %3 = load i64, ptr %2, align 8
  %4 = icmp eq i64 %3, 0
  br i1 %4, label %16, label %5
5:
  store i64 0, ptr %2, align 8
  br label %6
6:
  %.0 = phi i64 [ 0, %5 ], [ %15, %14 ]
  %7 = icmp samesign ult i64 %.0, 256
  br i1 %7, label %8, label %16
8:
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %10 = getelementptr inbounds nuw ptr, ptr %9, i64 %.0
  %11 = load ptr, ptr %10, align 8
  %.not = icmp eq ptr %11, null
  br i1 %.not, label %14, label %12
12:
  %13 = call ptr @pop(ptr nonnull %10)
  call void @free(ptr %13)
  br label %8
14:
  %15 = add nuw nsw i64 %.0, 1
  br label %6
16:
  ret void
}
define ptr @enzyme.new_workers_heap(ptr %0) {
  %2 = call ptr @enzyme.new_heap()
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %5, label %3
3:
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 2080
  store ptr %0, ptr %4, align 8
  br label %5
5:
  ret ptr %2
}
define ptr @enzyme.failure_of_peers() {
  %1 = call ptr @enzyme.current_heap()
  %.not = icmp eq ptr %1, null
  br i1 %.not, label %8, label %2
2:
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 2080
  %4 = load ptr, ptr %3, align 8
  %.not4 = icmp eq ptr %4, null
  br i1 %.not4, label %8, label %5
5:
  %6 = load atomic i64, ptr %4 monotonic, align 8
  %7 = inttoptr i64 %6 to ptr
  br label %8
8:
  %9 = phi ptr [ %7, %5 ], [ null, %2 ], [ null, %0 ]
  ret ptr %9
}
define void @enzyme.bequeath(ptr %0, ptr %1) {
  br label %3
3:
  %4 = load ptr, ptr %0, align 8
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %12, label %5
5:
  %6 = call ptr @data_of(ptr nonnull %4)
  %7 = call i64 @enzyme.detach(ptr %6)
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 40
  store i64 1073741825, ptr %8, align 8
  %9 = ptrtoint ptr %4 to i64
  %10 = atomicrmw xchg ptr %1, i64 %9 monotonic, align 8
  %11 = inttoptr i64 %10 to ptr
  store ptr %11, ptr %4, align 64
  br label %3
12:
  call void @free_idle_blocks(ptr nonnull %0)
  ret void
}
define void @enzyme.inherit(ptr %0) {
  %2 = alloca ptr, align 8
  %3 = call ptr @enzyme.current_heap()
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #14
  %4 = load atomic i64, ptr %0 monotonic, align 8
  %5 = inttoptr i64 %4 to ptr
  store ptr %5, ptr %2, align 8
  store atomic i64 0, ptr %0 monotonic, align 8
  br label %6
6:
  %7 = load ptr, ptr %2, align 8
  %.not = icmp eq ptr %7, null
  br i1 %.not, label %13, label %8
8:
  %9 = call ptr @pop(ptr nonnull %2)
  %10 = getelementptr inbounds nuw i8, ptr %9, i64 16
  store ptr null, ptr %10, align 16
  %.not7 = icmp eq ptr %3, null
  br i1 %.not7, label %12, label %11
11:
  call void @enzyme.attach(ptr nonnull %3, ptr %9)
  br label %12
12:
  br label %6
13:
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #14
  ret void
}
declare void @enzyme.fail(ptr) #7
define internal i64 @bin_for(i64 %0, ptr %1) #8 {
  %3 = add i64 %0, -1
  %4 = call range(i64 0, 65) i64 @llvm.ctlz.i64(i64 %3, i1 false)
  %5 = sub nsw i64 61, %4
  %6 = lshr i64 %3, %5
  %7 = add i64 %6, 1
  %8 = shl i64 %7, %5
  store i64 %8, ptr %1, align 8
  %9 = shl nsw i64 %5, 2
  %10 = add i64 %9, %6
  ret i64 %10
}
declare i64 @llvm.umax.i64(i64, i64) #4
define internal ptr @take_block(ptr %0, i64 %1, i64 %2) {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %5 = getelementptr inbounds nuw ptr, ptr %4, i64 %1
  %6 = load ptr, ptr %5, align 8
  %.not = icmp eq ptr %6, null
  br i1 %.not, label %12, label %7
7:
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %9 = load i64, ptr %8, align 8
  %10 = sub i64 %9, %2
  store i64 %10, ptr %8, align 8
  %11 = call ptr @pop(ptr nonnull %5)
  br label %21
12:
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %14 = load i64, ptr %13, align 8
  %15 = add i64 %14, %2
  %16 = icmp ult i64 %15, 1073741825
  br i1 %16, label %17, label %19
17:
  %18 = call ptr @new_block(i64 %2)
  %.not15 = icmp ne ptr %18, null
  switch i1 %.not15, label %22 [
    i1 false, label %19
    i1 true, label %21
  ]
19:
  call void @free_idle_blocks(ptr %0)
  %20 = call ptr @new_block(i64 %2)
  br label %21
21:
  %.014 = phi ptr [ %11, %7 ], [ %20, %19 ], [ %18, %17 ]
  ret ptr %.014
22:
  unreachable
}
define internal ptr @new_block(i64 %0) #5 {
  %2 = icmp ugt i64 %0, 4095
  %3 = select i1 %2, i64 704, i64 0
  %4 = add i64 %0, 64
  %5 = add i64 %4, %3
  %6 = add i64 %5, 63
  %7 = and i64 %6, -64
  %8 = call align 64 ptr @aligned_alloc(i64 64, i64 %7) #16
  %.not = icmp ne ptr %8, null
  %9 = icmp ugt i64 %6, 4194303
  %or.cond = select i1 %.not, i1 %9, i1 false
  br i1 %or.cond, label %10, label %13
10:
  %11 = call align 4096 ptr @llvm.ptrmask.p0.i64(ptr nonnull %8, i64 -4096)
  %12 = call i32 @madvise(ptr %11, i64 %7, i32 14)
  br label %13
13:
  ret ptr %8
}
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #9
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #10
declare i64 @llvm.ctlz.i64(i64, i1 immarg) #11
declare ptr @aligned_alloc(i64, i64) #12
declare i32 @madvise(ptr, i64, i32)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64) #4
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { inlinehint nounwind }
attributes #3 = { nounwind }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { noinline }
attributes #6 = { allocsize(0,1) }
attributes #7 = { noreturn }
attributes #8 = { alwaysinline nounwind }
attributes #9 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #10 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #11 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #12 = { allocsize(1) }
attributes #13 = { noreturn }
attributes #14 = { nounwind }
attributes #15 = { allocsize(0,1) }
attributes #16 = { allocsize(1) }
