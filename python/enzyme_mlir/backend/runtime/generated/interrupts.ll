; Generated from interrupts.c by tools/generate-runtime. Do not edit.
@enzyme.is_due = global i8 1, align 1
@main_thread = internal global i64 0, align 8
@main_state = internal global ptr null, align 8
@has_raised = internal global i8 0, align 1
@.str = private unnamed_addr constant [12 x i8] c"interrupted\00", align 1
define void @enzyme.set_main_thread(i64 %0) #0 {
  store i64 %0, ptr @main_thread, align 8
  store atomic i64 0, ptr @main_state monotonic, align 8
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1
  ret void
}
define ptr @enzyme.interruptible(ptr %0, ptr %1, ptr %2, ptr %3) {
  %5 = call i1 @is_main()
  br i1 %5, label %8, label %6
6:
  %7 = call ptr @enzyme.guarded_on(ptr %1, ptr %2, ptr %3)
  br label %12
8:
  %9 = load atomic i64, ptr @main_state monotonic, align 8
  %10 = ptrtoint ptr %0 to i64
  store atomic i64 %10, ptr @main_state monotonic, align 8
  %11 = call ptr @enzyme.guarded_on(ptr %1, ptr %2, ptr %3)
  store atomic i64 %9, ptr @main_state monotonic, align 8
  store i8 0, ptr @has_raised, align 1
  br label %12
12:
  %.0 = phi ptr [ %11, %8 ], [ %7, %6 ]
  ret ptr %.0
}
define internal i1 @is_main() #0 {
  %1 = call i64 @pthread_self() #4
  %2 = load i64, ptr @main_thread, align 8
  %3 = icmp eq i64 %1, %2
  ret i1 %3
}
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #2
declare void @llvm.lifetime.end.p0(ptr captures(none)) #2
define ptr @enzyme.handle_signals() {
  %1 = load atomic i64, ptr @main_state monotonic, align 8
  %2 = inttoptr i64 %1 to ptr
  %.not = icmp eq i64 %1, 0
  br i1 %.not, label %13, label %3
3:
  %4 = call i1 @is_main()
  br i1 %4, label %5, label %13
5:
  %6 = load i8, ptr @has_raised, align 1
  %7 = trunc nuw i8 %6 to i1
  br i1 %7, label %12, label %8
8:
  call void @PyEval_RestoreThread(ptr nonnull %2)
  %9 = call i32 @PyErr_CheckSignals()
  %10 = call ptr @PyEval_SaveThread()
  %11 = icmp eq i32 %9, 0
  %cond = icmp eq i1 %11, false
  br i1 %cond, label %12, label %13
12:
  store i8 1, ptr @has_raised, align 1
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1
  br label %13
13:
  %.0 = phi ptr [ @.str, %12 ], [ null, %8 ], [ null, %3 ], [ null, %0 ]
  ret ptr %.0
}
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare ptr @PyEval_SaveThread()
define void @enzyme.attend() {
  %1 = alloca i64, align 8
  %2 = call ptr @enzyme.handle_signals()
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %5
3:
  %4 = call ptr @enzyme.failure_of_peers()
  br label %5
5:
  %.0 = phi ptr [ %2, %0 ], [ %4, %3 ]
  %.not8 = icmp eq ptr %.0, null
  br i1 %.not8, label %7, label %6
6:
  call void @enzyme.fail(ptr nonnull %.0) #5
  unreachable
7:
  %8 = load atomic i64, ptr @main_state monotonic, align 8
  %.not9 = icmp eq i64 %8, 0
  br i1 %.not9, label %11, label %9
9:
  %10 = call i1 @is_main()
  br i1 %10, label %11, label %21
11:
  %12 = atomicrmw xchg ptr @enzyme.is_due, i8 0 monotonic, align 1
  %13 = trunc i8 %12 to i1
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #4
  br i1 %13, label %14, label %20
14:
  %15 = call i32 @pthread_create(ptr nonnull %1, ptr null, ptr nonnull @timer, ptr null)
  %16 = icmp eq i32 %15, 0
  br i1 %16, label %17, label %20
17:
  %18 = load i64, ptr %1, align 8
  %19 = call i32 @pthread_detach(i64 %18)
  br label %20
20:
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #4
  br label %21
21:
  ret void
}
declare ptr @enzyme.failure_of_peers()
declare void @enzyme.fail(ptr) #3
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
define internal ptr @timer(ptr %0) {
  %2 = call i32 @usleep(i32 100000)
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1
  ret ptr null
}
declare i32 @pthread_detach(i64)
declare i64 @pthread_self() #0
declare i32 @usleep(i32)
attributes #0 = { nounwind }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { noreturn }
attributes #4 = { nounwind }
attributes #5 = { noreturn }
