; Generated from threads.c by tools/generate-runtime. Do not edit.
%struct.anon = type { ptr, ptr, i64, i64, i64, ptr, ptr }
%struct.anon.0 = type { %struct.pthread_mutex_t, %struct.pthread_mutex_t, i32, i32, i64, [48 x i8] }
%struct.pthread_mutex_t = type { [8 x i64] }
%struct.cpu_set_t = type { [128 x i64] }
%struct.timespec = type { i64, i64 }
@thread_setting = internal global i64 0, align 8
@.str = private unnamed_addr constant [20 x i8] c"ENZYME_MLIR_THREADS\00", align 1
@loop = internal global %struct.anon zeroinitializer, align 8
@pool = internal global %struct.anon.0 zeroinitializer, align 64
define void @enzyme.set_threads(i64 %0) #0 {
  store atomic i64 %0, ptr @thread_setting monotonic, align 8
  ret void
}
define i64 @enzyme.threads() {
  %1 = alloca %struct.cpu_set_t, align 8
  %2 = load atomic i64, ptr @thread_setting monotonic, align 8
  %3 = icmp sgt i64 %2, 0
  br i1 %3, label %15, label %4
4:
  %5 = call ptr @getenv(ptr nonnull @.str)
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %9, label %6
6:
  %7 = call i64 @atol(ptr nonnull %5)
  %8 = icmp sgt i64 %7, 0
  br i1 %8, label %15, label %9
9:
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #4
  %10 = call i32 @sched_getaffinity(i32 0, i64 1024, ptr nonnull %1)
  %.not6 = icmp eq i32 %10, 0
  br i1 %.not6, label %11, label %14
11:
  %12 = call i32 @__sched_cpucount(i64 1024, ptr nonnull %1)
  %13 = sext i32 %12 to i64
  br label %14
14:
  %.2 = phi i64 [ %13, %11 ], [ 1, %9 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #4
  br label %15
15:
  %.0 = phi i64 [ %2, %0 ], [ %.2, %14 ], [ %7, %6 ]
  ret i64 %.0
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #2
declare ptr @getenv(ptr)
declare i64 @atol(ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @__sched_cpucount(i64, ptr)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #2
define void @enzyme.run_shares(ptr %0, ptr %1, i64 %2) {
  %4 = icmp eq i64 %2, 1
  br i1 %4, label %7, label %5
5:
  %6 = call i1 @acquire_pool()
  br i1 %6, label %12, label %7
7:
  br label %8
8:
  %.0 = phi i64 [ 0, %7 ], [ %11, %10 ]
  %9 = icmp slt i64 %.0, %2
  br i1 %9, label %10, label %18
10:
  call void %0(ptr %1, i64 %.0)
  %11 = add nuw nsw i64 %.0, 1
  br label %8
12:
  store ptr %0, ptr @loop, align 8
  store ptr %1, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 8), align 8
  store i64 %2, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 16), align 8
  store atomic i64 0, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 40) monotonic, align 8
  store atomic i64 %2, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 32) monotonic, align 8
  store atomic i64 %2, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 24) release, align 8
  %13 = add nsw i64 %2, -1
  call void @wake_workers(i64 %13)
  %14 = call ptr @enzyme.current_heap()
  call void @run_unclaimed_shares(ptr %14, i1 false)
  call void @await_workers()
  call void @enzyme.inherit(ptr nonnull getelementptr inbounds nuw (i8, ptr @loop, i64 48))
  %15 = load atomic i64, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 40) monotonic, align 8
  store atomic i32 0, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 128) release, align 64
  %.not = icmp eq i64 %15, 0
  br i1 %.not, label %18, label %16
16:
  %17 = inttoptr i64 %15 to ptr
  call void @enzyme.fail(ptr nonnull %17) #5
  unreachable
18:
  ret void
}
define internal i1 @acquire_pool() {
  %1 = call i32 @getpid()
  %2 = atomicrmw xchg ptr getelementptr inbounds nuw (i8, ptr @pool, i64 128), i32 %1 acquire, align 64
  %3 = icmp ne i32 %2, %1
  %.not7 = xor i1 %3, true
  %4 = load i32, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 132), align 4
  %.not = icmp eq i32 %4, %1
  %or.cond = select i1 %.not7, i1 true, i1 %.not
  br i1 %or.cond, label %8, label %5
5:
  store i32 %1, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 132), align 4
  store i64 0, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 136), align 8
  %6 = call i32 @sem_init(ptr nonnull @pool, i32 0, i32 0)
  %7 = call i32 @sem_init(ptr nonnull getelementptr inbounds nuw (i8, ptr @pool, i64 64), i32 0, i32 0)
  store atomic i64 0, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 48) monotonic, align 8
  br label %8
8:
  ret i1 %3
}
define internal void @wake_workers(i64 %0) {
  %2 = alloca i64, align 8
  br label %3
3:
  %.06 = phi i64 [ 0, %1 ], [ %18, %16 ]
  %4 = icmp slt i64 %.06, %0
  br i1 %4, label %5, label %19
5:
  %6 = load i64, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 136), align 8
  %7 = icmp eq i64 %.06, %6
  br i1 %7, label %8, label %16
8:
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #4
  %9 = call i32 @pthread_create(ptr nonnull %2, ptr null, ptr nonnull @work, ptr null)
  %.not = icmp eq i32 %9, 0
  br i1 %.not, label %10, label %15
10:
  %11 = load i64, ptr %2, align 8
  %12 = call i32 @pthread_detach(i64 %11)
  %13 = load i64, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 136), align 8
  %14 = add nsw i64 %13, 1
  store i64 %14, ptr getelementptr inbounds nuw (i8, ptr @pool, i64 136), align 8
  br label %15
15:
  %.1 = phi i32 [ 0, %10 ], [ 1, %8 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #4
  %trunc = trunc nuw i32 %.1 to i1
  %cond = icmp eq i1 %trunc, false
  br i1 %cond, label %16, label %19
16:
  %17 = call i32 @sem_post(ptr nonnull @pool)
  %18 = add nuw nsw i64 %.06, 1
  br label %3
19:
  ret void
}
define internal void @run_unclaimed_shares(ptr %0, i1 %1) {
  %3 = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #4
  br label %4
4:
  %5 = call i1 @claim_share(ptr nonnull %3)
  br i1 %5, label %6, label %15
6:
  %7 = call ptr @enzyme.guarded_on(ptr %0, ptr nonnull @run_share, ptr nonnull %3)
  call void @note_failure(ptr %7)
  br i1 %1, label %8, label %9
8:
  call void @enzyme.bequeath(ptr %0, ptr nonnull getelementptr inbounds nuw (i8, ptr @loop, i64 48))
  br label %9
9:
  %10 = atomicrmw sub ptr getelementptr inbounds nuw (i8, ptr @loop, i64 32), i64 1 acq_rel, align 8
  %11 = icmp eq i64 %10, 1
  br i1 %11, label %12, label %14
12:
  %13 = call i32 @sem_post(ptr nonnull getelementptr inbounds nuw (i8, ptr @pool, i64 64))
  br label %14
14:
  %.1 = phi i32 [ 1, %12 ], [ 0, %9 ]
  %trunc = trunc nuw i32 %.1 to i1
  %cond = icmp eq i1 %trunc, false
  br i1 %cond, label %4, label %15
15:
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #4
  ret void
}
declare ptr @enzyme.current_heap()
define internal void @await_workers() {
  %1 = alloca %struct.timespec, align 8
  %2 = call i1 @comes_soon(ptr nonnull getelementptr inbounds nuw (i8, ptr @pool, i64 64))
  br i1 %2, label %12, label %3
3:
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #4
  %4 = call i32 @clock_gettime(i32 0, ptr nonnull %1)
  %5 = load i64, ptr %1, align 8
  %6 = add nsw i64 %5, 1
  store i64 %6, ptr %1, align 8
  %7 = call i32 @sem_timedwait(ptr nonnull getelementptr inbounds nuw (i8, ptr @pool, i64 64), ptr nonnull %1)
  %8 = icmp eq i32 %7, 0
  br i1 %8, label %11, label %9
9:
  %10 = call ptr @enzyme.handle_signals()
  call void @note_failure(ptr %10)
  br label %11
11:
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #4
  switch i1 %8, label %13 [
    i1 false, label %3
    i1 true, label %12
  ]
12:
  ret void
13:
  unreachable
}
declare void @enzyme.inherit(ptr)
declare void @enzyme.fail(ptr) #3
declare i32 @getpid()
declare i32 @sem_init(ptr, i32, i32)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
define internal ptr @work(ptr %0) {
  %2 = call ptr @enzyme.new_workers_heap(ptr nonnull getelementptr inbounds nuw (i8, ptr @loop, i64 40))
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %4
3:
  ret ptr null
4:
  call void @await_loop()
  call void @run_unclaimed_shares(ptr nonnull %2, i1 true)
  br label %4
}
declare i32 @pthread_detach(i64)
declare i32 @sem_post(ptr)
declare ptr @enzyme.new_workers_heap(ptr)
define internal void @await_loop() {
  %1 = call i1 @comes_soon(ptr nonnull @pool)
  br i1 %1, label %4, label %2
2:
  %3 = call i32 @sem_wait(ptr nonnull @pool)
  %.not = icmp eq i32 %3, 0
  br i1 %.not, label %4, label %2
4:
  ret void
}
define internal i1 @comes_soon(ptr %0) {
  br label %2
2:
  %.04 = phi i32 [ 0, %1 ], [ %9, %7 ]
  %3 = icmp samesign ult i32 %.04, 500
  br i1 %3, label %4, label %10
4:
  %5 = call i32 @sem_trywait(ptr %0)
  %6 = icmp eq i32 %5, 0
  br i1 %6, label %10, label %7
7:
  %8 = call i32 @sched_yield()
  %9 = add nuw nsw i32 %.04, 1
  br label %2
10:
  %.0 = phi i32 [ 2, %2 ], [ 1, %4 ]
  %switch.selectcmp = icmp eq i32 %.0, 2
  %switch.select = select i1 %switch.selectcmp, i1 false, i1 true
  ret i1 %switch.select
}
declare i32 @sem_wait(ptr)
declare i32 @sem_trywait(ptr)
declare i32 @sched_yield()
define internal i1 @claim_share(ptr %0) #0 {
  %2 = load atomic i64, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 24) monotonic, align 8
  br label %3
3:
  %.08 = phi i64 [ %2, %1 ], [ %spec.select, %5 ]
  %4 = icmp sgt i64 %.08, 0
  br i1 %4, label %5, label %13
5:
  %6 = add nsw i64 %.08, -1
  %7 = cmpxchg ptr getelementptr inbounds nuw (i8, ptr @loop, i64 24), i64 %.08, i64 %6 acquire monotonic, align 8
  %8 = extractvalue { i64, i1 } %7, 1
  %9 = extractvalue { i64, i1 } %7, 0
  %spec.select = select i1 %8, i64 %.08, i64 %9
  br i1 %8, label %10, label %3
10:
  %11 = load i64, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 16), align 8
  %12 = sub nsw i64 %11, %spec.select
  store i64 %12, ptr %0, align 8
  br label %13
13:
  ret i1 %4
}
define internal void @note_failure(ptr %0) #0 {
  %2 = ptrtoint ptr %0 to i64
  %3 = cmpxchg ptr getelementptr inbounds nuw (i8, ptr @loop, i64 40), i64 0, i64 %2 monotonic monotonic, align 8
  %4 = extractvalue { i64, i1 } %3, 1
  ret void
}
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
define internal void @run_share(ptr %0) {
  %2 = load ptr, ptr @loop, align 8
  %3 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @loop, i64 8), align 8
  %4 = load i64, ptr %0, align 8
  call void %2(ptr %3, i64 %4)
  ret void
}
declare void @enzyme.bequeath(ptr, ptr)
declare i32 @clock_gettime(i32, ptr)
declare i32 @sem_timedwait(ptr, ptr)
declare ptr @enzyme.handle_signals()
attributes #0 = { nounwind }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { noreturn }
attributes #4 = { nounwind }
attributes #5 = { noreturn }
