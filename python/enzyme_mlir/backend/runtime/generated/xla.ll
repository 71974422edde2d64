; Generated from xla.c by tools/generate-runtime. Do not edit.
%struct.Queue = type { i64, i64, ptr, ptr }
%struct.pthread_mutex_t = type { [8 x i64] }
%struct.ErrorArguments = type { i64, ptr, ptr, i32 }
%struct.Job = type { ptr, ptr, ptr, ptr, i8 }
%struct.Buffer = type { i64, ptr, i32, ptr, i64, ptr }
%struct.Value = type { i64, i64 }
@enzyme.xla.queues = global [4 x %struct.Queue] [%struct.Queue { i64 134217728, i64 0, ptr null, ptr null }, %struct.Queue { i64 1073741824, i64 0, ptr null, ptr null }, %struct.Queue { i64 33554432, i64 0, ptr null, ptr null }, %struct.Queue { i64 -1, i64 0, ptr null, ptr null }], align 8
@lock = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@calls = internal global ptr null, align 8
@enzyme.xla.ticket_count = global i64 0, align 8
@.str = private unnamed_addr constant [81 x i8] c"error: this code calls a function of to_jax, and was compiled in another process\00", align 1
@enzyme.out_of_memory = external constant [0 x i8], align 1
@turn = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@tickets_lock = internal global %struct.pthread_mutex_t zeroinitializer, align 64
@tickets = internal global ptr null, align 8
@latest_number = internal global i32 0, align 4
@spare_count = internal global i64 0, align 8
@spare_heaps = internal global [16 x ptr] zeroinitializer, align 8
define ptr @enzyme.xla.handle(ptr %0) {
  %2 = alloca %struct.ErrorArguments, align 8
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load ptr, ptr %3, align 8
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %14, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %7 = load i32, ptr %6, align 8
  %8 = icmp eq i32 %7, 1
  br i1 %8, label %9, label %14
9:
  %10 = getelementptr inbounds nuw i8, ptr %4, i64 24
  %11 = load ptr, ptr %10, align 8
  %12 = getelementptr inbounds nuw i8, ptr %11, i64 8
  store i64 24, ptr %12, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %11, i64 16
  store ptr null, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %11, i64 24
  store i32 0, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %11, i64 28
  store i32 3, ptr %.sroa.4.0..sroa_idx, align 4
  %13 = getelementptr inbounds nuw i8, ptr %11, i64 32
  store i32 0, ptr %13, align 8
  br label %28
14:
  %15 = call ptr @execute(ptr %0)
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #10
  store i64 32, ptr %2, align 8
  %16 = getelementptr inbounds nuw i8, ptr %2, i64 8
  store ptr null, ptr %16, align 8
  %17 = getelementptr inbounds nuw i8, ptr %2, i64 16
  store ptr %15, ptr %17, align 8
  %18 = getelementptr inbounds nuw i8, ptr %2, i64 24
  store i32 2, ptr %18, align 8
  %19 = getelementptr inbounds nuw i8, ptr %2, i64 28
  store i32 0, ptr %19, align 4
  %.not10 = icmp eq ptr %15, null
  br i1 %.not10, label %26, label %20
20:
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %22 = load ptr, ptr %21, align 8
  %23 = getelementptr inbounds nuw i8, ptr %22, i64 48
  %24 = load ptr, ptr %23, align 8
  %25 = call ptr %24(ptr nonnull %2)
  br label %26
26:
  %27 = phi ptr [ %25, %20 ], [ null, %14 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #10
  br label %28
28:
  %.0 = phi ptr [ null, %9 ], [ %27, %26 ]
  ret ptr %.0
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #2
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define internal ptr @execute(ptr %0) {
  %2 = alloca %struct.Job, align 8
  %3 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 160
  %5 = load ptr, ptr %4, align 8
  %6 = load ptr, ptr %5, align 8
  %7 = getelementptr inbounds nuw i8, ptr %6, i64 8
  %8 = load ptr, ptr %7, align 8
  %9 = load i64, ptr %8, align 8
  %10 = call ptr @look_up(i64 %9, ptr nonnull @calls)
  %11 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  %.not = icmp eq ptr %10, null
  br i1 %.not, label %40, label %12
12:
  %13 = call ptr @take_heap()
  %.not14 = icmp eq ptr %13, null
  br i1 %.not14, label %40, label %14
14:
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #10
  store ptr %10, ptr %2, align 8
  %15 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 72
  %17 = load ptr, ptr %16, align 8
  store ptr %17, ptr %15, align 8
  %18 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %20 = load ptr, ptr %19, align 8
  store ptr %20, ptr %18, align 8
  %21 = getelementptr inbounds nuw i8, ptr %2, i64 24
  store ptr null, ptr %21, align 8
  %22 = getelementptr inbounds nuw i8, ptr %2, i64 32
  store i8 0, ptr %22, align 8
  %23 = getelementptr inbounds nuw i8, ptr %2, i64 33
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %23, i8 0, i64 7, i1 false)
  %24 = getelementptr inbounds nuw i8, ptr %10, i64 16
  %25 = load i64, ptr %24, align 8
  %.not15 = icmp eq i64 %25, 0
  br i1 %.not15, label %26, label %28
26:
  %27 = call i32 @pthread_mutex_lock(ptr nonnull @turn)
  br label %28
28:
  %29 = call ptr @enzyme.guarded_on(ptr nonnull %13, ptr nonnull @work, ptr nonnull %2)
  %30 = call i64 @enzyme.sweep(ptr nonnull %13)
  %31 = load ptr, ptr %21, align 8
  %.not16 = icmp eq ptr %31, null
  br i1 %.not16, label %35, label %32
32:
  %33 = load i8, ptr %22, align 8
  %34 = trunc nuw i8 %33 to i1
  call void @put_back(ptr nonnull %31, i1 %34, ptr nonnull %13)
  br label %35
35:
  %36 = load i64, ptr %24, align 8
  %.not17 = icmp eq i64 %36, 0
  br i1 %.not17, label %37, label %39
37:
  %38 = call i32 @pthread_mutex_unlock(ptr nonnull @turn)
  br label %39
39:
  call void @give_heap(ptr nonnull %13)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #10
  br label %40
40:
  %.0 = phi ptr [ @.str, %1 ], [ %29, %39 ], [ @enzyme.out_of_memory, %12 ]
  ret ptr %.0
}
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #3
define void @enzyme.xla.add_call(ptr %0) {
  %2 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %3 = call ptr @tsearch(ptr %0, ptr nonnull @calls, ptr nonnull @by_first_word)
  %4 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  ret void
}
declare i32 @pthread_mutex_lock(ptr)
declare ptr @tsearch(ptr, ptr, ptr)
define internal i32 @by_first_word(ptr %0, ptr %1) #4 {
  %3 = load i64, ptr %0, align 8
  %4 = load i64, ptr %1, align 8
  %5 = call i32 @llvm.scmp.i32.i64(i64 %3, i64 %4)
  ret i32 %5
}
declare i32 @pthread_mutex_unlock(ptr)
define void @enzyme.xla.set_held(i64 %0, i64 %1) {
  %3 = call ptr @take_heap()
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %7, label %4
4:
  %5 = trunc i64 %0 to i32
  %.not5 = icmp eq i64 %1, 0
  %6 = select i1 %.not5, ptr null, ptr getelementptr inbounds nuw (i8, ptr @enzyme.xla.queues, i64 96)
  call void @move(i32 %5, ptr %6, ptr nonnull %3)
  call void @give_heap(ptr nonnull %3)
  br label %7
7:
  ret void
}
define internal ptr @take_heap() {
  %1 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %2 = load i64, ptr @spare_count, align 8
  %.not = icmp eq i64 %2, 0
  br i1 %.not, label %7, label %3
3:
  %4 = add i64 %2, -1
  store i64 %4, ptr @spare_count, align 8
  %5 = getelementptr inbounds nuw ptr, ptr @spare_heaps, i64 %4
  %6 = load ptr, ptr %5, align 8
  br label %9
7:
  %8 = call ptr @enzyme.new_heap()
  br label %9
9:
  %10 = phi ptr [ %6, %3 ], [ %8, %7 ]
  %11 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  ret ptr %10
}
define internal void @move(i32 %0, ptr %1, ptr %2) {
  %4 = call i32 @pthread_mutex_lock(ptr nonnull @tickets_lock)
  %5 = zext i32 %0 to i64
  %6 = call ptr @look_up(i64 %5, ptr nonnull @tickets)
  %.not = icmp eq ptr %6, null
  br i1 %.not, label %.critedge, label %7
7:
  %8 = getelementptr inbounds nuw i8, ptr %6, i64 40
  %9 = load i8, ptr %8, align 8
  %10 = trunc nuw i8 %9 to i1
  br i1 %10, label %11, label %13
11:
  %12 = getelementptr inbounds nuw i8, ptr %6, i64 32
  store ptr %1, ptr %12, align 8
  br label %.critedge
13:
  br i1 %.not, label %.critedge, label %14
14:
  call void @leave_queue(ptr nonnull %6)
  %.not12 = icmp eq ptr %1, null
  br i1 %.not12, label %16, label %15
15:
  call void @join_queue(ptr nonnull %6, ptr nonnull %1, ptr %2)
  br label %.critedge
16:
  call void @destroy(ptr nonnull %6, ptr %2)
  br label %.critedge
.critedge:
  %17 = call i32 @pthread_mutex_unlock(ptr nonnull @tickets_lock)
  ret void
}
define internal void @give_heap(ptr %0) {
  %2 = call i32 @pthread_mutex_lock(ptr nonnull @lock)
  %3 = load i64, ptr @spare_count, align 8
  %4 = icmp eq i64 %3, 16
  br i1 %4, label %5, label %6
5:
  call void @enzyme.delete_heap(ptr %0)
  br label %9
6:
  %7 = add i64 %3, 1
  store i64 %7, ptr @spare_count, align 8
  %8 = getelementptr inbounds nuw ptr, ptr @spare_heaps, i64 %3
  store ptr %0, ptr %8, align 8
  br label %9
9:
  %10 = call i32 @pthread_mutex_unlock(ptr nonnull @lock)
  ret void
}
define internal ptr @look_up(i64 %0, ptr %1) {
  %3 = alloca i64, align 8
  store i64 %0, ptr %3, align 8
  %4 = call ptr @tfind(ptr nonnull %3, ptr %1, ptr nonnull @by_first_word)
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %7, label %5
5:
  %6 = load ptr, ptr %4, align 8
  br label %7
7:
  %8 = phi ptr [ %6, %5 ], [ null, %2 ]
  ret ptr %8
}
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
define internal void @work(ptr %0) {
  %2 = load ptr, ptr %0, align 8
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = icmp eq i64 %4, 2
  br i1 %5, label %6, label %7
6:
  call void @pull_back(ptr nonnull %0)
  br label %28
7:
  %8 = getelementptr inbounds nuw i8, ptr %2, i64 40
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %10 = load ptr, ptr %9, align 8
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %12 = load ptr, ptr %11, align 8
  %13 = call ptr @enter(ptr %2, ptr nonnull %8, ptr %10, ptr %12)
  %.not = icmp eq ptr %13, null
  br i1 %.not, label %28, label %14
14:
  %15 = load ptr, ptr %8, align 8
  %16 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %17 = load i64, ptr %16, align 8
  %18 = icmp ne i64 %17, 0
  %19 = call i32 @issue(ptr nonnull %13, ptr %15, i1 %18)
  %20 = load ptr, ptr %11, align 8
  %21 = getelementptr inbounds nuw i8, ptr %2, i64 56
  %22 = load i64, ptr %21, align 8
  %23 = getelementptr ptr, ptr %20, i64 %22
  %24 = getelementptr i8, ptr %23, i64 -8
  %25 = load ptr, ptr %24, align 8
  %26 = getelementptr inbounds nuw i8, ptr %25, i64 24
  %27 = load ptr, ptr %26, align 8
  store i32 %19, ptr %27, align 4
  br label %28
28:
  ret void
}
declare i64 @enzyme.sweep(ptr)
define internal void @put_back(ptr %0, i1 %1, ptr %2) {
  %4 = call i32 @pthread_mutex_lock(ptr nonnull @tickets_lock)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 40
  store i8 0, ptr %5, align 8
  br i1 %1, label %9, label %6
6:
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %8 = load ptr, ptr %7, align 8
  %.not = icmp eq ptr %8, null
  br i1 %.not, label %9, label %10
9:
  call void @destroy(ptr %0, ptr %2)
  br label %11
10:
  call void @join_queue(ptr %0, ptr nonnull %8, ptr %2)
  br label %11
11:
  %12 = call i32 @pthread_mutex_unlock(ptr nonnull @tickets_lock)
  ret void
}
declare ptr @tfind(ptr, ptr, ptr)
define internal void @pull_back(ptr %0) {
  %2 = alloca i64, align 8
  %3 = alloca %struct.Buffer, align 8
  %4 = alloca %struct.Buffer, align 8
  %5 = load ptr, ptr %0, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %7 = load ptr, ptr %6, align 8
  %8 = getelementptr inbounds nuw i8, ptr %5, i64 40
  %9 = getelementptr inbounds nuw i8, ptr %5, i64 48
  %10 = load i64, ptr %9, align 8
  %11 = getelementptr inbounds ptr, ptr %7, i64 %10
  %12 = load ptr, ptr %11, align 8
  %13 = getelementptr inbounds nuw i8, ptr %12, i64 24
  %14 = load ptr, ptr %13, align 8
  %15 = load i32, ptr %14, align 4
  %16 = load ptr, ptr %8, align 8
  %17 = call ptr @redeem(i32 %15, ptr %16)
  %18 = getelementptr inbounds nuw i8, ptr %0, i64 24
  store ptr %17, ptr %18, align 8
  %.not = icmp eq ptr %17, null
  br i1 %.not, label %19, label %25
19:
  %20 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %21 = load i64, ptr %20, align 8
  %.not31 = icmp eq i64 %21, 0
  br i1 %.not31, label %22, label %25
22:
  %23 = getelementptr inbounds nuw i8, ptr %5, i64 32
  %24 = load ptr, ptr %23, align 8
  call void @enzyme.fail(ptr %24) #11
  unreachable
25:
  %26 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %27 = load i64, ptr %26, align 8
  %.not32 = icmp eq i64 %27, 0
  br i1 %.not32, label %31, label %28
28:
  %29 = load ptr, ptr %18, align 8
  %.not33 = icmp eq ptr %29, null
  %30 = icmp sgt i32 %15, -1
  %spec.select = select i1 %.not33, i1 true, i1 %30
  br label %31
31:
  %32 = phi i1 [ false, %25 ], [ %spec.select, %28 ]
  %33 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %34 = zext i1 %32 to i8
  store i8 %34, ptr %33, align 8
  %35 = load ptr, ptr %18, align 8
  %.not34 = icmp eq ptr %35, null
  br i1 %.not34, label %39, label %36
36:
  %37 = getelementptr inbounds nuw i8, ptr %35, i64 8
  %38 = load ptr, ptr %37, align 8
  br label %42
39:
  %40 = load ptr, ptr %6, align 8
  %41 = call ptr @enter(ptr %5, ptr nonnull %8, ptr %40, ptr null)
  br label %42
42:
  %43 = phi ptr [ %38, %36 ], [ %41, %39 ]
  %44 = getelementptr inbounds nuw i8, ptr %5, i64 72
  %45 = getelementptr inbounds nuw i8, ptr %5, i64 80
  %46 = load i64, ptr %45, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #10
  %47 = call ptr @block_of(ptr %43)
  %48 = getelementptr inbounds nuw i8, ptr %47, i64 24
  %49 = load i64, ptr %48, align 8
  store i64 %49, ptr %2, align 8
  %50 = call ptr @llvm.stacksave.p0()
  %51 = alloca ptr, i64 %46, align 8
  %52 = getelementptr inbounds nuw i8, ptr %11, i64 8
  %53 = add nsw i64 %46, -2
  %54 = shl i64 %53, 3
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull align 8 %51, ptr nonnull align 8 %52, i64 %54, i1 false)
  store i64 0, ptr %3, align 8
  %55 = getelementptr inbounds nuw i8, ptr %3, i64 8
  store ptr null, ptr %55, align 8
  %56 = getelementptr inbounds nuw i8, ptr %3, i64 16
  store i32 0, ptr %56, align 8
  %57 = getelementptr inbounds nuw i8, ptr %3, i64 20
  store i32 0, ptr %57, align 4
  %58 = getelementptr inbounds nuw i8, ptr %3, i64 24
  store ptr %43, ptr %58, align 8
  %59 = getelementptr inbounds nuw i8, ptr %3, i64 32
  store i64 0, ptr %59, align 8
  %60 = getelementptr inbounds nuw i8, ptr %3, i64 40
  store ptr %2, ptr %60, align 8
  %61 = getelementptr inbounds ptr, ptr %51, i64 %53
  store ptr %3, ptr %61, align 8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %4, i8 0, i64 48, i1 false)
  %62 = getelementptr inbounds nuw i8, ptr %4, i64 24
  store ptr %33, ptr %62, align 8
  %63 = getelementptr ptr, ptr %51, i64 %46
  %64 = getelementptr i8, ptr %63, i64 -8
  store ptr %4, ptr %64, align 8
  %65 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %66 = load ptr, ptr %65, align 8
  %67 = call ptr @enter(ptr %5, ptr nonnull %44, ptr nonnull %51, ptr %66)
  call void @llvm.stackrestore.p0(ptr %50)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #10
  ret void
}
define internal ptr @enter(ptr %0, ptr %1, ptr %2, ptr %3) {
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %6 = load i64, ptr %5, align 8
  %.not = icmp eq i64 %6, 0
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %8 = icmp eq ptr %1, %7
  %9 = select i1 %.not, i1 false, i1 %8
  %10 = call i64 @frame_words(ptr %1)
  %11 = alloca i64, i64 %10, align 8
  %12 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %13 = load ptr, ptr %12, align 8
  br label %14
14:
  %.050 = phi ptr [ %11, %4 ], [ %39, %33 ]
  %.049 = phi ptr [ %13, %4 ], [ %35, %33 ]
  %.048 = phi i64 [ 0, %4 ], [ %34, %33 ]
  %15 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %16 = load i64, ptr %15, align 8
  %17 = icmp slt i64 %.048, %16
  br i1 %17, label %18, label %40
18:
  %19 = getelementptr inbounds nuw i8, ptr %.049, i64 8
  %20 = load i64, ptr %19, align 8
  %21 = icmp slt i64 %20, 0
  br i1 %21, label %22, label %28
22:
  %23 = getelementptr inbounds nuw ptr, ptr %2, i64 %.048
  %24 = load ptr, ptr %23, align 8
  %25 = getelementptr inbounds nuw i8, ptr %24, i64 24
  %26 = load ptr, ptr %25, align 8
  %27 = load i64, ptr %.049, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %.050, ptr align 1 %26, i64 %27, i1 false)
  br label %33
28:
  %29 = getelementptr inbounds nuw ptr, ptr %2, i64 %.048
  %30 = load ptr, ptr %29, align 8
  %.unpack60 = load i64, ptr %.049, align 8
  %31 = insertvalue [2 x i64] poison, i64 %.unpack60, 0
  %.elt61 = getelementptr inbounds nuw i8, ptr %.049, i64 8
  %.unpack62 = load i64, ptr %.elt61, align 8
  %32 = insertvalue [2 x i64] %31, i64 %.unpack62, 1
  call void @pass_array(ptr %.050, [2 x i64] %32, ptr %30, i1 %9)
  br label %33
33:
  %34 = add nuw nsw i64 %.048, 1
  %35 = getelementptr inbounds nuw i8, ptr %.049, i64 16
  %.unpack63 = load i64, ptr %.049, align 8
  %36 = insertvalue [2 x i64] poison, i64 %.unpack63, 0
  %.elt64 = getelementptr inbounds nuw i8, ptr %.049, i64 8
  %.unpack65 = load i64, ptr %.elt64, align 8
  %37 = insertvalue [2 x i64] %36, i64 %.unpack65, 1
  %38 = call i64 @words_of([2 x i64] %37)
  %39 = getelementptr inbounds nuw i64, ptr %.050, i64 %38
  br label %14
40:
  %41 = load ptr, ptr %1, align 8
  call void %41(ptr nonnull %11)
  br label %42
42:
  %.047 = phi ptr [ %.050, %40 ], [ %60, %55 ]
  %.046 = phi i64 [ 0, %40 ], [ %56, %55 ]
  %43 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %44 = load i64, ptr %43, align 8
  %45 = icmp slt i64 %.046, %44
  br i1 %45, label %46, label %61
46:
  %47 = getelementptr inbounds nuw %struct.Value, ptr %.049, i64 %.046
  %48 = getelementptr inbounds nuw i8, ptr %47, i64 8
  %49 = load i64, ptr %48, align 8
  %50 = icmp sgt i64 %49, -1
  br i1 %50, label %51, label %55
51:
  %52 = call ptr @enzyme.current_heap()
  %53 = load ptr, ptr %.047, align 8
  %54 = call ptr @block_of(ptr %53)
  call void @enzyme.attach(ptr %52, ptr %54)
  br label %55
55:
  %56 = add nuw nsw i64 %.046, 1
  %.unpack57 = load i64, ptr %47, align 8
  %57 = insertvalue [2 x i64] poison, i64 %.unpack57, 0
  %.elt58 = getelementptr inbounds nuw i8, ptr %47, i64 8
  %.unpack59 = load i64, ptr %.elt58, align 8
  %58 = insertvalue [2 x i64] %57, i64 %.unpack59, 1
  %59 = call i64 @words_of([2 x i64] %58)
  %60 = getelementptr inbounds nuw i64, ptr %.047, i64 %59
  br label %42
61:
  %.1 = phi ptr [ %80, %74 ], [ %.050, %42 ]
  %.0 = phi i64 [ %75, %74 ], [ 0, %42 ]
  %62 = load i64, ptr %43, align 8
  %.neg = sext i1 %9 to i64
  %63 = add i64 %62, %.neg
  %64 = icmp slt i64 %.0, %63
  br i1 %64, label %65, label %81
65:
  %.not51 = icmp eq ptr %3, null
  br i1 %.not51, label %74, label %66
66:
  %67 = getelementptr inbounds nuw %struct.Value, ptr %.049, i64 %.0
  %68 = getelementptr inbounds nuw ptr, ptr %3, i64 %.0
  %69 = load ptr, ptr %68, align 8
  %70 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %71 = load ptr, ptr %70, align 8
  %.unpack = load i64, ptr %67, align 8
  %72 = insertvalue [2 x i64] poison, i64 %.unpack, 0
  %.elt52 = getelementptr inbounds nuw i8, ptr %67, i64 8
  %.unpack53 = load i64, ptr %.elt52, align 8
  %73 = insertvalue [2 x i64] %72, i64 %.unpack53, 1
  call void @deliver(ptr %.1, [2 x i64] %73, ptr %69, ptr %71)
  br label %74
74:
  %75 = add nuw nsw i64 %.0, 1
  %76 = getelementptr inbounds nuw %struct.Value, ptr %.049, i64 %.0
  %.unpack54 = load i64, ptr %76, align 8
  %77 = insertvalue [2 x i64] poison, i64 %.unpack54, 0
  %.elt55 = getelementptr inbounds nuw i8, ptr %76, i64 8
  %.unpack56 = load i64, ptr %.elt55, align 8
  %78 = insertvalue [2 x i64] %77, i64 %.unpack56, 1
  %79 = call i64 @words_of([2 x i64] %78)
  %80 = getelementptr inbounds nuw i64, ptr %.1, i64 %79
  br label %61
81:
  br i1 %9, label %82, label %84
82:
  %83 = load ptr, ptr %.1, align 8
  br label %84
84:
  %85 = phi ptr [ %83, %82 ], [ null, %81 ]
  ret ptr %85
}
define internal i32 @issue(ptr %0, ptr %1, i1 %2) {
  %.sroa.4 = alloca { i64, ptr, i8, ptr, ptr }, align 8
  %4 = call dereferenceable_or_null(64) ptr @calloc(i64 1, i64 64) #12
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %5, label %6
5:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
6:
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(40) %.sroa.4, i8 0, i64 40, i1 false)
  store i64 0, ptr %4, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %4, i64 8
  store ptr %0, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %4, i64 16
  store ptr %1, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %4, i64 24
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(40) %.sroa.4.0..sroa_idx, ptr noundef nonnull align 8 dereferenceable(40) %.sroa.4, i64 40, i1 false)
  %7 = call i32 @pthread_mutex_lock(ptr nonnull @tickets_lock)
  br label %8
8:
  %9 = load i32, ptr @latest_number, align 4
  %10 = urem i32 %9, 2147483647
  %11 = add nuw nsw i32 %10, 1
  store i32 %11, ptr @latest_number, align 4
  %12 = zext nneg i32 %11 to i64
  store i64 %12, ptr %4, align 8
  %13 = call ptr @look_up(i64 %12, ptr nonnull @tickets)
  %.not13 = icmp eq ptr %13, null
  br i1 %.not13, label %14, label %8
14:
  %15 = call ptr @tsearch(ptr nonnull %4, ptr nonnull @tickets, ptr nonnull @by_first_word)
  %.not14 = icmp eq ptr %15, null
  br i1 %.not14, label %.critedge, label %16
16:
  %17 = call i64 @enzyme.detach(ptr %0)
  %18 = load i64, ptr @enzyme.xla.ticket_count, align 8
  %19 = add nsw i64 %18, 1
  store i64 %19, ptr @enzyme.xla.ticket_count, align 8
  %not. = xor i1 %2, true
  %20 = zext i1 %not. to i64
  %21 = getelementptr inbounds nuw %struct.Queue, ptr @enzyme.xla.queues, i64 %20
  %22 = call ptr @enzyme.current_heap()
  call void @join_queue(ptr nonnull %4, ptr nonnull %21, ptr %22)
  %23 = call i32 @pthread_mutex_unlock(ptr nonnull @tickets_lock)
  ret i32 %11
.critedge:
  %24 = call i32 @pthread_mutex_unlock(ptr nonnull @tickets_lock)
  call void @free(ptr nonnull %4)
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
}
define internal ptr @redeem(i32 %0, ptr %1) {
  %3 = call i32 @pthread_mutex_lock(ptr nonnull @tickets_lock)
  %4 = and i32 %0, 2147483647
  %5 = zext nneg i32 %4 to i64
  %6 = call ptr @look_up(i64 %5, ptr nonnull @tickets)
  %.not = icmp eq ptr %6, null
  br i1 %.not, label %15, label %7
7:
  %8 = getelementptr inbounds nuw i8, ptr %6, i64 40
  %9 = load i8, ptr %8, align 8
  %10 = trunc nuw i8 %9 to i1
  br i1 %10, label %14, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %6, i64 16
  %13 = load ptr, ptr %12, align 8
  %.not10 = icmp eq ptr %13, %1
  br i1 %.not10, label %15, label %14
14:
  br label %15
15:
  %.0 = phi ptr [ null, %14 ], [ %6, %11 ], [ %6, %2 ]
  %.not11 = icmp eq ptr %.0, null
  br i1 %.not11, label %22, label %16
16:
  call void @leave_queue(ptr nonnull %.0)
  %17 = getelementptr inbounds nuw i8, ptr %.0, i64 40
  store i8 1, ptr %17, align 8
  %18 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  %19 = load ptr, ptr %18, align 8
  %20 = icmp eq ptr %19, getelementptr inbounds nuw (i8, ptr @enzyme.xla.queues, i64 32)
  br i1 %20, label %21, label %22
21:
  store ptr getelementptr inbounds nuw (i8, ptr @enzyme.xla.queues, i64 64), ptr %18, align 8
  br label %22
22:
  %23 = call i32 @pthread_mutex_unlock(ptr nonnull @tickets_lock)
  ret ptr %.0
}
declare void @enzyme.fail(ptr) #5
define internal ptr @block_of(ptr %0) #6 {
  %2 = getelementptr inbounds i8, ptr %0, i64 -64
  ret ptr %2
}
declare ptr @llvm.stacksave.p0() #7
declare void @llvm.stackrestore.p0(ptr) #7
define internal void @leave_queue(ptr %0) #4 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %3 = load ptr, ptr %2, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %5 = load ptr, ptr %4, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %7 = load ptr, ptr %6, align 8
  %.not = icmp eq ptr %7, null
  %8 = getelementptr inbounds nuw i8, ptr %7, i64 56
  %9 = getelementptr inbounds nuw i8, ptr %3, i64 16
  %10 = select i1 %.not, ptr %9, ptr %8
  store ptr %5, ptr %10, align 8
  %11 = load ptr, ptr %6, align 8
  %12 = load ptr, ptr %4, align 8
  %.not11 = icmp eq ptr %12, null
  %13 = getelementptr inbounds nuw i8, ptr %12, i64 48
  %14 = getelementptr inbounds nuw i8, ptr %3, i64 24
  %15 = select i1 %.not11, ptr %14, ptr %13
  store ptr %11, ptr %15, align 8
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %17 = load i64, ptr %16, align 8
  %18 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %19 = load i64, ptr %18, align 8
  %20 = sub i64 %19, %17
  store i64 %20, ptr %18, align 8
  ret void
}
define internal i64 @frame_words(ptr %0) {
  br label %2
2:
  %.07 = phi i64 [ 1, %1 ], [ %16, %9 ]
  %.0 = phi i64 [ 0, %1 ], [ %17, %9 ]
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %6 = load i64, ptr %5, align 8
  %7 = add nsw i64 %4, %6
  %8 = icmp slt i64 %.0, %7
  br i1 %8, label %9, label %18
9:
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %11 = load ptr, ptr %10, align 8
  %12 = getelementptr inbounds nuw %struct.Value, ptr %11, i64 %.0
  %.unpack = load i64, ptr %12, align 8
  %13 = insertvalue [2 x i64] poison, i64 %.unpack, 0
  %.elt8 = getelementptr inbounds nuw i8, ptr %12, i64 8
  %.unpack9 = load i64, ptr %.elt8, align 8
  %14 = insertvalue [2 x i64] %13, i64 %.unpack9, 1
  %15 = call i64 @words_of([2 x i64] %14)
  %16 = add i64 %.07, %15
  %17 = add nuw nsw i64 %.0, 1
  br label %2
18:
  ret i64 %.07
}
define internal void @pass_array(ptr %0, [2 x i64] %1, ptr %2, i1 %3) {
  %.fca.1.extract = extractvalue [2 x i64] %1, 1
  store ptr null, ptr %0, align 8
  %5 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %6 = load ptr, ptr %5, align 8
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store ptr %6, ptr %7, align 8
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store i64 0, ptr %8, align 8
  br i1 %3, label %9, label %14
9:
  %10 = call i64 @bytes_of([2 x i64] %1, ptr %2)
  %11 = call ptr @enzyme.allocate(i64 %10)
  %12 = load ptr, ptr %5, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %11, ptr align 1 %12, i64 %10, i1 false)
  store ptr %11, ptr %7, align 8
  %13 = ptrtoint ptr %11 to i64
  call void @enzyme.seal(i64 %13)
  br label %14
14:
  br label %15
15:
  %.025.in = phi i64 [ %.fca.1.extract, %14 ], [ %.025, %17 ]
  %.0 = phi i64 [ 1, %14 ], [ %29, %17 ]
  %.025 = add nsw i64 %.025.in, -1
  %16 = icmp sgt i64 %.025.in, 0
  br i1 %16, label %17, label %30
17:
  %18 = getelementptr inbounds nuw i8, ptr %2, i64 40
  %19 = load ptr, ptr %18, align 8
  %20 = getelementptr inbounds i64, ptr %19, i64 %.025
  %21 = load i64, ptr %20, align 8
  %22 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %23 = getelementptr inbounds i64, ptr %22, i64 %.025
  store i64 %21, ptr %23, align 8
  %24 = getelementptr i64, ptr %22, i64 %.fca.1.extract
  %25 = getelementptr i64, ptr %24, i64 %.025
  store i64 %.0, ptr %25, align 8
  %26 = load ptr, ptr %18, align 8
  %27 = getelementptr inbounds i64, ptr %26, i64 %.025
  %28 = load i64, ptr %27, align 8
  %29 = mul nsw i64 %.0, %28
  br label %15
30:
  ret void
}
define internal i64 @words_of([2 x i64] %0) #4 {
  %.fca.1.extract = extractvalue [2 x i64] %0, 1
  %2 = icmp slt i64 %.fca.1.extract, 0
  br i1 %2, label %3, label %6
3:
  %.fca.0.extract = extractvalue [2 x i64] %0, 0
  %4 = add nsw i64 %.fca.0.extract, 7
  %5 = sdiv i64 %4, 8
  br label %9
6:
  %7 = shl nuw nsw i64 %.fca.1.extract, 1
  %8 = add nuw nsw i64 %7, 3
  br label %9
9:
  %10 = phi i64 [ %5, %3 ], [ %8, %6 ]
  ret i64 %10
}
declare void @enzyme.attach(ptr, ptr)
declare ptr @enzyme.current_heap()
define internal void @deliver(ptr %0, [2 x i64] %1, ptr %2, ptr %3) {
  %.fca.1.extract = extractvalue [2 x i64] %1, 1
  br label %5
5:
  %.0 = phi i64 [ 0, %4 ], [ %17, %16 ]
  %6 = icmp slt i64 %.0, %.fca.1.extract
  br i1 %6, label %7, label %18
7:
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %9 = getelementptr inbounds nuw i64, ptr %8, i64 %.0
  %10 = load i64, ptr %9, align 8
  %11 = getelementptr inbounds nuw i8, ptr %2, i64 40
  %12 = load ptr, ptr %11, align 8
  %13 = getelementptr inbounds nuw i64, ptr %12, i64 %.0
  %14 = load i64, ptr %13, align 8
  %.not = icmp eq i64 %10, %14
  br i1 %.not, label %16, label %15
15:
  call void @enzyme.fail(ptr %3) #11
  unreachable
16:
  %17 = add nuw nsw i64 %.0, 1
  br label %5
18:
  %19 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %20 = load ptr, ptr %19, align 8
  %21 = icmp slt i64 %.fca.1.extract, 0
  br i1 %21, label %25, label %22
22:
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %24 = load ptr, ptr %23, align 8
  br label %25
25:
  %26 = phi ptr [ %24, %22 ], [ %0, %18 ]
  %27 = call i64 @bytes_of([2 x i64] %1, ptr %2)
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %20, ptr align 1 %26, i64 %27, i1 false)
  ret void
}
define internal i64 @bytes_of([2 x i64] %0, ptr %1) #4 {
  %.fca.0.extract = extractvalue [2 x i64] %0, 0
  %.fca.1.extract = extractvalue [2 x i64] %0, 1
  br label %3
3:
  %.05 = phi i64 [ %.fca.0.extract, %2 ], [ %10, %5 ]
  %.0 = phi i64 [ 0, %2 ], [ %11, %5 ]
  %4 = icmp slt i64 %.0, %.fca.1.extract
  br i1 %4, label %5, label %12
5:
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 40
  %7 = load ptr, ptr %6, align 8
  %8 = getelementptr inbounds nuw i64, ptr %7, i64 %.0
  %9 = load i64, ptr %8, align 8
  %10 = mul i64 %.05, %9
  %11 = add nuw nsw i64 %.0, 1
  br label %3
12:
  ret i64 %.05
}
declare ptr @enzyme.allocate(i64)
declare void @enzyme.seal(i64)
declare ptr @calloc(i64, i64) #8
declare i64 @enzyme.detach(ptr)
define internal void @join_queue(ptr %0, ptr %1, ptr %2) {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load ptr, ptr %4, align 8
  %6 = call ptr @block_of(ptr %5)
  %7 = call i64 @bytes_with_dependants(ptr %6)
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 24
  store i64 %7, ptr %8, align 8
  br label %9
9:
  %10 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %11 = load ptr, ptr %10, align 8
  %.not = icmp eq ptr %11, null
  br i1 %.not, label %.critedge, label %12
12:
  %13 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %14 = load i64, ptr %13, align 8
  %15 = load i64, ptr %8, align 8
  %16 = add i64 %14, %15
  %17 = load i64, ptr %1, align 8
  %18 = icmp ugt i64 %16, %17
  br i1 %18, label %19, label %.critedge
19:
  %20 = load ptr, ptr %10, align 8
  call void @leave_queue(ptr %20)
  call void @destroy(ptr %20, ptr %2)
  br label %9
.critedge:
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 32
  store ptr %1, ptr %21, align 8
  %22 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %23 = load ptr, ptr %22, align 8
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 48
  store ptr %23, ptr %24, align 8
  %25 = getelementptr inbounds nuw i8, ptr %0, i64 56
  store ptr null, ptr %25, align 8
  %26 = load ptr, ptr %22, align 8
  %.not23 = icmp eq ptr %26, null
  %27 = getelementptr inbounds nuw i8, ptr %26, i64 56
  %28 = select i1 %.not23, ptr %10, ptr %27
  store ptr %0, ptr %28, align 8
  store ptr %0, ptr %22, align 8
  %29 = load i64, ptr %8, align 8
  %30 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %31 = load i64, ptr %30, align 8
  %32 = add i64 %31, %29
  store i64 %32, ptr %30, align 8
  ret void
}
declare void @free(ptr)
define internal i64 @bytes_with_dependants(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %3 = load i64, ptr %2, align 8
  %4 = add i64 %3, 64
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 48
  br label %6
6:
  %.06 = phi i64 [ %4, %1 ], [ %9, %7 ]
  %.0.in = phi ptr [ %5, %1 ], [ %.0, %7 ]
  %.0 = load ptr, ptr %.0.in, align 16
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %10, label %7
7:
  %8 = call i64 @bytes_with_dependants(ptr nonnull %.0)
  %9 = add i64 %.06, %8
  br label %6
10:
  ret i64 %.06
}
define internal void @destroy(ptr %0, ptr %1) {
  %3 = call ptr @tdelete(ptr %0, ptr nonnull @tickets, ptr nonnull @by_first_word)
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load ptr, ptr %4, align 8
  call void @enzyme.recycle(ptr %1, ptr %5)
  call void @free(ptr %0)
  %6 = load i64, ptr @enzyme.xla.ticket_count, align 8
  %7 = add nsw i64 %6, -1
  store i64 %7, ptr @enzyme.xla.ticket_count, align 8
  ret void
}
declare ptr @tdelete(ptr, ptr, ptr)
declare void @enzyme.recycle(ptr, ptr)
declare ptr @enzyme.new_heap()
declare void @enzyme.delete_heap(ptr)
declare range(i32 -1, 2) i32 @llvm.scmp.i32.i64(i64, i64) #9
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #4 = { nounwind }
attributes #5 = { noreturn }
attributes #6 = { inlinehint nounwind }
attributes #7 = { nocallback nofree nosync nounwind willreturn }
attributes #8 = { allocsize(0,1) }
attributes #9 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #10 = { nounwind }
attributes #11 = { noreturn }
attributes #12 = { allocsize(0,1) }
