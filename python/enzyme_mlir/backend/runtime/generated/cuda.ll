; Generated from cuda.c by tools/generate-runtime. Do not edit.
%struct.anon = type { ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr }
%struct.pthread_mutex_t = type { [8 x i64] }
%struct.Allocation = type { i64, i64, i64, ptr }
@out_of_device_memory = internal constant [64 x i8] c"error: the GPU has no memory left for a tape or a working array\00", align 1
@live = internal global ptr null, align 8
@enzyme.out_of_memory = external constant [0 x i8], align 1
@live_bytes = internal global i64 0, align 8
@program = internal global ptr null, align 8
@driver = internal global %struct.anon zeroinitializer, align 8
@context = internal global ptr null, align 8
@mirrors = internal global ptr null, align 8
@.str = private unnamed_addr constant [14 x i8] c"copy a result\00", align 1
@too_much_shared = internal constant [73 x i8] c"note: with any shadows, it needs more workgroup memory than this GPU has\00", align 1
@caller = internal global i64 0, align 8
@.str.1 = private unnamed_addr constant [69 x i8] c"error: a signal handler cannot call a device function during another\00", align 1
@turn = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@.str.2 = private unnamed_addr constant [10 x i8] c"use a GPU\00", align 1
@.str.3 = private unnamed_addr constant [1 x i8] zeroinitializer, align 1
@bins_lock = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@bins = internal global [256 x ptr] zeroinitializer, align 8
@idle_bytes = internal global i64 0, align 8
@.str.4 = private unnamed_addr constant [20 x i8] c"allocate on the GPU\00", align 1
@__const.is_on_device.questions = private unnamed_addr constant [2 x i32] [i32 2, i32 9], align 4
@.str.5 = private unnamed_addr constant [86 x i8] c"error: an array is on another GPU than device 0; choose one with CUDA_VISIBLE_DEVICES\00", align 1
@.str.6 = private unnamed_addr constant [24 x i8] c"copy to or from the GPU\00", align 1
@.str.7 = private unnamed_addr constant [32 x i8] c"finish the kernels of this call\00", align 1
@lasting.messages = internal global ptr null, align 8
@.str.8 = private unnamed_addr constant [41 x i8] c"error: cannot %s: %s (CUDA error %d)%s%s\00", align 1
@.str.9 = private unnamed_addr constant [2 x i8] c"?\00", align 1
@.str.10 = private unnamed_addr constant [2 x i8] c"\0A\00", align 1
@.str.11 = private unnamed_addr constant [13 x i8] c"libcuda.so.1\00", align 1
@.str.12 = private unnamed_addr constant [90 x i8] c"error: this function runs on an NVIDIA GPU, and this machine has no driver (libcuda.so.1)\00", align 1
@.str.13 = private unnamed_addr constant [7 x i8] c"cuInit\00", align 1
@.str.14 = private unnamed_addr constant [17 x i8] c"cuGetErrorString\00", align 1
@.str.15 = private unnamed_addr constant [12 x i8] c"cuDeviceGet\00", align 1
@.str.16 = private unnamed_addr constant [25 x i8] c"cuDevicePrimaryCtxRetain\00", align 1
@.str.17 = private unnamed_addr constant [20 x i8] c"cuCtxPushCurrent_v2\00", align 1
@.str.18 = private unnamed_addr constant [19 x i8] c"cuCtxPopCurrent_v2\00", align 1
@.str.19 = private unnamed_addr constant [19 x i8] c"cuModuleLoadDataEx\00", align 1
@.str.20 = private unnamed_addr constant [15 x i8] c"cuModuleUnload\00", align 1
@.str.21 = private unnamed_addr constant [20 x i8] c"cuModuleGetFunction\00", align 1
@.str.22 = private unnamed_addr constant [21 x i8] c"cuModuleGetGlobal_v2\00", align 1
@.str.23 = private unnamed_addr constant [15 x i8] c"cuLaunchKernel\00", align 1
@.str.24 = private unnamed_addr constant [14 x i8] c"cuMemAlloc_v2\00", align 1
@.str.25 = private unnamed_addr constant [13 x i8] c"cuMemFree_v2\00", align 1
@.str.26 = private unnamed_addr constant [9 x i8] c"cuMemcpy\00", align 1
@.str.27 = private unnamed_addr constant [15 x i8] c"cuMemsetD32_v2\00", align 1
@.str.28 = private unnamed_addr constant [23 x i8] c"cuPointerGetAttributes\00", align 1
@.str.29 = private unnamed_addr constant [20 x i8] c"cuStreamSynchronize\00", align 1
@.str.30 = private unnamed_addr constant [19 x i8] c"cuFuncSetAttribute\00", align 1
@.str.31 = private unnamed_addr constant [49 x i8] c"error: this function needs a newer NVIDIA driver\00", align 1
@__const.load_program.options = private unnamed_addr constant [2 x i32] [i32 5, i32 6], align 4
@.str.32 = private unnamed_addr constant [14 x i8] c"enzyme_report\00", align 1
@.str.33 = private unnamed_addr constant [29 x i8] c"load this function's kernels\00", align 1
define ptr @enzyme.cuda_allocate(i64 %0) {
  %2 = alloca i64, align 8
  %3 = icmp ugt i64 %0, 72057594037927936
  br i1 %3, label %4, label %5
4:
  call void @enzyme.fail(ptr nonnull @out_of_device_memory) #11
  unreachable
5:
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  %6 = call i64 @llvm.umax.i64(i64 %0, i64 256)
  %7 = call i64 @bin_for(i64 %6, ptr nonnull %2)
  %8 = call ptr @take_idle(i64 %7)
  %.not = icmp eq ptr %8, null
  br i1 %.not, label %9, label %12
9:
  %10 = load i64, ptr %2, align 8
  %11 = call ptr @new_allocation(i64 %7, i64 %10)
  br label %12
12:
  %.0 = phi ptr [ %8, %5 ], [ %11, %9 ]
  %13 = call ptr @tsearch(ptr %.0, ptr nonnull @live, ptr nonnull @by_address)
  %.not7 = icmp eq ptr %13, null
  br i1 %.not7, label %14, label %15
14:
  call void @make_idle(ptr %.0)
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
15:
  %16 = load i64, ptr %2, align 8
  %17 = load i64, ptr @live_bytes, align 8
  %18 = add i64 %17, %16
  store i64 %18, ptr @live_bytes, align 8
  %19 = load ptr, ptr @program, align 8
  %20 = getelementptr inbounds nuw i8, ptr %19, i64 32
  %21 = load i64, ptr %20, align 8
  %22 = call i64 @llvm.smax.i64(i64 %21, i64 %18)
  store i64 %22, ptr %20, align 8
  %23 = load i64, ptr %.0, align 8
  %24 = inttoptr i64 %23 to ptr
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  ret ptr %24
}
declare void @enzyme.fail(ptr) #1
declare void @llvm.lifetime.start.p0(ptr captures(none)) #2
define internal i64 @bin_for(i64 %0, ptr %1) #3 {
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
define internal ptr @take_idle(i64 %0) {
  %2 = call i32 @pthread_mutex_lock(ptr nonnull @bins_lock)
  %3 = getelementptr inbounds nuw ptr, ptr @bins, i64 %0
  %4 = load ptr, ptr %3, align 8
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %12, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 24
  %7 = load ptr, ptr %6, align 8
  store ptr %7, ptr %3, align 8
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %9 = load i64, ptr %8, align 8
  %10 = load i64, ptr @idle_bytes, align 8
  %11 = sub i64 %10, %9
  store i64 %11, ptr @idle_bytes, align 8
  br label %12
12:
  %13 = call i32 @pthread_mutex_unlock(ptr nonnull @bins_lock)
  ret ptr %4
}
define internal ptr @new_allocation(i64 %0, i64 %1) {
  %3 = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  %4 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 88), align 8
  %5 = call i32 %4(ptr nonnull %3, i64 %1)
  %6 = icmp eq i32 %5, 2
  br i1 %6, label %7, label %17
7:
  %.013 = phi i64 [ %13, %12 ], [ 0, %2 ]
  %8 = icmp samesign ult i64 %.013, 256
  br i1 %8, label %9, label %14
9:
  %10 = call ptr @take_idle(i64 %.013)
  %.not14 = icmp eq ptr %10, null
  br i1 %.not14, label %12, label %11
11:
  call void @destroy(ptr nonnull %10)
  br label %9
12:
  %13 = add nuw nsw i64 %.013, 1
  br label %7
14:
  %15 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 88), align 8
  %16 = call i32 %15(ptr nonnull %3, i64 %1)
  br label %17
17:
  %.0 = phi i32 [ %16, %14 ], [ %5, %2 ]
  %18 = icmp eq i32 %.0, 2
  br i1 %18, label %19, label %20
19:
  call void @enzyme.fail(ptr nonnull @out_of_device_memory) #11
  unreachable
20:
  call void @require(i32 %.0, ptr nonnull @.str.4)
  %21 = call dereferenceable_or_null(32) ptr @calloc(i64 1, i64 32) #13
  %.not = icmp eq ptr %21, null
  br i1 %.not, label %22, label %26
22:
  %23 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 96), align 8
  %24 = load i64, ptr %3, align 8
  %25 = call i32 %23(i64 %24)
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
26:
  %27 = load i64, ptr %3, align 8
  store i64 %27, ptr %21, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %21, i64 8
  store i64 %1, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %21, i64 16
  store i64 %0, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %21, i64 24
  store ptr null, ptr %.sroa.4.0..sroa_idx, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  ret ptr %21
}
declare ptr @tsearch(ptr, ptr, ptr)
define internal i32 @by_address(ptr %0, ptr %1) #5 {
  %3 = load i64, ptr %0, align 8
  %4 = load i64, ptr %1, align 8
  %5 = call i32 @llvm.ucmp.i32.i64(i64 %3, i64 %4)
  ret i32 %5
}
define internal void @make_idle(ptr %0) {
  %2 = call i32 @pthread_mutex_lock(ptr nonnull @bins_lock)
  %3 = load i64, ptr @idle_bytes, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load i64, ptr %4, align 8
  %6 = add i64 %3, %5
  %7 = icmp ult i64 %6, 1073741825
  br i1 %7, label %8, label %.critedge
8:
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %10 = load i64, ptr %9, align 8
  %11 = getelementptr inbounds nuw ptr, ptr @bins, i64 %10
  %12 = load ptr, ptr %11, align 8
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 24
  store ptr %12, ptr %13, align 8
  %14 = getelementptr inbounds nuw ptr, ptr @bins, i64 %10
  store ptr %0, ptr %14, align 8
  %15 = load i64, ptr %4, align 8
  %16 = load i64, ptr @idle_bytes, align 8
  %17 = add i64 %16, %15
  store i64 %17, ptr @idle_bytes, align 8
  %18 = call i32 @pthread_mutex_unlock(ptr nonnull @bins_lock)
  br label %20
.critedge:
  %19 = call i32 @pthread_mutex_unlock(ptr nonnull @bins_lock)
  call void @destroy(ptr %0)
  br label %20
20:
  ret void
}
declare i64 @llvm.smax.i64(i64, i64) #4
declare void @llvm.lifetime.end.p0(ptr captures(none)) #2
define ptr @enzyme.cuda_detach(ptr %0) {
  %2 = alloca %struct.Allocation, align 8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(32) %2, i8 0, i64 32, i1 false)
  %3 = ptrtoint ptr %0 to i64
  store i64 %3, ptr %2, align 8
  %4 = call ptr @tfind(ptr nonnull %2, ptr nonnull @live, ptr nonnull @by_address)
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %12, label %5
5:
  %6 = load ptr, ptr %4, align 8
  %7 = call ptr @tdelete(ptr %6, ptr nonnull @live, ptr nonnull @by_address)
  %8 = getelementptr inbounds nuw i8, ptr %6, i64 8
  %9 = load i64, ptr %8, align 8
  %10 = load i64, ptr @live_bytes, align 8
  %11 = sub i64 %10, %9
  store i64 %11, ptr @live_bytes, align 8
  br label %12
12:
  %.0 = phi ptr [ %6, %5 ], [ null, %1 ]
  ret ptr %.0
}
declare ptr @tfind(ptr, ptr, ptr)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #6
declare ptr @tdelete(ptr, ptr, ptr)
define void @enzyme.cuda_free(ptr %0) {
  %2 = call ptr @enzyme.cuda_detach(ptr %0)
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %4, label %3
3:
  call void @make_idle(ptr nonnull %2)
  br label %4
4:
  ret void
}
define void @enzyme.cuda_give_back(ptr %0) {
  %2 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 32), align 8
  %3 = load ptr, ptr @context, align 8
  %4 = call i32 %2(ptr %3)
  %.not = icmp eq i32 %4, 0
  br i1 %.not, label %5, label %6
5:
  call void @make_idle(ptr %0)
  call void @leave_context()
  br label %6
6:
  ret void
}
define internal void @leave_context() {
  %1 = alloca ptr, align 8
  %2 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 40), align 8
  store ptr null, ptr %1, align 8
  %3 = call i32 %2(ptr nonnull %1)
  ret void
}
define ptr @enzyme.cuda_mirror(ptr %0, i64 %1, i1 %2) {
  %.sroa.5 = alloca [7 x i8], align 4
  %4 = zext i1 %2 to i8
  br label %5
5:
  %.023.in = phi ptr [ @mirrors, %3 ], [ %21, %20 ]
  %.023 = load ptr, ptr %.023.in, align 8
  %.not = icmp eq ptr %.023, null
  br i1 %.not, label %22, label %6
6:
  %7 = load ptr, ptr %.023, align 8
  %8 = icmp eq ptr %7, %0
  br i1 %8, label %9, label %20
9:
  %10 = getelementptr inbounds nuw i8, ptr %.023, i64 16
  %11 = load i64, ptr %10, align 8
  %12 = icmp eq i64 %11, %1
  br i1 %12, label %13, label %20
13:
  %14 = getelementptr inbounds nuw i8, ptr %.023, i64 24
  %15 = load i8, ptr %14, align 8
  %16 = zext i1 %2 to i8
  %17 = or i8 %15, %16
  store i8 %17, ptr %14, align 8
  %18 = getelementptr inbounds nuw i8, ptr %.023, i64 8
  %19 = load ptr, ptr %18, align 8
  br label %22
20:
  %21 = getelementptr inbounds nuw i8, ptr %.023, i64 32
  br label %5
22:
  %.024 = phi i32 [ 1, %13 ], [ 2, %5 ]
  %.0 = phi ptr [ %19, %13 ], [ undef, %5 ]
  switch i32 %.024, label %33 [
    i32 2, label %23
    i32 1, label %32
  ]
23:
  %.not25 = icmp eq i64 %1, 0
  br i1 %.not25, label %26, label %24
24:
  %25 = call i1 @is_on_device(ptr %0)
  br i1 %25, label %32, label %26
26:
  %27 = call ptr @enzyme.allocate(i64 40)
  %28 = call ptr @enzyme.cuda_allocate(i64 %1)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.5, i8 0, i64 7, i1 false)
  %29 = load ptr, ptr @mirrors, align 8
  store ptr %0, ptr %27, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %27, i64 8
  store ptr %28, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %27, i64 16
  store i64 %1, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %27, i64 24
  store i8 %4, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %27, i64 25
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.5.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.5, i64 7, i1 false)
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %27, i64 32
  store ptr %29, ptr %.sroa.6.0..sroa_idx, align 8
  store ptr %27, ptr @mirrors, align 8
  %30 = load ptr, ptr %.sroa.2.0..sroa_idx, align 8
  call void @copy(ptr %30, ptr %0, i64 %1)
  %31 = load ptr, ptr %.sroa.2.0..sroa_idx, align 8
  br label %32
32:
  %.1 = phi ptr [ %.0, %22 ], [ %31, %26 ], [ %0, %24 ]
  ret ptr %.1
33:
  unreachable
}
define internal i1 @is_on_device(ptr %0) {
  %2 = alloca [2 x i32], align 4
  %3 = alloca i32, align 4
  %4 = alloca i32, align 4
  %5 = alloca [2 x ptr], align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  store i64 38654705666, ptr %2, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  store i32 0, ptr %3, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  store i32 0, ptr %4, align 4
  %6 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 120), align 8
  store ptr %3, ptr %5, align 8
  %7 = getelementptr inbounds nuw i8, ptr %5, i64 8
  store ptr %4, ptr %7, align 8
  %8 = ptrtoint ptr %0 to i64
  %9 = call i32 %6(i32 2, ptr nonnull %2, ptr nonnull %5, i64 %8)
  %.not = icmp eq i32 %9, 0
  %10 = load i32, ptr %3, align 4
  %.not2 = icmp eq i32 %10, 2
  %or.cond = select i1 %.not, i1 %.not2, i1 false
  br i1 %or.cond, label %11, label %14
11:
  %12 = load i32, ptr %4, align 4
  %.not3 = icmp eq i32 %12, 0
  br i1 %.not3, label %14, label %13
13:
  call void @enzyme.fail(ptr nonnull @.str.5) #11
  unreachable
14:
  %.0 = phi i1 [ false, %1 ], [ true, %11 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  ret i1 %.0
}
declare ptr @enzyme.allocate(i64)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #7
define internal void @copy(ptr %0, ptr %1, i64 %2) {
  %.not = icmp eq i64 %2, 0
  br i1 %.not, label %9, label %4
4:
  %5 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 104), align 8
  %6 = ptrtoint ptr %0 to i64
  %7 = ptrtoint ptr %1 to i64
  %8 = call i32 %5(i64 %6, i64 %7, i64 %2)
  call void @require(i32 %8, ptr nonnull @.str.6)
  br label %9
9:
  ret void
}
define void @enzyme.cuda_fetch(ptr %0, ptr %1, i64 %2) {
  call void @require_kernels()
  call void @copy(ptr %0, ptr %1, i64 %2)
  ret void
}
define internal void @require_kernels() {
  %1 = call ptr @wait_for_kernels()
  %.not = icmp eq ptr %1, null
  br i1 %.not, label %3, label %2
2:
  call void @enzyme.fail(ptr nonnull %1) #11
  unreachable
3:
  ret void
}
define void @enzyme.cuda_finish() {
  call void @require_kernels()
  br label %1
1:
  %.0.in = phi ptr [ @mirrors, %0 ], [ %13, %12 ]
  %.0 = load ptr, ptr %.0.in, align 8
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %14, label %2
2:
  %3 = getelementptr inbounds nuw i8, ptr %.0, i64 24
  %4 = load i8, ptr %3, align 8
  %5 = trunc nuw i8 %4 to i1
  br i1 %5, label %6, label %12
6:
  %7 = load ptr, ptr %.0, align 8
  %8 = getelementptr inbounds nuw i8, ptr %.0, i64 8
  %9 = load ptr, ptr %8, align 8
  %10 = getelementptr inbounds nuw i8, ptr %.0, i64 16
  %11 = load i64, ptr %10, align 8
  call void @copy(ptr %7, ptr %9, i64 %11)
  br label %12
12:
  %13 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  br label %1
14:
  ret void
}
define void @enzyme.cuda_deliver(ptr %0, ptr %1, i64 %2) {
  call void @copy(ptr %0, ptr %1, i64 %2)
  %4 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 128), align 8
  %5 = call i32 %4(ptr null)
  call void @require(i32 %5, ptr nonnull @.str)
  ret void
}
define internal void @require(i32 %0, ptr %1) {
  %.not = icmp eq i32 %0, 0
  br i1 %.not, label %5, label %3
3:
  %4 = call ptr @complaint(i32 %0, ptr %1, ptr nonnull @.str.3)
  call void @enzyme.fail(ptr %4) #11
  unreachable
5:
  ret void
}
define void @enzyme.cuda_launch(ptr %0, ptr %1, ptr %2, ptr %3) {
  %5 = alloca ptr, align 8
  br label %6
6:
  %.0 = phi i32 [ 0, %4 ], [ %14, %13 ]
  %7 = icmp samesign ult i32 %.0, 6
  br i1 %7, label %8, label %15
8:
  %9 = zext nneg i32 %.0 to i64
  %10 = getelementptr inbounds nuw i64, ptr %2, i64 %9
  %11 = load i64, ptr %10, align 8
  %12 = icmp eq i64 %11, 0
  br i1 %12, label %15, label %13
13:
  %14 = add nuw nsw i32 %.0, 1
  br label %6
15:
  %.025 = phi i32 [ 2, %6 ], [ 1, %8 ]
  switch i32 %.025, label %65 [
    i32 2, label %16
    i32 1, label %64
  ]
16:
  %.026 = phi i32 [ %25, %24 ], [ 0, %15 ]
  %17 = icmp samesign ult i32 %.026, 7
  br i1 %17, label %18, label %26
18:
  %19 = zext nneg i32 %.026 to i64
  %20 = getelementptr inbounds nuw i64, ptr %2, i64 %19
  %21 = load i64, ptr %20, align 8
  %22 = icmp ugt i64 %21, 2147483647
  br i1 %22, label %23, label %24
23:
  call void @require(i32 1, ptr %1)
  br label %24
24:
  %25 = add nuw nsw i32 %.026, 1
  br label %16
26:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  %27 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 64), align 8
  %28 = load ptr, ptr @program, align 8
  %29 = getelementptr inbounds nuw i8, ptr %28, i64 8
  %30 = load ptr, ptr %29, align 8
  %31 = call i32 %27(ptr nonnull %5, ptr %30, ptr %0)
  call void @require(i32 %31, ptr %1)
  %32 = getelementptr inbounds nuw i8, ptr %2, i64 48
  %33 = load i64, ptr %32, align 8
  %.not = icmp eq i64 %33, 0
  br i1 %.not, label %41, label %34
34:
  %35 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 136), align 8
  %36 = load ptr, ptr %5, align 8
  %37 = trunc i64 %33 to i32
  %38 = call i32 %35(ptr %36, i32 8, i32 %37)
  %.not27 = icmp eq i32 %38, 0
  br i1 %.not27, label %41, label %39
39:
  %40 = call ptr @complaint(i32 1, ptr %1, ptr nonnull @too_much_shared)
  call void @enzyme.fail(ptr %40) #11
  unreachable
41:
  %42 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %43 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 80), align 8
  %44 = load ptr, ptr %5, align 8
  %45 = load i64, ptr %2, align 8
  %46 = trunc i64 %45 to i32
  %47 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %48 = load i64, ptr %47, align 8
  %49 = trunc i64 %48 to i32
  %50 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %51 = load i64, ptr %50, align 8
  %52 = trunc i64 %51 to i32
  %53 = load i64, ptr %42, align 8
  %54 = trunc i64 %53 to i32
  %55 = getelementptr inbounds nuw i8, ptr %2, i64 32
  %56 = load i64, ptr %55, align 8
  %57 = trunc i64 %56 to i32
  %58 = getelementptr inbounds nuw i8, ptr %2, i64 40
  %59 = load i64, ptr %58, align 8
  %60 = trunc i64 %59 to i32
  %61 = load i64, ptr %32, align 8
  %62 = trunc i64 %61 to i32
  %63 = call i32 %43(ptr %44, i32 %46, i32 %49, i32 %52, i32 %54, i32 %57, i32 %60, i32 %62, ptr null, ptr %3, ptr null)
  call void @require(i32 %63, ptr %1)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  br label %64
64:
  ret void
65:
  unreachable
}
define internal ptr @complaint(i32 %0, ptr %1, ptr %2) {
  %4 = alloca ptr, align 8
  %5 = alloca [2048 x i8], align 1
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  store ptr null, ptr %4, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  %6 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 8), align 8
  %7 = call i32 %6(i32 %0, ptr nonnull %4)
  %8 = load ptr, ptr %4, align 8
  %.not = icmp eq ptr %8, null
  %.str.9. = select i1 %.not, ptr @.str.9, ptr %8
  %9 = load i8, ptr %2, align 1
  %.not4 = icmp eq i8 %9, 0
  %10 = select i1 %.not4, ptr @.str.3, ptr @.str.10
  %11 = call i32 (ptr, i64, ptr, ...) @snprintf(ptr noundef nonnull dereferenceable(1) %5, i64 2048, ptr nonnull @.str.8, ptr %1, ptr nonnull %.str.9., i32 %0, ptr nonnull %10, ptr nonnull %2) #12
  %12 = call ptr @lasting(ptr nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret ptr %12
}
define void @enzyme.cuda_unload(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %3 = load ptr, ptr %2, align 8
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %12, label %4
4:
  %5 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 32), align 8
  %6 = load ptr, ptr @context, align 8
  %7 = call i32 %5(ptr %6)
  %.not2 = icmp eq i32 %7, 0
  br i1 %.not2, label %8, label %12
8:
  %9 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 56), align 8
  %10 = load ptr, ptr %2, align 8
  %11 = call i32 %9(ptr %10)
  call void @leave_context()
  br label %12
12:
  ret void
}
define void @enzyme.cuda_run(ptr %0, ptr %1, ptr %2) {
  %4 = load atomic i64, ptr @caller monotonic, align 8
  %5 = call i64 @pthread_self() #12
  %6 = icmp eq i64 %4, %5
  br i1 %6, label %7, label %8
7:
  call void @enzyme.fail(ptr nonnull @.str.1) #11
  unreachable
8:
  %9 = call i32 @pthread_mutex_lock(ptr nonnull @turn)
  %10 = call i64 @pthread_self() #12
  store atomic i64 %10, ptr @caller monotonic, align 8
  store ptr %0, ptr @program, align 8
  %11 = load ptr, ptr @context, align 8
  %.not = icmp eq ptr %11, null
  br i1 %.not, label %12, label %14
12:
  %13 = call ptr @open_driver()
  br label %14
14:
  %15 = phi ptr [ %13, %12 ], [ null, %8 ]
  %.not11 = icmp eq ptr %15, null
  br i1 %.not11, label %16, label %28
16:
  %17 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 32), align 8
  %18 = load ptr, ptr @context, align 8
  %19 = call i32 %17(ptr %18)
  %20 = icmp eq i32 %19, 0
  br i1 %20, label %21, label %23
21:
  %22 = call ptr @run_in_context(ptr %1, ptr %2)
  br label %25
23:
  %24 = call ptr @complaint(i32 %19, ptr nonnull @.str.2, ptr nonnull @.str.3)
  br label %25
25:
  %26 = phi ptr [ %22, %21 ], [ %24, %23 ]
  br i1 %20, label %27, label %28
27:
  call void @leave_context()
  br label %28
28:
  %.0 = phi ptr [ %15, %14 ], [ %26, %27 ], [ %26, %25 ]
  store atomic i64 0, ptr @caller monotonic, align 8
  %29 = call i32 @pthread_mutex_unlock(ptr nonnull @turn)
  %.not12 = icmp eq ptr %.0, null
  br i1 %.not12, label %31, label %30
30:
  call void @enzyme.fail(ptr nonnull %.0) #11
  unreachable
31:
  ret void
}
declare i64 @pthread_self() #5
declare i32 @pthread_mutex_lock(ptr)
define internal ptr @open_driver() {
  %1 = alloca i32, align 4
  %2 = call ptr @dlopen(ptr nonnull @.str.11, i32 2)
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %76, label %3
3:
  %4 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.13)
  store ptr %4, ptr @driver, align 8
  %5 = icmp ne ptr %4, null
  %6 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.14)
  store ptr %6, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 8), align 8
  %7 = icmp ne ptr %6, null
  %8 = and i1 %5, %7
  %9 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.15)
  store ptr %9, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 16), align 8
  %10 = icmp ne ptr %9, null
  %11 = and i1 %8, %10
  %12 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.16)
  store ptr %12, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 24), align 8
  %13 = icmp ne ptr %12, null
  %14 = and i1 %11, %13
  %15 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.17)
  store ptr %15, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 32), align 8
  %16 = icmp ne ptr %15, null
  %17 = and i1 %14, %16
  %18 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.18)
  store ptr %18, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 40), align 8
  %19 = icmp ne ptr %18, null
  %20 = and i1 %17, %19
  %21 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.19)
  store ptr %21, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 48), align 8
  %22 = icmp ne ptr %21, null
  %23 = and i1 %20, %22
  %24 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.20)
  store ptr %24, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 56), align 8
  %25 = icmp ne ptr %24, null
  %26 = and i1 %23, %25
  %27 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.21)
  store ptr %27, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 64), align 8
  %28 = icmp ne ptr %27, null
  %29 = and i1 %26, %28
  %30 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.22)
  store ptr %30, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 72), align 8
  %31 = icmp ne ptr %30, null
  %32 = and i1 %29, %31
  %33 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.23)
  store ptr %33, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 80), align 8
  %34 = icmp ne ptr %33, null
  %35 = and i1 %32, %34
  %36 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.24)
  store ptr %36, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 88), align 8
  %37 = icmp ne ptr %36, null
  %38 = and i1 %35, %37
  %39 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.25)
  store ptr %39, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 96), align 8
  %40 = icmp ne ptr %39, null
  %41 = and i1 %38, %40
  %42 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.26)
  store ptr %42, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 104), align 8
  %43 = icmp ne ptr %42, null
  %44 = and i1 %41, %43
  %45 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.27)
  store ptr %45, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 112), align 8
  %46 = icmp ne ptr %45, null
  %47 = and i1 %44, %46
  %48 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.28)
  store ptr %48, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 120), align 8
  %49 = icmp ne ptr %48, null
  %50 = and i1 %47, %49
  %51 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.29)
  store ptr %51, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 128), align 8
  %52 = icmp ne ptr %51, null
  %53 = and i1 %50, %52
  %54 = call ptr @dlsym(ptr nonnull %2, ptr nonnull @.str.30)
  store ptr %54, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 136), align 8
  %55 = icmp ne ptr %54, null
  %56 = and i1 %53, %55
  br i1 %56, label %57, label %76
57:
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #12
  %58 = load ptr, ptr @driver, align 8
  %59 = call i32 %58(i32 0)
  %60 = icmp eq i32 %59, 0
  br i1 %60, label %61, label %64
61:
  %62 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 16), align 8
  %63 = call i32 %62(ptr nonnull %1, i32 0)
  br label %64
64:
  %.0 = phi i32 [ %63, %61 ], [ %59, %57 ]
  %65 = icmp eq i32 %.0, 0
  br i1 %65, label %66, label %70
66:
  %67 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 24), align 8
  %68 = load i32, ptr %1, align 4
  %69 = call i32 %67(ptr nonnull @context, i32 %68)
  br label %70
70:
  %.1 = phi i32 [ %69, %66 ], [ %.0, %64 ]
  %71 = icmp eq i32 %.1, 0
  br i1 %71, label %74, label %72
72:
  %73 = call ptr @complaint(i32 %.1, ptr nonnull @.str.2, ptr nonnull @.str.3)
  br label %74
74:
  %75 = phi ptr [ %73, %72 ], [ null, %70 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #12
  br label %76
76:
  %.042 = phi ptr [ @.str.12, %0 ], [ %75, %74 ], [ @.str.31, %3 ]
  ret ptr %.042
}
define internal ptr @run_in_context(ptr %0, ptr %1) {
  %3 = load ptr, ptr @program, align 8
  %4 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %5 = load ptr, ptr %4, align 8
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %6, label %8
6:
  %7 = call ptr @load_program()
  br label %8
8:
  %9 = phi ptr [ %7, %6 ], [ null, %2 ]
  %.not9 = icmp eq ptr %9, null
  br i1 %.not9, label %10, label %20
10:
  %11 = load ptr, ptr @program, align 8
  %12 = getelementptr inbounds nuw i8, ptr %11, i64 32
  store i64 0, ptr %12, align 8
  %13 = call ptr @enzyme.current_heap()
  %14 = call ptr @enzyme.guarded_on(ptr %13, ptr %0, ptr %1)
  %.not10 = icmp eq ptr %14, null
  br i1 %.not10, label %17, label %15
15:
  %16 = call ptr @wait_for_kernels()
  br label %17
17:
  %18 = phi ptr [ %16, %15 ], [ null, %10 ]
  %19 = load ptr, ptr @live, align 8
  call void @tdestroy(ptr %19, ptr nonnull @make_idle)
  store ptr null, ptr @live, align 8
  store ptr null, ptr @mirrors, align 8
  store i64 0, ptr @live_bytes, align 8
  %.not11 = icmp eq ptr %18, null
  %. = select i1 %.not11, ptr %14, ptr %18
  br label %20
20:
  %.0 = phi ptr [ %., %17 ], [ %9, %8 ]
  ret ptr %.0
}
declare i32 @pthread_mutex_unlock(ptr)
declare i64 @llvm.ctlz.i64(i64, i1 immarg) #8
define internal void @destroy(ptr %0) {
  %2 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 96), align 8
  %3 = load i64, ptr %0, align 8
  %4 = call i32 %2(i64 %3)
  call void @free(ptr nonnull %0)
  ret void
}
declare ptr @calloc(i64, i64) #9
declare void @free(ptr)
define internal ptr @wait_for_kernels() {
  %1 = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #12
  store i32 0, ptr %1, align 4
  %2 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 104), align 8
  %3 = ptrtoint ptr %1 to i64
  %4 = load ptr, ptr @program, align 8
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %6 = load i64, ptr %5, align 8
  %7 = call i32 %2(i64 %3, i64 %6, i64 4)
  %8 = icmp ne i32 %7, 0
  %9 = load i32, ptr %1, align 4
  %.not = icmp eq i32 %9, 0
  %or.cond = select i1 %8, i1 true, i1 %.not
  br i1 %or.cond, label %35, label %10
10:
  %11 = load ptr, ptr @program, align 8
  %12 = getelementptr inbounds nuw i8, ptr %11, i64 24
  %13 = load i64, ptr %12, align 8
  %14 = call ptr @llvm.stacksave.p0()
  %15 = alloca i8, i64 %13, align 1
  %16 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 104), align 8
  %17 = ptrtoint ptr %15 to i64
  %18 = load ptr, ptr @program, align 8
  %19 = getelementptr inbounds nuw i8, ptr %18, i64 16
  %20 = load i64, ptr %19, align 8
  %21 = call i32 %16(i64 %17, i64 %20, i64 %13)
  %22 = icmp eq i32 %21, 0
  br i1 %22, label %23, label %29
23:
  %24 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 112), align 8
  %25 = load ptr, ptr @program, align 8
  %26 = getelementptr inbounds nuw i8, ptr %25, i64 16
  %27 = load i64, ptr %26, align 8
  %28 = call i32 %24(i64 %27, i32 0, i64 1)
  br label %29
29:
  %.19 = phi i32 [ %28, %23 ], [ %21, %10 ]
  %30 = icmp eq i32 %.19, 0
  br i1 %30, label %31, label %34
31:
  %32 = getelementptr inbounds nuw i8, ptr %15, i64 4
  %33 = call ptr @lasting(ptr nonnull %32)
  br label %34
34:
  %.07 = phi ptr [ %33, %31 ], [ undef, %29 ]
  call void @llvm.stackrestore.p0(ptr %14)
  %cond = icmp eq i1 %30, false
  br i1 %cond, label %35, label %39
35:
  %.08 = phi i32 [ %7, %0 ], [ %.19, %34 ]
  %36 = icmp eq i32 %.08, 0
  br i1 %36, label %39, label %37
37:
  %38 = call ptr @complaint(i32 %.08, ptr nonnull @.str.7, ptr nonnull @.str.3)
  br label %39
39:
  %.1 = phi ptr [ %.07, %34 ], [ %38, %37 ], [ null, %35 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #12
  ret ptr %.1
}
declare ptr @llvm.stacksave.p0() #10
define internal ptr @lasting(ptr %0) {
  %2 = call ptr @tfind(ptr %0, ptr nonnull @lasting.messages, ptr nonnull @by_text)
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %7
3:
  %4 = call ptr @strdup(ptr %0)
  %.not6 = icmp eq ptr %4, null
  br i1 %.not6, label %7, label %5
5:
  %6 = call ptr @tsearch(ptr nonnull %4, ptr nonnull @lasting.messages, ptr nonnull @by_text)
  br label %7
7:
  %.0 = phi ptr [ %2, %1 ], [ %6, %5 ], [ %2, %3 ]
  %.not7 = icmp eq ptr %.0, null
  br i1 %.not7, label %10, label %8
8:
  %9 = load ptr, ptr %.0, align 8
  br label %10
10:
  %11 = phi ptr [ %9, %8 ], [ @enzyme.out_of_memory, %7 ]
  ret ptr %11
}
declare void @llvm.stackrestore.p0(ptr) #10
define internal i32 @by_text(ptr %0, ptr %1) #5 {
  %3 = call i32 @strcmp(ptr noundef nonnull dereferenceable(1) %0, ptr noundef nonnull dereferenceable(1) %1) #12
  ret i32 %3
}
declare ptr @strdup(ptr)
declare i32 @strcmp(ptr, ptr) #5
declare i32 @snprintf(ptr, i64, ptr, ...) #5
declare ptr @dlopen(ptr, i32)
declare ptr @dlsym(ptr, ptr)
define internal ptr @load_program() {
  %1 = alloca [1024 x i8], align 1
  %2 = alloca [2 x i32], align 4
  %3 = alloca ptr, align 8
  %4 = alloca [2 x ptr], align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(1024) %1, i8 0, i64 1024, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  store i64 25769803781, ptr %2, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  %5 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 48), align 8
  %6 = load ptr, ptr @program, align 8
  %7 = load ptr, ptr %6, align 8
  store ptr %1, ptr %4, align 8
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 8
  store ptr inttoptr (i64 1024 to ptr), ptr %8, align 8
  %9 = call i32 %5(ptr nonnull %3, ptr %7, i32 2, ptr nonnull %2, ptr nonnull %4)
  %10 = icmp eq i32 %9, 0
  br i1 %10, label %11, label %18
11:
  %12 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @driver, i64 72), align 8
  %13 = load ptr, ptr @program, align 8
  %14 = getelementptr inbounds nuw i8, ptr %13, i64 16
  %15 = getelementptr inbounds nuw i8, ptr %13, i64 24
  %16 = load ptr, ptr %3, align 8
  %17 = call i32 %12(ptr nonnull %14, ptr nonnull %15, ptr %16, ptr nonnull @.str.32)
  br label %18
18:
  %.0 = phi i32 [ %17, %11 ], [ %9, %0 ]
  %.not = icmp eq i32 %.0, 0
  br i1 %.not, label %21, label %19
19:
  %20 = call ptr @complaint(i32 %.0, ptr nonnull @.str.33, ptr nonnull %1)
  br label %25
21:
  %22 = load ptr, ptr %3, align 8
  %23 = load ptr, ptr @program, align 8
  %24 = getelementptr inbounds nuw i8, ptr %23, i64 8
  store ptr %22, ptr %24, align 8
  br label %25
25:
  %.03 = phi ptr [ %20, %19 ], [ null, %21 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #12
  ret ptr %.03
}
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
declare ptr @enzyme.current_heap()
declare void @tdestroy(ptr, ptr)
declare range(i32 -1, 2) i32 @llvm.ucmp.i32.i64(i64, i64) #4
attributes #1 = { noreturn }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { alwaysinline nounwind }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { nounwind }
attributes #6 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #7 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #8 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #9 = { allocsize(0,1) }
attributes #10 = { nocallback nofree nosync nounwind willreturn }
attributes #11 = { noreturn }
attributes #12 = { nounwind }
attributes #13 = { allocsize(0,1) }
