; Generated from failure.c by tools/generate-runtime. Do not edit.
%struct.Frame = type { ptr, ptr, [64 x i64] }
@key_once = internal global i32 0, align 4
@frame_key = internal global i32 0, align 4
@.str = private unnamed_addr constant [4 x i8] c"%s\0A\00", align 1
@has_key = internal global i8 0, align 1
define ptr @enzyme.current_heap() {
  %1 = call ptr @current_frame()
  %.not = icmp eq ptr %1, null
  br i1 %.not, label %4, label %2
2:
  %3 = load ptr, ptr %1, align 8
  br label %4
4:
  %5 = phi ptr [ %3, %2 ], [ null, %0 ]
  ret ptr %5
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
define internal ptr @current_frame() #2 {
  %1 = load atomic i8, ptr @has_key acquire, align 1
  %2 = trunc nuw i8 %1 to i1
  br i1 %2, label %3, label %6
3:
  %4 = load i32, ptr @frame_key, align 4
  %5 = call ptr @pthread_getspecific(i32 %4) #8
  br label %6
6:
  %7 = phi ptr [ %5, %3 ], [ null, %0 ]
  ret ptr %7
}
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define ptr @enzyme.guarded_on(ptr %0, ptr %1, ptr %2) #3 {
  %4 = alloca %struct.Frame, align 16
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  store ptr %0, ptr %4, align 16
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 8
  store volatile ptr null, ptr %5, align 8
  %6 = call i32 @pthread_once(ptr nonnull @key_once, ptr nonnull @create_key)
  %7 = load i32, ptr @frame_key, align 4
  %8 = call ptr @pthread_getspecific(i32 %7) #8
  %9 = load i32, ptr @frame_key, align 4
  %10 = call i32 @pthread_setspecific(i32 %9, ptr nonnull %4)
  %11 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %12 = call i32 @_setjmp(ptr nonnull %11) #9
  %13 = icmp eq i32 %12, 0
  br i1 %13, label %14, label %15
14:
  call void %1(ptr %2)
  br label %15
15:
  %16 = load i32, ptr @frame_key, align 4
  %17 = call i32 @pthread_setspecific(i32 %16, ptr %8)
  %18 = load volatile ptr, ptr %5, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
  ret ptr %18
}
declare i32 @pthread_once(ptr, ptr)
define internal void @create_key() {
  %1 = call i32 @pthread_key_create(ptr nonnull @frame_key, ptr null)
  store atomic i8 1, ptr @has_key release, align 1
  ret void
}
declare ptr @pthread_getspecific(i32) #2
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @_setjmp(ptr) #4
define void @enzyme.fail(ptr %0) #5 {
  %2 = call ptr @current_frame()
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %6, label %3
3:
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 8
  store volatile ptr %0, ptr %4, align 8
  %5 = getelementptr inbounds nuw i8, ptr %2, i64 16
  call void @_longjmp(ptr nonnull %5, i32 1) #10
  unreachable
6:
  %7 = call i32 @fflush(ptr null)
  %8 = call i32 (i32, ptr, ...) @dprintf(i32 2, ptr nonnull @.str, ptr %0)
  call void @abort() #11
  unreachable
}
declare void @_longjmp(ptr, i32) #6
declare i32 @fflush(ptr)
declare i32 @dprintf(i32, ptr, ...)
declare void @abort() #7
declare i32 @pthread_key_create(ptr, ptr)
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nounwind }
attributes #3 = { noinline }
attributes #4 = { returns_twice }
attributes #5 = { cold noinline noreturn optsize }
attributes #6 = { noreturn }
attributes #7 = { noreturn nounwind }
attributes #8 = { nounwind }
attributes #9 = { returns_twice }
attributes #10 = { noreturn }
attributes #11 = { noreturn nounwind }
