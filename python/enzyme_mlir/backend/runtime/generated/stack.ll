; Generated from stack.c by tools/generate-runtime. Do not edit.
%struct.pthread_attr_t = type { [16 x i64] }
@key_once = internal global i32 0, align 4
@bottom_key = internal global i32 0, align 4
define i1 @enzyme.stack_has_room() {
  %1 = call i32 @pthread_once(ptr nonnull @key_once, ptr nonnull @create_key)
  %2 = load i32, ptr @bottom_key, align 4
  %3 = call ptr @pthread_getspecific(i32 %2) #5
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %4, label %6
4:
  %5 = call ptr @find_bottom()
  br label %6
6:
  %.0 = phi ptr [ %3, %0 ], [ %5, %4 ]
  %7 = call ptr @llvm.stackaddress.p0()
  %8 = ptrtoint ptr %7 to i64
  %9 = ptrtoint ptr %.0 to i64
  %10 = sub i64 %8, %9
  %11 = icmp ugt i64 %10, 262144
  ret i1 %11
}
declare i32 @pthread_once(ptr, ptr)
define internal void @create_key() {
  %1 = call i32 @pthread_key_create(ptr nonnull @bottom_key, ptr null)
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
declare ptr @pthread_getspecific(i32) #2
define internal ptr @find_bottom() #3 {
  %1 = alloca ptr, align 8
  %2 = alloca i64, align 8
  %3 = alloca %struct.pthread_attr_t, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #5
  store ptr inttoptr (i64 1 to ptr), ptr %1, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #5
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #5
  %4 = call i64 @pthread_self() #5
  %5 = call i32 @pthread_getattr_np(i64 %4, ptr nonnull %3)
  %6 = icmp eq i32 %5, 0
  br i1 %6, label %7, label %10
7:
  %8 = call i32 @pthread_attr_getstack(ptr nonnull %3, ptr nonnull %1, ptr nonnull %2)
  %9 = call i32 @pthread_attr_destroy(ptr nonnull %3)
  br label %10
10:
  %11 = load i32, ptr @bottom_key, align 4
  %12 = load ptr, ptr %1, align 8
  %13 = call i32 @pthread_setspecific(i32 %11, ptr %12)
  %14 = load ptr, ptr %1, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #5
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #5
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #5
  ret ptr %14
}
declare ptr @llvm.stackaddress.p0() #4
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
declare i32 @pthread_key_create(ptr, ptr)
declare i32 @pthread_getattr_np(i64, ptr)
declare i64 @pthread_self() #2
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_setspecific(i32, ptr)
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nounwind }
attributes #3 = { noinline }
attributes #4 = { nocallback nofree nosync nounwind willreturn }
attributes #5 = { nounwind }
