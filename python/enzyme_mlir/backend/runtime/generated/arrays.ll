; Generated from arrays.c by tools/generate-runtime. Do not edit.
%struct.Table = type { ptr, ptr }
%struct.pthread_mutex_t = type { [8 x i64] }
%struct.Range = type { i64, i64 }
%struct.Answer = type { i64, i64, %struct.Range }
@call_key = internal global i32 0, align 4
@enzyme.out_of_memory = external constant [0 x i8], align 1
@lasting = internal global %struct.Table zeroinitializer, align 8
@key_once = internal global i32 0, align 4
@lasting_lock = internal global %struct.pthread_mutex_t zeroinitializer, align 64
define void @enzyme.arrays_end() {
  %1 = call ptr @current_call()
  %.not = icmp eq ptr %1, null
  br i1 %.not, label %8, label %2
2:
  %3 = load ptr, ptr %1, align 8
  call void @tdestroy(ptr %3, ptr nonnull @free)
  %4 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %5 = load ptr, ptr %4, align 8
  call void @tdestroy(ptr %5, ptr nonnull @free)
  call void @free(ptr nonnull %1)
  %6 = load i32, ptr @call_key, align 4
  %7 = call i32 @pthread_setspecific(i32 %6, ptr null)
  br label %8
8:
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
define internal ptr @current_call() {
  %1 = call i32 @pthread_once(ptr nonnull @key_once, ptr nonnull @create_key)
  %2 = load i32, ptr @call_key, align 4
  %3 = call ptr @pthread_getspecific(i32 %2) #9
  ret ptr %3
}
declare void @tdestroy(ptr, ptr)
declare void @free(ptr)
declare i32 @pthread_setspecific(i32, ptr)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define void @enzyme.arrays_begin(i1 %0) {
  call void @enzyme.arrays_end()
  %2 = call dereferenceable_or_null(2080) ptr @calloc(i64 1, i64 2080) #10
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %4
3:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
4:
  %5 = zext i1 %0 to i8
  %6 = getelementptr inbounds nuw i8, ptr %2, i64 16
  store i8 %5, ptr %6, align 8
  %7 = getelementptr inbounds nuw i8, ptr %2, i64 24
  store i64 1, ptr %7, align 8
  %8 = load i32, ptr @call_key, align 4
  %9 = call i32 @pthread_setspecific(i32 %8, ptr nonnull %2)
  ret void
}
declare ptr @calloc(i64, i64) #2
declare void @enzyme.fail(ptr) #3
define void @enzyme.arrays_note(ptr %0, i64 %1, i1 %2) #4 {
  %4 = call ptr @current_call()
  %.not = icmp eq ptr %4, null
  %.not20 = icmp eq ptr %0, null
  %or.cond = select i1 %.not, i1 true, i1 %.not20
  br i1 %or.cond, label %17, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 24
  %7 = load i64, ptr %6, align 8
  %8 = add i64 %7, 1
  store i64 %8, ptr %6, align 8
  %9 = ptrtoint ptr %0 to i64
  %10 = add i64 %1, %9
  br i1 %2, label %11, label %12
11:
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %9, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %10, 1
  call void @evict(ptr nonnull %4, [2 x i64] %.fca.1.insert)
  call void @lock()
  br label %12
12:
  %lasting. = select i1 %2, ptr @lasting, ptr %4
  %.fca.0.insert3 = insertvalue [2 x i64] poison, i64 %9, 0
  %.fca.1.insert6 = insertvalue [2 x i64] %.fca.0.insert3, i64 %10, 1
  %13 = call i1 @add_array(ptr nonnull %lasting., [2 x i64] %.fca.1.insert6)
  br i1 %2, label %14, label %15
14:
  call void @unlock()
  br label %15
15:
  br i1 %13, label %17, label %16
16:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
17:
  ret void
}
define internal void @evict(ptr %0, [2 x i64] %1) {
  %.fca.0.extract = extractvalue [2 x i64] %1, 0
  %.fca.1.extract = extractvalue [2 x i64] %1, 1
  br label %3
3:
  %.0 = phi ptr [ undef, %2 ], [ %6, %8 ]
  %4 = icmp ult i64 %.fca.0.extract, %.fca.1.extract
  br i1 %4, label %5, label %.critedge
5:
  %6 = call ptr @entry_in(ptr %0, [2 x i64] %1)
  %7 = icmp ne ptr %6, null
  br i1 %7, label %8, label %.critedge
8:
  %9 = call ptr @tdelete(ptr %6, ptr %0, ptr nonnull @order)
  call void @free(ptr %6)
  br label %3
.critedge:
  ret void
}
define internal void @lock() {
  %1 = call i32 @pthread_mutex_lock(ptr nonnull @lasting_lock)
  ret void
}
define internal i1 @add_array(ptr %0, [2 x i64] %1) {
  %.fca.0.extract9 = extractvalue [2 x i64] %1, 0
  %.fca.1.extract10 = extractvalue [2 x i64] %1, 1
  %3 = icmp eq i64 %.fca.0.extract9, %.fca.1.extract10
  br i1 %3, label %4, label %8
4:
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %6 = call [2 x i64] @byte_at(i64 %.fca.0.extract9)
  %7 = call i1 @insert(ptr nonnull %5, [2 x i64] %6, [2 x i64] %1)
  br label %12
8:
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %10 = add i64 %.fca.0.extract9, 1
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %10, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %.fca.1.extract10, 1
  call void @evict(ptr nonnull %9, [2 x i64] %.fca.1.insert)
  %11 = call i1 @insert(ptr %0, [2 x i64] %1, [2 x i64] %1)
  br label %12
12:
  %.0 = phi i1 [ %7, %4 ], [ %11, %8 ]
  ret i1 %.0
}
define internal void @unlock() {
  %1 = call i32 @pthread_mutex_unlock(ptr nonnull @lasting_lock)
  ret void
}
define void @enzyme.arrays_note_argument(ptr %0, i64 %1) #4 {
  %3 = call ptr @current_call()
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %23, label %4
4:
  %5 = ptrtoint ptr %0 to i64
  %6 = add i64 %1, %5
  br label %7
7:
  %.032 = phi ptr [ undef, %4 ], [ %9, %11 ]
  %.sroa.017.0 = phi i64 [ %5, %4 ], [ %.fca.0.extract4, %11 ]
  %.sroa.9.0 = phi i64 [ %6, %4 ], [ %.fca.1.extract5, %11 ]
  %.not33 = icmp eq i64 %1, 0
  br i1 %.not33, label %.critedge, label %8
8:
  %.fca.0.insert9 = insertvalue [2 x i64] poison, i64 %.sroa.017.0, 0
  %.fca.1.insert10 = insertvalue [2 x i64] %.fca.0.insert9, i64 %.sroa.9.0, 1
  %9 = call ptr @entry_in(ptr nonnull %3, [2 x i64] %.fca.1.insert10)
  %10 = icmp ne ptr %9, null
  br i1 %10, label %11, label %.critedge
11:
  %.fca.0.insert13 = insertvalue [2 x i64] poison, i64 %.sroa.017.0, 0
  %.fca.1.insert16 = insertvalue [2 x i64] %.fca.0.insert13, i64 %.sroa.9.0, 1
  %.unpack = load i64, ptr %9, align 8
  %12 = insertvalue [2 x i64] poison, i64 %.unpack, 0
  %.elt35 = getelementptr inbounds nuw i8, ptr %9, i64 8
  %.unpack36 = load i64, ptr %.elt35, align 8
  %13 = insertvalue [2 x i64] %12, i64 %.unpack36, 1
  %14 = call [2 x i64] @hull([2 x i64] %.fca.1.insert16, [2 x i64] %13)
  %.fca.1.extract5 = extractvalue [2 x i64] %14, 1
  %.fca.0.extract4 = extractvalue [2 x i64] %14, 0
  %.unpack37 = load i64, ptr %9, align 8
  %15 = insertvalue [2 x i64] poison, i64 %.unpack37, 0
  %.elt38 = getelementptr inbounds nuw i8, ptr %9, i64 8
  %.unpack39 = load i64, ptr %.elt38, align 8
  %16 = insertvalue [2 x i64] %15, i64 %.unpack39, 1
  call void @evict(ptr nonnull %3, [2 x i64] %16)
  br label %7
.critedge:
  %17 = inttoptr i64 %.sroa.017.0 to ptr
  %18 = sub i64 %.sroa.9.0, %.sroa.017.0
  call void @enzyme.arrays_note(ptr %17, i64 %18, i1 false)
  %19 = call [2 x i64] @byte_at(i64 %.sroa.017.0)
  %20 = call ptr @entry_in(ptr nonnull %3, [2 x i64] %19)
  %.not34 = icmp eq ptr %20, null
  br i1 %.not34, label %23, label %21
21:
  %22 = getelementptr inbounds nuw i8, ptr %20, i64 32
  store i8 1, ptr %22, align 8
  br label %23
23:
  ret void
}
define internal ptr @entry_in(ptr %0, [2 x i64] %1) {
  %3 = alloca %struct.Range, align 8
  %.fca.0.extract = extractvalue [2 x i64] %1, 0
  store i64 %.fca.0.extract, ptr %3, align 8
  %.fca.1.extract = extractvalue [2 x i64] %1, 1
  %.fca.1.gep = getelementptr inbounds nuw i8, ptr %3, i64 8
  store i64 %.fca.1.extract, ptr %.fca.1.gep, align 8
  %4 = call ptr @tfind(ptr nonnull %3, ptr %0, ptr nonnull @order)
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %7, label %5
5:
  %6 = load ptr, ptr %4, align 8
  br label %7
7:
  %8 = phi ptr [ %6, %5 ], [ null, %2 ]
  ret ptr %8
}
define internal [2 x i64] @hull([2 x i64] %0, [2 x i64] %1) #5 {
  %.fca.0.extract1 = extractvalue [2 x i64] %0, 0
  %.fca.1.extract2 = extractvalue [2 x i64] %0, 1
  %.fca.0.extract = extractvalue [2 x i64] %1, 0
  %.fca.1.extract = extractvalue [2 x i64] %1, 1
  %3 = call i64 @llvm.umin.i64(i64 %.fca.0.extract1, i64 %.fca.0.extract)
  %4 = call i64 @llvm.umax.i64(i64 %.fca.1.extract2, i64 %.fca.1.extract)
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %3, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %4, 1
  ret [2 x i64] %.fca.1.insert
}
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #6
define internal [2 x i64] @byte_at(i64 %0) #5 {
  %2 = add i64 %0, 1
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %0, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %2, 1
  ret [2 x i64] %.fca.1.insert
}
define void @enzyme.arrays_note_stray(ptr %0, i64 %1, i64 %2) #4 {
  %4 = call ptr @current_call()
  %.not = icmp eq ptr %4, null
  %.not32 = icmp eq ptr %0, null
  %or.cond = select i1 %.not, i1 true, i1 %.not32
  br i1 %or.cond, label %25, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 24
  %7 = load i64, ptr %6, align 8
  %8 = add i64 %7, 1
  store i64 %8, ptr %6, align 8
  %9 = ptrtoint ptr %0 to i64
  %10 = sub i64 %9, %1
  %.not33 = icmp eq i64 %2, 0
  br i1 %.not33, label %14, label %11
11:
  %12 = call [2 x i64] @byte_at(i64 %10)
  %13 = call ptr @entry_in(ptr nonnull %4, [2 x i64] %12)
  %.not34 = icmp eq ptr %13, null
  br label %14
14:
  %15 = phi i1 [ false, %5 ], [ %.not34, %11 ]
  br i1 %15, label %16, label %17
16:
  call void @lock()
  br label %17
17:
  %lasting. = select i1 %15, ptr @lasting, ptr %4
  %18 = getelementptr inbounds nuw i8, ptr %lasting., i64 8
  %19 = call [2 x i64] @byte_at(i64 %9)
  %20 = add i64 %10, %2
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %10, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %20, 1
  %21 = call i1 @insert(ptr nonnull %18, [2 x i64] %19, [2 x i64] %.fca.1.insert)
  br i1 %15, label %22, label %23
22:
  call void @unlock()
  br label %23
23:
  br i1 %21, label %25, label %24
24:
  call void @enzyme.fail(ptr nonnull @enzyme.out_of_memory) #11
  unreachable
25:
  ret void
}
define internal i1 @insert(ptr %0, [2 x i64] %1, [2 x i64] %2) {
  %.sroa.4 = alloca [7 x i8], align 4
  %.fca.0.extract14 = extractvalue [2 x i64] %1, 0
  %.fca.1.extract15 = extractvalue [2 x i64] %1, 1
  %.fca.0.extract = extractvalue [2 x i64] %2, 0
  %.fca.1.extract = extractvalue [2 x i64] %2, 1
  %4 = call ptr @entry_in(ptr %0, [2 x i64] %1)
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %14, label %5
5:
  %6 = load i64, ptr %4, align 8
  %7 = icmp eq i64 %6, %.fca.0.extract14
  br i1 %7, label %8, label %14
8:
  %9 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %10 = load i64, ptr %9, align 8
  %11 = icmp eq i64 %10, %.fca.1.extract15
  br i1 %11, label %12, label %14
12:
  %13 = getelementptr inbounds nuw i8, ptr %4, i64 16
  store i64 %.fca.0.extract, ptr %13, align 8
  %.sroa.312.0..sroa_idx = getelementptr inbounds nuw i8, ptr %4, i64 24
  store i64 %.fca.1.extract, ptr %.sroa.312.0..sroa_idx, align 8
  br label %19
14:
  call void @evict(ptr %0, [2 x i64] %1)
  %15 = call dereferenceable_or_null(40) ptr @calloc(i64 1, i64 40) #10
  %.not27 = icmp eq ptr %15, null
  br i1 %.not27, label %19, label %16
16:
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.4, i8 0, i64 7, i1 false)
  store i64 %.fca.0.extract14, ptr %15, align 8
  %.sroa.0.sroa.0.sroa.2.0..0.4.sroa_idx = getelementptr inbounds nuw i8, ptr %15, i64 8
  store i64 %.fca.1.extract15, ptr %.sroa.0.sroa.0.sroa.2.0..0.4.sroa_idx, align 8
  %.sroa.0.sroa.2.0..0.4.sroa_idx = getelementptr inbounds nuw i8, ptr %15, i64 16
  store i64 %.fca.0.extract, ptr %.sroa.0.sroa.2.0..0.4.sroa_idx, align 8
  %.sroa.0.sroa.3.0..0.4.sroa_idx = getelementptr inbounds nuw i8, ptr %15, i64 24
  store i64 %.fca.1.extract, ptr %.sroa.0.sroa.3.0..0.4.sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %15, i64 32
  store i8 0, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %15, i64 33
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.4.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.4, i64 7, i1 false)
  %17 = call ptr @tsearch(ptr nonnull %15, ptr %0, ptr nonnull @order)
  %.not28 = icmp eq ptr %17, null
  br i1 %.not28, label %18, label %19
18:
  call void @free(ptr nonnull %15)
  br label %19
19:
  %.0 = phi i1 [ true, %12 ], [ false, %14 ], [ false, %18 ], [ true, %16 ]
  ret i1 %.0
}
define void @enzyme.arrays_forget(ptr %0) #4 {
  %2 = call ptr @current_call()
  %.not = icmp eq ptr %2, null
  %.not6 = icmp eq ptr %0, null
  %or.cond = select i1 %.not, i1 true, i1 %.not6
  br i1 %or.cond, label %11, label %3
3:
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %5 = load i64, ptr %4, align 8
  %6 = add i64 %5, 1
  store i64 %6, ptr %4, align 8
  %7 = ptrtoint ptr %0 to i64
  %8 = call i1 @lift_bounds(ptr nonnull %2, i64 %7)
  br i1 %8, label %11, label %9
9:
  call void @lock()
  %10 = call i1 @lift_bounds(ptr nonnull @lasting, i64 %7)
  call void @unlock()
  br label %11
11:
  ret void
}
define internal i1 @lift_bounds(ptr %0, i64 %1) {
  %3 = call [2 x i64] @byte_at(i64 %1)
  %4 = call ptr @entry_in(ptr %0, [2 x i64] %3)
  %.not = icmp ne ptr %4, null
  br i1 %.not, label %5, label %12
5:
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %7 = call [2 x i64] @endless_around(i64 %1)
  %.fca.0.extract = extractvalue [2 x i64] %7, 0
  %.fca.1.extract = extractvalue [2 x i64] %7, 1
  store i64 %.fca.0.extract, ptr %6, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %4, i64 24
  store i64 %.fca.1.extract, ptr %.sroa.4.0..sroa_idx, align 8
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %9 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %10 = load i64, ptr %9, align 8
  %11 = add i64 %10, 1
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %10, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %11, 1
  call void @evict(ptr nonnull %8, [2 x i64] %.fca.1.insert)
  br label %12
12:
  ret i1 %.not
}
define ptr @enzyme.arrays_pair(ptr %0, ptr %1) #4 {
  %3 = alloca %struct.Range, align 8
  %4 = call ptr @current_call()
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %42, label %5
5:
  %6 = ptrtoint ptr %0 to i64
  %7 = call ptr @answer_for(ptr nonnull %4, i64 %6)
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #9
  %8 = icmp eq ptr %1, %0
  br i1 %8, label %9, label %13
9:
  %10 = getelementptr inbounds nuw i8, ptr %7, i64 16
  %11 = load i64, ptr %7, align 8
  %12 = call [2 x i64] @array_around(ptr nonnull %4, i64 %11)
  %.fca.0.extract10 = extractvalue [2 x i64] %12, 0
  %.fca.1.extract11 = extractvalue [2 x i64] %12, 1
  store i64 %.fca.0.extract10, ptr %10, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 24
  store i64 %.fca.1.extract11, ptr %.sroa.4.0..sroa_idx, align 8
  br label %41
13:
  %14 = ptrtoint ptr %1 to i64
  %15 = call i1 @look_up(ptr nonnull %4, i64 %14, ptr nonnull %3)
  br i1 %15, label %16, label %41
16:
  %17 = load i64, ptr %3, align 8
  %18 = call [2 x i64] @byte_at(i64 %17)
  %19 = call ptr @entry_in(ptr nonnull %4, [2 x i64] %18)
  %20 = load i64, ptr %3, align 8
  %21 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %22 = load i64, ptr %21, align 8
  %.not35 = icmp eq i64 %20, %22
  br i1 %.not35, label %28, label %23
23:
  %.not36 = icmp eq ptr %19, null
  br i1 %.not36, label %41, label %24
24:
  %25 = getelementptr inbounds nuw i8, ptr %19, i64 32
  %26 = load i8, ptr %25, align 8
  %27 = trunc nuw i8 %26 to i1
  br i1 %27, label %28, label %41
28:
  %29 = sub i64 %6, %14
  %30 = getelementptr inbounds nuw i8, ptr %7, i64 16
  %31 = load i64, ptr %30, align 8
  %32 = load i64, ptr %3, align 8
  %33 = add nsw i64 %32, %29
  %34 = call i64 @llvm.smax.i64(i64 %31, i64 %33)
  %35 = getelementptr inbounds nuw i8, ptr %7, i64 24
  %36 = load i64, ptr %35, align 8
  %37 = load i64, ptr %21, align 8
  %38 = add nsw i64 %37, %29
  %39 = call i64 @llvm.smin.i64(i64 %36, i64 %38)
  %40 = call i64 @llvm.smax.i64(i64 %34, i64 %39)
  store i64 %34, ptr %30, align 8
  store i64 %40, ptr %35, align 8
  br label %41
41:
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #9
  br label %42
42:
  ret ptr %0
}
define internal ptr @answer_for(ptr %0, i64 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %4 = mul i64 %1, 246948723733
  %5 = lshr i64 %4, 32
  %6 = and i64 %5, 63
  %7 = getelementptr inbounds nuw %struct.Answer, ptr %3, i64 %6
  %8 = load i64, ptr %7, align 8
  %.not = icmp eq i64 %8, %1
  br i1 %.not, label %9, label %14
9:
  %10 = getelementptr inbounds nuw i8, ptr %7, i64 8
  %11 = load i64, ptr %10, align 8
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %13 = load i64, ptr %12, align 8
  %.not11 = icmp eq i64 %11, %13
  br i1 %.not11, label %18, label %14
14:
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %16 = load i64, ptr %15, align 8
  %17 = call [2 x i64] @array_around(ptr %0, i64 %1)
  %.fca.0.extract = extractvalue [2 x i64] %17, 0
  %.fca.1.extract = extractvalue [2 x i64] %17, 1
  store i64 %1, ptr %7, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 8
  store i64 %16, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 16
  store i64 %.fca.0.extract, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 24
  store i64 %.fca.1.extract, ptr %.sroa.4.0..sroa_idx, align 8
  br label %18
18:
  ret ptr %7
}
define internal [2 x i64] @array_around(ptr %0, i64 %1) {
  %3 = alloca %struct.Range, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #9
  %4 = icmp ult i64 %1, 4096
  br i1 %4, label %17, label %5
5:
  %6 = call i1 @search(ptr %0, i64 %1, ptr nonnull %3)
  br i1 %6, label %10, label %7
7:
  %8 = add i64 %1, -1
  %9 = call i1 @search(ptr %0, i64 %8, ptr nonnull %3)
  br i1 %9, label %10, label %11
10:
  %.sroa.0.0.copyload = load i64, ptr %3, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %3, i64 8
  %.sroa.5.0.copyload = load i64, ptr %.sroa.5.0..sroa_idx, align 8
  br label %17
11:
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %13 = load i8, ptr %12, align 8
  %14 = trunc nuw i8 %13 to i1
  br i1 %14, label %17, label %15
15:
  %16 = call [2 x i64] @endless_around(i64 %1)
  %.fca.0.extract = extractvalue [2 x i64] %16, 0
  %.fca.1.extract = extractvalue [2 x i64] %16, 1
  br label %17
17:
  %.sroa.0.0 = phi i64 [ %1, %2 ], [ %.sroa.0.0.copyload, %10 ], [ %.fca.0.extract, %15 ], [ %1, %11 ]
  %.sroa.5.0 = phi i64 [ %1, %2 ], [ %.sroa.5.0.copyload, %10 ], [ %.fca.1.extract, %15 ], [ %1, %11 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #9
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %.sroa.0.0, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %.sroa.5.0, 1
  ret [2 x i64] %.fca.1.insert
}
define internal i1 @look_up(ptr %0, i64 %1, ptr %2) {
  %4 = call [2 x i64] @byte_at(i64 %1)
  %5 = call ptr @entry_in(ptr %0, [2 x i64] %4)
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %7 = call [2 x i64] @byte_at(i64 %1)
  %8 = call ptr @entry_in(ptr nonnull %6, [2 x i64] %7)
  %.not = icmp eq ptr %5, null
  %.not33 = icmp eq ptr %8, null
  %or.cond = select i1 %.not, i1 %.not33, i1 false
  br i1 %or.cond, label %30, label %9
9:
  %.not34 = icmp eq ptr %8, null
  %. = select i1 %.not34, ptr %5, ptr %8
  %10 = getelementptr inbounds nuw i8, ptr %., i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %2, ptr noundef nonnull align 8 dereferenceable(16) %10, i64 16, i1 false)
  %brmerge = or i1 %.not, %.not34
  br i1 %brmerge, label %30, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %8, i64 16
  %13 = getelementptr inbounds nuw i8, ptr %8, i64 24
  %14 = load i64, ptr %13, align 8
  %15 = icmp eq i64 %14, %1
  br i1 %15, label %16, label %30
16:
  %17 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %18 = getelementptr inbounds nuw i8, ptr %5, i64 24
  %19 = load i64, ptr %18, align 8
  %20 = getelementptr inbounds nuw i8, ptr %5, i64 8
  %21 = load i64, ptr %20, align 8
  %22 = icmp eq i64 %19, %21
  br i1 %22, label %23, label %29
23:
  %.unpack = load i64, ptr %12, align 8
  %24 = insertvalue [2 x i64] poison, i64 %.unpack, 0
  %.elt35 = getelementptr inbounds nuw i8, ptr %8, i64 24
  %.unpack36 = load i64, ptr %.elt35, align 8
  %25 = insertvalue [2 x i64] %24, i64 %.unpack36, 1
  %.unpack37 = load i64, ptr %17, align 8
  %26 = insertvalue [2 x i64] poison, i64 %.unpack37, 0
  %.elt38 = getelementptr inbounds nuw i8, ptr %5, i64 24
  %.unpack39 = load i64, ptr %.elt38, align 8
  %27 = insertvalue [2 x i64] %26, i64 %.unpack39, 1
  %28 = call [2 x i64] @hull([2 x i64] %25, [2 x i64] %27)
  %.fca.0.extract = extractvalue [2 x i64] %28, 0
  %.fca.1.extract = extractvalue [2 x i64] %28, 1
  store i64 %.fca.0.extract, ptr %2, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %2, i64 8
  store i64 %.fca.1.extract, ptr %.sroa.4.0..sroa_idx, align 8
  br label %30
29:
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %2, ptr noundef nonnull align 8 dereferenceable(16) %17, i64 16, i1 false)
  br label %30
30:
  %.0 = phi i1 [ false, %3 ], [ true, %23 ], [ true, %29 ], [ true, %9 ], [ true, %11 ]
  ret i1 %.0
}
declare i64 @llvm.smax.i64(i64, i64) #7
declare i64 @llvm.smin.i64(i64, i64) #7
define i128 @enzyme.arrays_find(ptr %0) #4 {
  %2 = ptrtoint ptr %0 to i64
  %3 = call ptr @current_call()
  %.not = icmp eq ptr %3, null
  br i1 %.not, label %7, label %4
4:
  %5 = call ptr @answer_for(ptr nonnull %3, i64 %2)
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %.sroa.0.0.copyload = load i64, ptr %6, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %5, i64 24
  %.sroa.6.0.copyload = load i64, ptr %.sroa.6.0..sroa_idx, align 8
  br label %9
7:
  %8 = call [2 x i64] @endless_around(i64 %2)
  %.fca.0.extract = extractvalue [2 x i64] %8, 0
  %.fca.1.extract = extractvalue [2 x i64] %8, 1
  br label %9
9:
  %.sroa.6.0 = phi i64 [ %.sroa.6.0.copyload, %4 ], [ %.fca.1.extract, %7 ]
  %.sroa.0.0 = phi i64 [ %.sroa.0.0.copyload, %4 ], [ %.fca.0.extract, %7 ]
  %10 = sub i64 %.sroa.6.0, %.sroa.0.0
  %11 = zext i64 %10 to i128
  %12 = shl nuw i128 %11, 64
  %13 = sub i64 %2, %.sroa.0.0
  %14 = zext i64 %13 to i128
  %15 = or disjoint i128 %12, %14
  ret i128 %15
}
define internal [2 x i64] @endless_around(i64 %0) #5 {
  %2 = add i64 %0, -1152921504606846976
  %3 = add i64 %0, 1152921504606846976
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %2, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %3, 1
  ret [2 x i64] %.fca.1.insert
}
declare i32 @pthread_once(ptr, ptr)
define internal void @create_key() {
  %1 = call i32 @pthread_key_create(ptr nonnull @call_key, ptr null)
  ret void
}
declare ptr @pthread_getspecific(i32) #5
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @tdelete(ptr, ptr, ptr)
define internal i32 @order(ptr %0, ptr %1) #5 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = load i64, ptr %1, align 8
  %.not = icmp ugt i64 %4, %5
  br i1 %.not, label %6, label %12
6:
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %8 = load i64, ptr %7, align 8
  %9 = load i64, ptr %0, align 8
  %10 = icmp ule i64 %8, %9
  %11 = zext i1 %10 to i32
  br label %12
12:
  %13 = phi i32 [ %11, %6 ], [ -1, %2 ]
  ret i32 %13
}
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare ptr @tfind(ptr, ptr, ptr)
declare i64 @llvm.umin.i64(i64, i64) #7
declare i64 @llvm.umax.i64(i64, i64) #7
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #8
declare ptr @tsearch(ptr, ptr, ptr)
define internal i1 @search(ptr %0, i64 %1, ptr %2) {
  %4 = call i1 @look_up(ptr %0, i64 %1, ptr %2)
  br i1 %4, label %7, label %5
5:
  call void @lock()
  %6 = call i1 @look_up(ptr nonnull @lasting, i64 %1, ptr %2)
  call void @unlock()
  br label %7
7:
  %.0 = phi i1 [ %6, %5 ], [ true, %3 ]
  ret i1 %.0
}
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { allocsize(0,1) }
attributes #3 = { noreturn }
attributes #4 = { noinline }
attributes #5 = { nounwind }
attributes #6 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #7 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #8 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #9 = { nounwind }
attributes #10 = { allocsize(0,1) }
attributes #11 = { noreturn }
