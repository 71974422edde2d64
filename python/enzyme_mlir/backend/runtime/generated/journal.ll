; Generated from journal.c by tools/generate-runtime. Do not edit.
%struct.Entry = type { ptr, i64 }
%struct.Table = type { ptr, i64, i64 }
@key_once = internal global i32 0, align 4
@journal_key = internal global i32 0, align 4
define void @enzyme.journal_note(ptr %0, i64 %1) {
  %3 = call ptr @current()
  call void @cover_if_open(ptr %3, ptr %0, i64 %1, i1 true)
  ret void
}
define internal void @cover_if_open(ptr %0, ptr %1, i64 %2, i1 %3) {
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %6 = load i8, ptr %5, align 16
  %7 = trunc nuw i8 %6 to i1
  br i1 %7, label %8, label %16
8:
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 160
  %10 = load atomic i32, ptr %9 monotonic, align 32
  %.not = icmp eq i32 %10, 0
  br i1 %.not, label %.critedge, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 192
  %13 = call i32 @pthread_mutex_lock(ptr nonnull %12)
  call void @cover(ptr %0, ptr %1, i64 %2, i1 %3)
  %14 = getelementptr inbounds nuw i8, ptr %0, i64 192
  %15 = call i32 @pthread_mutex_unlock(ptr nonnull %14)
  br label %16
.critedge:
  call void @cover(ptr %0, ptr %1, i64 %2, i1 %3)
  br label %16
16:
  ret void
}
define internal ptr @current() #1 {
  %1 = load i32, ptr @journal_key, align 4
  %2 = call ptr @pthread_getspecific(i32 %1) #7
  ret ptr %2
}
define void @enzyme.journal_note_both(ptr %0, i64 %1) {
  call void @enzyme.journal_note(ptr %0, i64 %1)
  ret void
}
define void @enzyme.journal_fresh(ptr %0, i64 %1) {
  %3 = call ptr @current()
  call void @cover_if_open(ptr %3, ptr %0, i64 %1, i1 false)
  ret void
}
define ptr @enzyme.journal_own() {
  %1 = call i32 @pthread_once(ptr nonnull @key_once, ptr nonnull @create_key)
  %2 = call ptr @current()
  ret ptr %2
}
declare i32 @pthread_once(ptr, ptr)
define internal void @create_key() {
  %1 = call i32 @pthread_key_create(ptr nonnull @journal_key, ptr null)
  ret void
}
define ptr @enzyme.journal_visit(ptr %0) {
  %2 = call ptr @enzyme.journal_own()
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 160
  %4 = atomicrmw add ptr %3, i32 1 seq_cst, align 32
  %5 = load i32, ptr @journal_key, align 4
  %6 = call i32 @pthread_setspecific(i32 %5, ptr %0)
  ret ptr %2
}
declare i32 @pthread_setspecific(i32, ptr)
define void @enzyme.journal_leave(ptr %0) {
  %2 = call ptr @current()
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 160
  %4 = atomicrmw sub ptr %3, i32 1 seq_cst, align 32
  %5 = load i32, ptr @journal_key, align 4
  %6 = call i32 @pthread_setspecific(i32 %5, ptr %0)
  ret void
}
define ptr @enzyme.journal_block(ptr %0, i64 %1, ptr %2, i64 %3, i64 %4) {
  %.sroa.0 = alloca %struct.Entry, align 8
  %.sroa.8 = alloca [7 x i8], align 4
  %.sroa.10 = alloca [2 x i64], align 8
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %24, label %6
6:
  %7 = call ptr @current()
  %8 = call ptr @take(ptr %7, i64 88)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %.sroa.0, i8 0, i64 16, i1 false)
  %9 = getelementptr inbounds nuw i8, ptr %7, i64 96
  %10 = load ptr, ptr %9, align 32
  %11 = getelementptr inbounds nuw i8, ptr %7, i64 112
  %12 = load i64, ptr %11, align 16
  %13 = add i64 %12, 1
  store i64 %13, ptr %11, align 16
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.8, i8 0, i64 7, i1 false)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %.sroa.10, i8 0, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %8, ptr noundef nonnull align 8 dereferenceable(16) %.sroa.0, i64 16, i1 false)
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 16
  store ptr %10, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 24
  store ptr null, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 32
  store i64 %12, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 40
  store i64 %1, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 48
  store i64 0, ptr %.sroa.6.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 56
  store i8 0, ptr %.sroa.7.0..sroa_idx, align 8
  %.sroa.8.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 57
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.8.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.8, i64 7, i1 false)
  %.sroa.9.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 64
  store ptr null, ptr %.sroa.9.0..sroa_idx, align 8
  %.sroa.10.0..sroa_idx = getelementptr inbounds nuw i8, ptr %8, i64 72
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %.sroa.10.0..sroa_idx, ptr noundef nonnull align 8 dereferenceable(16) %.sroa.10, i64 16, i1 false)
  store ptr %2, ptr %.sroa.9.0..sroa_idx, align 8
  store i64 %3, ptr %.sroa.10.0..sroa_idx, align 8
  %14 = getelementptr inbounds nuw i8, ptr %8, i64 80
  store i64 %4, ptr %14, align 8
  %15 = load ptr, ptr %9, align 32
  %.not26 = icmp eq ptr %15, null
  br i1 %.not26, label %18, label %16
16:
  %17 = getelementptr inbounds nuw i8, ptr %15, i64 24
  store ptr %8, ptr %17, align 8
  br label %18
18:
  store ptr %8, ptr %9, align 32
  %19 = getelementptr inbounds nuw i8, ptr %7, i64 152
  %20 = load i64, ptr %19, align 8
  %21 = add i64 %20, %1
  store i64 %21, ptr %19, align 8
  %22 = getelementptr inbounds nuw i8, ptr %7, i64 48
  %23 = ptrtoint ptr %0 to i64
  call void @insert(ptr %7, ptr nonnull %22, ptr nonnull %8, i64 %23)
  call void @enzyme.journal_fresh(ptr nonnull %0, i64 %1)
  br label %24
24:
  %.0 = phi ptr [ %0, %18 ], [ null, %5 ]
  ret ptr %.0
}
define internal ptr @take(ptr %0, i64 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 152
  %4 = load i64, ptr %3, align 8
  %5 = add i64 %4, %1
  store i64 %5, ptr %3, align 8
  %6 = call ptr @enzyme.allocate(i64 %1)
  ret ptr %6
}
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #2
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #3
define internal void @insert(ptr %0, ptr %1, ptr %2, i64 %3) #4 {
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %6 = load i64, ptr %5, align 8
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %8 = load i64, ptr %7, align 8
  %9 = icmp eq i64 %6, %8
  br i1 %9, label %10, label %19
10:
  %11 = shl i64 %6, 1
  %12 = call i64 @llvm.umax.i64(i64 %11, i64 16)
  %13 = call ptr @drain(ptr %0, ptr %1)
  %14 = shl i64 %12, 3
  %15 = call ptr @take_zeros(ptr %0, i64 %14)
  store ptr %15, ptr %1, align 8
  store i64 %12, ptr %7, align 8
  store i64 %6, ptr %5, align 8
  br label %16
16:
  %.0 = phi ptr [ %13, %10 ], [ %18, %17 ]
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %19, label %17
17:
  %18 = load ptr, ptr %.0, align 8
  call void @link_entry(ptr nonnull %1, ptr nonnull %.0)
  br label %16
19:
  %20 = getelementptr inbounds nuw i8, ptr %2, i64 8
  store i64 %3, ptr %20, align 8
  call void @link_entry(ptr %1, ptr %2)
  %21 = load i64, ptr %5, align 8
  %22 = add i64 %21, 1
  store i64 %22, ptr %5, align 8
  ret void
}
define void @enzyme.journal_free(ptr %0, ptr %1, i64 %2, i64 %3) {
  %.sroa.9 = alloca [7 x i8], align 4
  %5 = call ptr @current()
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %6, label %7
6:
  call void %1(ptr %0, i64 %2, i64 %3)
  br label %29
7:
  %8 = getelementptr inbounds nuw i8, ptr %5, i64 48
  %9 = ptrtoint ptr %0 to i64
  %10 = call ptr @find(ptr nonnull %8, i64 %9)
  %.not29 = icmp eq ptr %10, null
  br i1 %.not29, label %.critedge, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %10, i64 32
  %13 = load i64, ptr %12, align 8
  %14 = getelementptr inbounds nuw i8, ptr %5, i64 120
  %15 = load i64, ptr %14, align 8
  %16 = icmp ult i64 %13, %15
  br i1 %16, label %17, label %19
17:
  %18 = getelementptr inbounds nuw i8, ptr %10, i64 56
  store i8 1, ptr %18, align 8
  br label %29
19:
  br i1 %.not29, label %.critedge, label %20
20:
  call void @forget(ptr nonnull %5, ptr nonnull %10)
  call void %1(ptr %0, i64 %2, i64 %3)
  br label %29
.critedge:
  %.not30 = icmp eq ptr %0, null
  br i1 %.not30, label %29, label %21
21:
  %22 = getelementptr inbounds nuw i8, ptr %5, i64 17
  %23 = load i8, ptr %22, align 1
  %24 = trunc nuw i8 %23 to i1
  br i1 %24, label %29, label %25
25:
  %26 = call ptr @take(ptr nonnull %5, i64 88)
  %27 = getelementptr inbounds nuw i8, ptr %5, i64 104
  %28 = load ptr, ptr %27, align 8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.9, i8 0, i64 7, i1 false)
  store ptr null, ptr %26, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 8
  store i64 %9, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 16
  store ptr %28, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 24
  store ptr null, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 32
  store i64 0, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 40
  store i64 0, ptr %.sroa.6.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 48
  store i64 0, ptr %.sroa.7.0..sroa_idx, align 8
  %.sroa.8.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 56
  store i8 0, ptr %.sroa.8.0..sroa_idx, align 8
  %.sroa.9.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 57
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.9.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.9, i64 7, i1 false)
  %.sroa.10.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 64
  store ptr %1, ptr %.sroa.10.0..sroa_idx, align 8
  %.sroa.11.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 72
  store i64 %2, ptr %.sroa.11.0..sroa_idx, align 8
  %.sroa.12.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 80
  store i64 %3, ptr %.sroa.12.0..sroa_idx, align 8
  store ptr %26, ptr %27, align 8
  br label %29
29:
  ret void
}
define internal ptr @find(ptr %0, i64 %1) #1 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %.not = icmp eq i64 %4, 0
  br i1 %.not, label %8, label %5
5:
  %6 = call ptr @bucket_of(ptr %0, i64 %1)
  %7 = load ptr, ptr %6, align 8
  br label %8
8:
  %9 = phi ptr [ %7, %5 ], [ null, %2 ]
  br label %10
10:
  %.0 = phi ptr [ %9, %8 ], [ %16, %15 ]
  %.not7 = icmp eq ptr %.0, null
  br i1 %.not7, label %.critedge, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %.0, i64 8
  %13 = load i64, ptr %12, align 8
  %14 = icmp ne i64 %13, %1
  br i1 %14, label %15, label %.critedge
15:
  %16 = load ptr, ptr %.0, align 8
  br label %10
.critedge:
  ret ptr %.0
}
define internal void @forget(ptr %0, ptr %1) #4 {
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %4 = load ptr, ptr %3, align 8
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %9, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %7 = load ptr, ptr %6, align 8
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 24
  store ptr %7, ptr %8, align 8
  br label %9
9:
  %10 = load ptr, ptr %3, align 8
  %11 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %12 = load ptr, ptr %11, align 8
  %.not13 = icmp eq ptr %12, null
  %13 = getelementptr inbounds nuw i8, ptr %12, i64 16
  %14 = getelementptr inbounds nuw i8, ptr %0, i64 96
  %15 = select i1 %.not13, ptr %14, ptr %13
  store ptr %10, ptr %15, align 8
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 48
  call void @erase(ptr nonnull %16, ptr %1)
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 40
  %18 = load i64, ptr %17, align 8
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 152
  %20 = load i64, ptr %19, align 8
  %21 = sub i64 %20, %18
  store i64 %21, ptr %19, align 8
  call void @give_back(ptr %0, ptr %1, i64 88)
  ret void
}
define ptr @enzyme.journal_shadow(ptr %0, i64 %1) {
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %25, label %3
3:
  %4 = call ptr @current()
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 48
  %6 = ptrtoint ptr %0 to i64
  %7 = call ptr @find(ptr nonnull %5, i64 %6)
  %8 = getelementptr inbounds nuw i8, ptr %7, i64 32
  %9 = load i64, ptr %8, align 8
  %10 = shl i64 %9, 16
  %11 = getelementptr inbounds nuw i8, ptr %7, i64 48
  %12 = load i64, ptr %11, align 8
  %13 = add i64 %12, 1
  store i64 %13, ptr %11, align 8
  %14 = add i64 %10, %12
  %15 = getelementptr inbounds nuw i8, ptr %4, i64 72
  %16 = call ptr @find(ptr nonnull %15, i64 %14)
  %.not20 = icmp eq ptr %16, null
  br i1 %.not20, label %17, label %21
17:
  %18 = add i64 %1, 64
  %19 = call ptr @take_zeros(ptr %4, i64 %18)
  %20 = getelementptr inbounds nuw i8, ptr %19, i64 16
  store i64 %1, ptr %20, align 16
  call void @insert(ptr %4, ptr nonnull %15, ptr %19, i64 %14)
  br label %21
21:
  %.0 = phi ptr [ %16, %3 ], [ %19, %17 ]
  %22 = getelementptr inbounds nuw i8, ptr %.0, i64 64
  %23 = getelementptr inbounds nuw i8, ptr %.0, i64 16
  %24 = load i64, ptr %23, align 16
  call void @enzyme.journal_fresh(ptr nonnull %22, i64 %24)
  br label %25
25:
  %.019 = phi ptr [ %22, %21 ], [ null, %2 ]
  ret ptr %.019
}
define internal ptr @take_zeros(ptr %0, i64 %1) {
  %3 = call ptr @take(ptr %0, i64 %1)
  call void @llvm.memset.p0.i64(ptr align 1 %3, i8 0, i64 %1, i1 false)
  ret ptr %3
}
define void @enzyme.journal_free_shadow(ptr %0) {
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %9, label %2
2:
  %3 = call ptr @current()
  %4 = getelementptr inbounds i8, ptr %0, i64 -64
  %5 = getelementptr inbounds nuw i8, ptr %3, i64 72
  call void @erase(ptr nonnull %5, ptr nonnull %4)
  %6 = getelementptr inbounds i8, ptr %0, i64 -48
  %7 = load i64, ptr %6, align 16
  %8 = add i64 %7, 64
  call void @give_back(ptr %3, ptr nonnull %4, i64 %8)
  br label %9
9:
  ret void
}
define internal void @erase(ptr %0, ptr %1) #1 {
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = call ptr @bucket_of(ptr %0, i64 %4)
  br label %6
6:
  %.0 = phi ptr [ %5, %2 ], [ %7, %6 ]
  %7 = load ptr, ptr %.0, align 8
  %.not = icmp eq ptr %7, %1
  br i1 %.not, label %8, label %6
8:
  %9 = load ptr, ptr %1, align 8
  store ptr %9, ptr %.0, align 8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %11 = load i64, ptr %10, align 8
  %12 = add i64 %11, -1
  store i64 %12, ptr %10, align 8
  ret void
}
define internal void @give_back(ptr %0, ptr %1, i64 %2) {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 152
  %5 = load i64, ptr %4, align 8
  %6 = sub i64 %5, %2
  store i64 %6, ptr %4, align 8
  call void @enzyme.free(ptr %1)
  ret void
}
define void @enzyme.journal_drop_shadows(ptr %0) {
  %2 = call ptr @current()
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 48
  %4 = ptrtoint ptr %0 to i64
  %5 = call ptr @find(ptr nonnull %3, i64 %4)
  br label %6
6:
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %.critedge, label %7
7:
  %8 = getelementptr inbounds nuw i8, ptr %5, i64 32
  %9 = load i64, ptr %8, align 8
  %10 = getelementptr inbounds nuw i8, ptr %2, i64 120
  %11 = load i64, ptr %10, align 8
  %.not9 = icmp ult i64 %9, %11
  br i1 %.not9, label %.critedge, label %12
12:
  %13 = getelementptr inbounds nuw i8, ptr %5, i64 48
  %14 = load i64, ptr %13, align 8
  %15 = icmp ne i64 %14, 0
  br i1 %15, label %16, label %.critedge
16:
  %17 = getelementptr inbounds nuw i8, ptr %2, i64 72
  %18 = getelementptr inbounds nuw i8, ptr %5, i64 32
  %19 = load i64, ptr %18, align 8
  %20 = shl i64 %19, 16
  %21 = getelementptr inbounds nuw i8, ptr %5, i64 48
  %22 = load i64, ptr %21, align 8
  %23 = add i64 %22, -1
  store i64 %23, ptr %21, align 8
  %24 = add i64 %20, %23
  %25 = call ptr @find(ptr nonnull %17, i64 %24)
  %26 = getelementptr inbounds nuw i8, ptr %25, i64 64
  call void @enzyme.journal_free_shadow(ptr nonnull %26)
  br label %6
.critedge:
  ret void
}
define i1 @enzyme.journal_is_replaying() {
  %1 = call ptr @current()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 17
  %3 = load i8, ptr %2, align 1
  %4 = trunc nuw i8 %3 to i1
  ret i1 %4
}
define void @enzyme.journal_outcome(ptr %0, i64 %1) {
  %3 = call ptr @current()
  %.not = icmp eq ptr %0, null
  %.not31 = icmp eq i64 %1, 0
  %or.cond = select i1 %.not, i1 true, i1 %.not31
  br i1 %or.cond, label %35, label %4
4:
  %5 = getelementptr inbounds nuw i8, ptr %3, i64 136
  %6 = load i64, ptr %5, align 8
  %7 = getelementptr inbounds nuw i8, ptr %3, i64 144
  %8 = load i64, ptr %7, align 16
  %9 = add i64 %6, %1
  %10 = icmp ugt i64 %9, %8
  br i1 %10, label %11, label %20
11:
  %12 = shl i64 %9, 1
  store i64 %12, ptr %7, align 16
  %13 = call ptr @take(ptr %3, i64 %12)
  %.not32 = icmp eq i64 %6, 0
  br i1 %.not32, label %17, label %14
14:
  %15 = getelementptr inbounds nuw i8, ptr %3, i64 128
  %16 = load ptr, ptr %15, align 64
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %13, ptr align 1 %16, i64 %6, i1 false)
  br label %17
17:
  %18 = getelementptr inbounds nuw i8, ptr %3, i64 128
  %19 = load ptr, ptr %18, align 64
  call void @give_back(ptr %3, ptr %19, i64 %8)
  store ptr %13, ptr %18, align 64
  br label %20
20:
  %21 = getelementptr inbounds nuw i8, ptr %3, i64 17
  %22 = load i8, ptr %21, align 1
  %23 = trunc nuw i8 %22 to i1
  br i1 %23, label %24, label %28
24:
  %25 = getelementptr inbounds nuw i8, ptr %3, i64 128
  %26 = load ptr, ptr %25, align 64
  %27 = getelementptr inbounds nuw i8, ptr %26, i64 %6
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull align 1 %0, ptr align 1 %27, i64 %1, i1 false)
  br label %32
28:
  %29 = getelementptr inbounds nuw i8, ptr %3, i64 128
  %30 = load ptr, ptr %29, align 64
  %31 = getelementptr inbounds nuw i8, ptr %30, i64 %6
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %31, ptr nonnull align 1 %0, i64 %1, i1 false)
  br label %32
32:
  %33 = load i64, ptr %5, align 8
  %34 = add i64 %33, %1
  store i64 %34, ptr %5, align 8
  br label %35
35:
  ret void
}
define i64 @enzyme.journal_integer(i64 %0) {
  %2 = alloca i64, align 8
  store i64 %0, ptr %2, align 8
  call void @enzyme.journal_outcome(ptr nonnull %2, i64 8)
  %3 = load i64, ptr %2, align 8
  ret i64 %3
}
define double @enzyme.journal_double(double %0) {
  %2 = alloca double, align 8
  store double %0, ptr %2, align 8
  call void @enzyme.journal_outcome(ptr nonnull %2, i64 8)
  %3 = load double, ptr %2, align 8
  ret double %3
}
define ptr @enzyme.journal_pointer(ptr %0) {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
  call void @enzyme.journal_outcome(ptr nonnull %2, i64 8)
  %3 = load ptr, ptr %2, align 8
  ret ptr %3
}
define void @enzyme.journal_begin() {
  %1 = call i32 @pthread_once(ptr nonnull @key_once, ptr nonnull @create_key)
  %2 = load i32, ptr @journal_key, align 4
  %3 = call ptr @enzyme.allocate(i64 256)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(256) %3, i8 0, i64 256, i1 false)
  %4 = call i32 @pthread_setspecific(i32 %2, ptr nonnull %3)
  ret void
}
declare ptr @enzyme.allocate(i64)
define void @enzyme.journal_mark() {
  %1 = call ptr @current()
  call void @open_epoch(ptr %1)
  ret void
}
define internal void @open_epoch(ptr %0) {
  call void @close_epoch(ptr %0)
  %2 = call ptr @take(ptr %0, i64 40)
  %3 = load ptr, ptr %0, align 64
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %5 = load i64, ptr %4, align 16
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 136
  %7 = load i64, ptr %6, align 8
  store ptr %3, ptr %2, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %2, i64 8
  store ptr null, ptr %.sroa.2.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %2, i64 16
  store i64 0, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %2, i64 24
  store i64 %5, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %2, i64 32
  store i64 %7, ptr %.sroa.5.0..sroa_idx, align 8
  store ptr %2, ptr %0, align 64
  %8 = load i64, ptr %4, align 16
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 120
  store i64 %8, ptr %9, align 8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store i8 1, ptr %10, align 16
  ret void
}
define void @enzyme.journal_turn() {
  %1 = call ptr @current()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 17
  %3 = load i8, ptr %2, align 1
  %4 = trunc nuw i8 %3 to i1
  br i1 %4, label %60, label %5
5:
  store i8 1, ptr %2, align 1
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 120
  %7 = load i64, ptr %6, align 8
  call void @open_epoch(ptr %1)
  %8 = getelementptr inbounds nuw i8, ptr %1, i64 96
  %9 = load ptr, ptr %8, align 32
  br label %10
10:
  %.049 = phi ptr [ %9, %5 ], [ %13, %24 ]
  %.not = icmp eq ptr %.049, null
  br i1 %.not, label %25, label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %.049, i64 16
  %13 = load ptr, ptr %12, align 8
  %14 = getelementptr inbounds nuw i8, ptr %.049, i64 56
  %15 = load i8, ptr %14, align 8
  %16 = trunc nuw i8 %15 to i1
  br i1 %16, label %17, label %23
17:
  %18 = getelementptr inbounds nuw i8, ptr %.049, i64 8
  %19 = load i64, ptr %18, align 8
  %20 = inttoptr i64 %19 to ptr
  %21 = getelementptr inbounds nuw i8, ptr %.049, i64 40
  %22 = load i64, ptr %21, align 8
  call void @cover(ptr %1, ptr %20, i64 %22, i1 false)
  br label %24
23:
  call void @forget(ptr %1, ptr nonnull %.049)
  br label %24
24:
  br label %10
25:
  %.047 = phi i64 [ %39, %38 ], [ 0, %10 ]
  %26 = getelementptr inbounds nuw i8, ptr %1, i64 80
  %27 = load i64, ptr %26, align 8
  %28 = icmp ult i64 %.047, %27
  br i1 %28, label %29, label %40
29:
  %30 = getelementptr inbounds nuw i8, ptr %1, i64 72
  %31 = load ptr, ptr %30, align 8
  %32 = getelementptr inbounds nuw ptr, ptr %31, i64 %.047
  br label %33
33:
  %.046.in = phi ptr [ %32, %29 ], [ %.046, %34 ]
  %.046 = load ptr, ptr %.046.in, align 8
  %.not53 = icmp eq ptr %.046, null
  br i1 %.not53, label %38, label %34
34:
  %35 = getelementptr inbounds nuw i8, ptr %.046, i64 64
  %36 = getelementptr inbounds nuw i8, ptr %.046, i64 16
  %37 = load i64, ptr %36, align 16
  call void @cover(ptr %1, ptr nonnull %35, i64 %37, i1 false)
  br label %33
38:
  %39 = add i64 %.047, 1
  br label %25
40:
  %41 = load ptr, ptr %1, align 64
  br label %42
42:
  %.045.in = phi ptr [ %41, %40 ], [ %.045, %45 ]
  %.045 = load ptr, ptr %.045.in, align 8
  %.not50 = icmp eq ptr %.045, null
  br i1 %.not50, label %56, label %43
43:
  %44 = getelementptr inbounds nuw i8, ptr %.045, i64 8
  br label %45
45:
  %.044.in = phi ptr [ %44, %43 ], [ %.044, %48 ]
  %.044 = load ptr, ptr %.044.in, align 8
  %.not51 = icmp eq ptr %.044, null
  br i1 %.not51, label %42, label %46
46:
  %47 = call ptr @first_run(ptr nonnull %.044)
  br label %48
48:
  %.0 = phi ptr [ %47, %46 ], [ %55, %51 ]
  %49 = getelementptr inbounds nuw i8, ptr %.044, i64 24
  %50 = load ptr, ptr %49, align 8
  %.not52 = icmp ugt ptr %.0, %50
  br i1 %.not52, label %45, label %51
51:
  %52 = load ptr, ptr %.0, align 8
  %53 = getelementptr inbounds nuw i8, ptr %.0, i64 8
  %54 = load i64, ptr %53, align 8
  call void @cover(ptr nonnull %1, ptr %52, i64 %54, i1 true)
  %55 = call ptr @run_after(ptr nonnull %.0)
  br label %48
56:
  call void @close_epoch(ptr nonnull %1)
  %57 = load ptr, ptr %1, align 64
  %58 = getelementptr inbounds nuw i8, ptr %1, i64 8
  store ptr %57, ptr %58, align 8
  %59 = load ptr, ptr %57, align 8
  store ptr %59, ptr %1, align 64
  store i64 %7, ptr %6, align 8
  br label %60
60:
  ret void
}
define internal void @cover(ptr %0, ptr %1, i64 %2, i1 %3) #4 {
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 %2
  br label %6
6:
  %.056 = phi ptr [ %1, %4 ], [ %53, %50 ]
  %.054 = phi ptr [ null, %4 ], [ %.155, %50 ]
  %.050 = phi i64 [ 0, %4 ], [ %.151, %50 ]
  %.0 = phi ptr [ %1, %4 ], [ %.1, %50 ]
  %7 = icmp ult ptr %.056, %5
  br i1 %7, label %8, label %54
8:
  %9 = ptrtoint ptr %.056 to i64
  %.not57 = icmp eq ptr %.054, null
  %10 = and i64 %9, 4095
  %11 = icmp eq i64 %10, 0
  %or.cond = or i1 %.not57, %11
  br i1 %or.cond, label %12, label %14
12:
  %13 = call ptr @page_of(ptr %0, i64 %9)
  br label %14
14:
  %.155 = phi ptr [ %13, %12 ], [ %.054, %8 ]
  %15 = and i64 %9, 63
  %16 = sub nuw nsw i64 64, %15
  %17 = ptrtoint ptr %5 to i64
  %18 = sub i64 %17, %9
  %19 = call i64 @llvm.umin.i64(i64 %16, i64 %18)
  %20 = getelementptr inbounds nuw i8, ptr %.155, i64 16
  %21 = lshr i64 %9, 6
  %22 = and i64 %21, 63
  %23 = getelementptr inbounds nuw i64, ptr %20, i64 %22
  %24 = sub nsw i64 64, %19
  %25 = lshr i64 -1, %24
  %26 = shl i64 %25, %15
  br i1 %3, label %27, label %31
27:
  %28 = load i64, ptr %23, align 8
  %29 = xor i64 %28, -1
  %30 = and i64 %26, %29
  br label %31
31:
  %32 = phi i64 [ %30, %27 ], [ 0, %14 ]
  br label %33
33:
  %.053 = phi i64 [ %32, %31 ], [ %49, %45 ]
  %.151 = phi i64 [ %.050, %31 ], [ %46, %45 ]
  %.1 = phi ptr [ %.0, %31 ], [ %.2, %45 ]
  %.not58 = icmp eq i64 %.053, 0
  br i1 %.not58, label %50, label %34
34:
  %35 = call range(i64 0, 65) i64 @llvm.cttz.i64(i64 %.053, i1 true)
  %36 = lshr exact i64 %.053, %35
  %37 = xor i64 %36, -1
  %38 = call range(i64 0, 65) i64 @llvm.cttz.i64(i64 %37, i1 false)
  %39 = getelementptr inbounds nuw i8, ptr %.1, i64 %.151
  %40 = sub nsw i64 0, %15
  %41 = getelementptr inbounds i8, ptr %.056, i64 %40
  %42 = getelementptr inbounds nuw i8, ptr %41, i64 %35
  %.not59 = icmp eq ptr %39, %42
  br i1 %.not59, label %45, label %43
43:
  %.not60 = icmp eq i64 %.151, 0
  br i1 %.not60, label %45, label %44
44:
  call void @save(ptr %0, ptr %.1, i64 %.151)
  br label %45
45:
  %.252 = phi i64 [ %.151, %34 ], [ 0, %44 ], [ 0, %43 ]
  %.2 = phi ptr [ %.1, %34 ], [ %42, %44 ], [ %42, %43 ]
  %46 = add i64 %.252, %38
  %47 = shl nuw i64 1, %35
  %48 = add i64 %.053, %47
  %49 = and i64 %.053, %48
  br label %33
50:
  %51 = load i64, ptr %23, align 8
  %52 = or i64 %51, %26
  store i64 %52, ptr %23, align 8
  %53 = getelementptr inbounds nuw i8, ptr %.056, i64 %19
  br label %6
54:
  %.not = icmp eq i64 %.050, 0
  br i1 %.not, label %56, label %55
55:
  call void @save(ptr %0, ptr %.0, i64 %.050)
  br label %56
56:
  ret void
}
define internal ptr @first_run(ptr %0) #1 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 32
  ret ptr %2
}
define internal ptr @run_after(ptr %0) #1 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = call i64 @padded(i64 %4)
  %6 = getelementptr inbounds nuw i8, ptr %2, i64 %5
  ret ptr %6
}
define internal void @close_epoch(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %3 = call ptr @drain(ptr %0, ptr nonnull %2)
  br label %4
4:
  %.0 = phi ptr [ %3, %1 ], [ %6, %5 ]
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %7, label %5
5:
  %6 = load ptr, ptr %.0, align 8
  call void @give_back(ptr %0, ptr nonnull %.0, i64 528)
  br label %4
7:
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store i8 0, ptr %8, align 16
  ret void
}
define void @enzyme.journal_rewind() {
  %1 = call ptr @current()
  %2 = load ptr, ptr %1, align 64
  call void @close_epoch(ptr nonnull %1)
  %3 = load ptr, ptr %2, align 8
  store ptr %3, ptr %1, align 64
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %5 = load i64, ptr %4, align 8
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 112
  store i64 %5, ptr %6, align 16
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 120
  store i64 %5, ptr %7, align 8
  %8 = getelementptr inbounds nuw i8, ptr %2, i64 32
  %9 = load i64, ptr %8, align 8
  %10 = getelementptr inbounds nuw i8, ptr %1, i64 136
  store i64 %9, ptr %10, align 8
  call void @end_epoch(ptr nonnull %1, ptr nonnull %2, i1 true)
  br label %11
11:
  %12 = getelementptr inbounds nuw i8, ptr %1, i64 96
  %13 = load ptr, ptr %12, align 32
  %.not = icmp eq ptr %13, null
  br i1 %.not, label %.critedge, label %14
14:
  %15 = getelementptr inbounds nuw i8, ptr %13, i64 32
  %16 = load i64, ptr %15, align 8
  %17 = load i64, ptr %6, align 16
  %18 = icmp uge i64 %16, %17
  br i1 %18, label %19, label %.critedge
19:
  %20 = load ptr, ptr %12, align 32
  call void @deallocate(ptr %20)
  %21 = load ptr, ptr %12, align 32
  call void @forget(ptr nonnull %1, ptr %21)
  br label %11
.critedge:
  ret void
}
define internal void @end_epoch(ptr %0, ptr %1, i1 %2) #4 {
  %4 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %5 = load ptr, ptr %4, align 8
  br label %6
6:
  %.016 = phi ptr [ %5, %3 ], [ %20, %.critedge ]
  %.not = icmp eq ptr %.016, null
  br i1 %.not, label %24, label %7
7:
  %8 = call ptr @first_run(ptr nonnull %.016)
  br label %9
9:
  %.0 = phi ptr [ %8, %7 ], [ %19, %14 ]
  br i1 %2, label %10, label %.critedge
10:
  %11 = getelementptr inbounds nuw i8, ptr %.016, i64 24
  %12 = load ptr, ptr %11, align 8
  %13 = icmp ule ptr %.0, %12
  br i1 %13, label %14, label %.critedge
14:
  %15 = load ptr, ptr %.0, align 8
  %16 = getelementptr inbounds nuw i8, ptr %.0, i64 16
  %17 = getelementptr inbounds nuw i8, ptr %.0, i64 8
  %18 = load i64, ptr %17, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %15, ptr nonnull align 8 %16, i64 %18, i1 false)
  %19 = call ptr @run_after(ptr nonnull %.0)
  br label %9
.critedge:
  %20 = load ptr, ptr %.016, align 8
  %21 = getelementptr inbounds nuw i8, ptr %.016, i64 16
  %22 = load i64, ptr %21, align 8
  %23 = add i64 %22, 32
  call void @give_back(ptr %0, ptr nonnull %.016, i64 %23)
  br label %6
24:
  call void @give_back(ptr %0, ptr %1, i64 40)
  ret void
}
define internal void @deallocate(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %3 = load ptr, ptr %2, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load i64, ptr %4, align 8
  %6 = inttoptr i64 %5 to ptr
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 72
  %8 = load i64, ptr %7, align 8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 80
  %10 = load i64, ptr %9, align 8
  call void %3(ptr %6, i64 %8, i64 %10)
  ret void
}
define void @enzyme.journal_end() {
  %1 = call ptr @current()
  call void @enzyme.journal_turn()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %3 = load ptr, ptr %2, align 8
  call void @end_epoch(ptr %1, ptr %3, i1 true)
  %4 = load ptr, ptr %1, align 64
  br label %5
5:
  %.0 = phi ptr [ %4, %0 ], [ %7, %6 ]
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %8, label %6
6:
  %7 = load ptr, ptr %.0, align 8
  call void @end_epoch(ptr nonnull %1, ptr nonnull %.0, i1 false)
  br label %5
8:
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 96
  %10 = load ptr, ptr %9, align 32
  %.not30 = icmp eq ptr %10, null
  br i1 %.not30, label %13, label %11
11:
  call void @deallocate(ptr nonnull %10)
  %12 = load ptr, ptr %9, align 32
  call void @forget(ptr nonnull %1, ptr %12)
  br label %8
13:
  %14 = getelementptr inbounds nuw i8, ptr %1, i64 104
  %15 = load ptr, ptr %14, align 8
  br label %16
16:
  %.029 = phi ptr [ %15, %13 ], [ %19, %17 ]
  %.not31 = icmp eq ptr %.029, null
  br i1 %.not31, label %20, label %17
17:
  %18 = getelementptr inbounds nuw i8, ptr %.029, i64 16
  %19 = load ptr, ptr %18, align 8
  call void @deallocate(ptr nonnull %.029)
  call void @enzyme.free(ptr nonnull %.029)
  br label %16
20:
  %21 = getelementptr inbounds nuw i8, ptr %1, i64 72
  %22 = call ptr @drain(ptr nonnull %1, ptr nonnull %21)
  br label %23
23:
  %.028 = phi ptr [ %22, %20 ], [ %25, %24 ]
  %.not32 = icmp eq ptr %.028, null
  br i1 %.not32, label %26, label %24
24:
  %25 = load ptr, ptr %.028, align 8
  call void @enzyme.free(ptr nonnull %.028)
  br label %23
26:
  %27 = getelementptr inbounds nuw i8, ptr %1, i64 48
  %28 = call ptr @drain(ptr nonnull %1, ptr nonnull %27)
  %29 = getelementptr inbounds nuw i8, ptr %1, i64 128
  %30 = load ptr, ptr %29, align 64
  call void @enzyme.free(ptr %30)
  call void @enzyme.free(ptr nonnull %1)
  %31 = load i32, ptr @journal_key, align 4
  %32 = call i32 @pthread_setspecific(i32 %31, ptr null)
  ret void
}
declare void @enzyme.free(ptr)
define internal ptr @drain(ptr %0, ptr %1) {
  %3 = alloca %struct.Table, align 8
  br label %4
4:
  %.016 = phi i64 [ 0, %2 ], [ %16, %15 ]
  %.0 = phi ptr [ null, %2 ], [ %.1, %15 ]
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %6 = load i64, ptr %5, align 8
  %7 = icmp ult i64 %.016, %6
  br i1 %7, label %8, label %17
8:
  %9 = load ptr, ptr %1, align 8
  %10 = getelementptr inbounds nuw ptr, ptr %9, i64 %.016
  %11 = load ptr, ptr %10, align 8
  br label %12
12:
  %.015 = phi ptr [ %11, %8 ], [ %14, %13 ]
  %.1 = phi ptr [ %.0, %8 ], [ %.015, %13 ]
  %.not = icmp eq ptr %.015, null
  br i1 %.not, label %15, label %13
13:
  %14 = load ptr, ptr %.015, align 8
  store ptr %.1, ptr %.015, align 8
  br label %12
15:
  %16 = add i64 %.016, 1
  br label %4
17:
  %18 = load ptr, ptr %1, align 8
  %19 = shl i64 %6, 3
  call void @give_back(ptr %0, ptr %18, i64 %19)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, i8 0, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %1, ptr noundef nonnull align 8 dereferenceable(24) %3, i64 24, i1 false)
  ret ptr %.0
}
define i64 @enzyme.journal_growth() {
  %1 = call ptr @current()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 152
  %3 = load i64, ptr %2, align 8
  store i64 0, ptr %2, align 8
  ret i64 %3
}
define i64 @enzyme.journal_checkpoint_size() {
  %1 = call ptr @current()
  %2 = load ptr, ptr %1, align 64
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %4 = load i64, ptr %3, align 8
  %5 = add i64 %4, 40
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 96
  br label %7
7:
  %.09 = phi i64 [ %5, %0 ], [ %22, %14 ]
  %.0.in = phi ptr [ %6, %0 ], [ %23, %14 ]
  %.0 = load ptr, ptr %.0.in, align 8
  %.not = icmp eq ptr %.0, null
  br i1 %.not, label %.critedge, label %8
8:
  %9 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  %10 = load i64, ptr %9, align 8
  %11 = getelementptr inbounds nuw i8, ptr %1, i64 120
  %12 = load i64, ptr %11, align 8
  %13 = icmp uge i64 %10, %12
  br i1 %13, label %14, label %.critedge
14:
  %15 = getelementptr inbounds nuw i8, ptr %.0, i64 48
  %16 = load i64, ptr %15, align 8
  %17 = add i64 %16, 1
  %18 = getelementptr inbounds nuw i8, ptr %.0, i64 40
  %19 = load i64, ptr %18, align 8
  %20 = add i64 %19, 88
  %21 = mul i64 %17, %20
  %22 = add i64 %.09, %21
  %23 = getelementptr inbounds nuw i8, ptr %.0, i64 16
  br label %7
.critedge:
  ret i64 %.09
}
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare ptr @pthread_getspecific(i32) #1
declare i32 @pthread_key_create(ptr, ptr)
declare i64 @llvm.umax.i64(i64, i64) #5
define internal void @link_entry(ptr %0, ptr %1) {
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = call ptr @bucket_of(ptr %0, i64 %4)
  %6 = load ptr, ptr %5, align 8
  store ptr %6, ptr %1, align 8
  store ptr %1, ptr %5, align 8
  ret void
}
define internal ptr @bucket_of(ptr %0, i64 %1) #1 {
  %3 = load ptr, ptr %0, align 8
  %4 = mul i64 %1, -7046029254386353131
  %5 = lshr i64 %4, 32
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %7 = load i64, ptr %6, align 8
  %8 = add i64 %7, -1
  %9 = and i64 %5, %8
  %10 = getelementptr inbounds nuw ptr, ptr %3, i64 %9
  ret ptr %10
}
define internal ptr @page_of(ptr %0, i64 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %4 = lshr i64 %1, 12
  %5 = call ptr @find(ptr nonnull %3, i64 %4)
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %6, label %8
6:
  %7 = call ptr @take_zeros(ptr %0, i64 528)
  call void @insert(ptr %0, ptr nonnull %3, ptr %7, i64 %4)
  br label %8
8:
  %.0 = phi ptr [ %5, %2 ], [ %7, %6 ]
  ret ptr %.0
}
declare i64 @llvm.umin.i64(i64, i64) #5
declare i64 @llvm.cttz.i64(i64, i1 immarg) #6
define internal void @save(ptr %0, ptr %1, i64 %2) #4 {
  %4 = load ptr, ptr %0, align 64
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %6 = load ptr, ptr %5, align 8
  %.not = icmp eq ptr %6, null
  br i1 %.not, label %16, label %7
7:
  %8 = getelementptr inbounds nuw i8, ptr %6, i64 8
  %9 = load i64, ptr %8, align 8
  %10 = add i64 %9, 16
  %11 = call i64 @padded(i64 %2)
  %12 = add i64 %10, %11
  %13 = getelementptr inbounds nuw i8, ptr %6, i64 16
  %14 = load i64, ptr %13, align 8
  %15 = icmp ugt i64 %12, %14
  br i1 %15, label %16, label %30
16:
  %17 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %18 = load i64, ptr %17, align 8
  %19 = lshr i64 %18, 2
  %20 = call i64 @llvm.umax.i64(i64 %19, i64 256)
  %21 = call i64 @llvm.umin.i64(i64 %20, i64 65536)
  %22 = call i64 @padded(i64 %2)
  %23 = add i64 %22, 16
  %24 = call i64 @llvm.umax.i64(i64 %21, i64 %23)
  %25 = add i64 %24, 32
  %26 = call ptr @take(ptr nonnull %0, i64 %25)
  %27 = load ptr, ptr %5, align 8
  store ptr %27, ptr %26, align 8
  %.sroa.211.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 8
  store i64 0, ptr %.sroa.211.0..sroa_idx, align 8
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 16
  store i64 %24, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 24
  store ptr null, ptr %.sroa.4.0..sroa_idx, align 8
  store ptr %26, ptr %5, align 8
  %28 = load i64, ptr %17, align 8
  %29 = add i64 %28, %25
  store i64 %29, ptr %17, align 8
  br label %30
30:
  %.0 = phi ptr [ %26, %16 ], [ %6, %7 ]
  %31 = getelementptr inbounds nuw i8, ptr %.0, i64 24
  %32 = load ptr, ptr %31, align 8
  %.not40 = icmp eq ptr %32, null
  br i1 %.not40, label %.critedge, label %33
33:
  %34 = load ptr, ptr %32, align 8
  %35 = getelementptr inbounds nuw i8, ptr %32, i64 8
  %36 = load i64, ptr %35, align 8
  %37 = getelementptr inbounds nuw i8, ptr %34, i64 %36
  %.not41 = icmp eq ptr %37, %1
  br i1 %.not41, label %44, label %38
38:
  br i1 %.not40, label %.critedge, label %39
39:
  %40 = call ptr @run_after(ptr nonnull %32)
  br label %42
.critedge:
  %41 = call ptr @first_run(ptr nonnull %.0)
  br label %42
42:
  %43 = phi ptr [ %40, %39 ], [ %41, %.critedge ]
  store ptr %43, ptr %31, align 8
  store ptr %1, ptr %43, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %43, i64 8
  store i64 0, ptr %.sroa.2.0..sroa_idx, align 8
  br label %44
44:
  %.039 = phi ptr [ %43, %42 ], [ %32, %33 ]
  %45 = getelementptr inbounds nuw i8, ptr %.039, i64 16
  %46 = getelementptr inbounds nuw i8, ptr %.039, i64 8
  %47 = load i64, ptr %46, align 8
  %48 = getelementptr inbounds nuw i8, ptr %45, i64 %47
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull align 1 %48, ptr align 1 %1, i64 %2, i1 false)
  %49 = add i64 %47, %2
  store i64 %49, ptr %46, align 8
  %50 = call ptr @run_after(ptr nonnull %.039)
  %51 = call ptr @first_run(ptr nonnull %.0)
  %52 = ptrtoint ptr %50 to i64
  %53 = ptrtoint ptr %51 to i64
  %54 = sub i64 %52, %53
  %55 = getelementptr inbounds nuw i8, ptr %.0, i64 8
  store i64 %54, ptr %55, align 8
  ret void
}
define internal i64 @padded(i64 %0) #1 {
  %2 = add i64 %0, 7
  %3 = and i64 %2, -8
  ret i64 %3
}
attributes #1 = { nounwind }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #4 = { noinline }
attributes #5 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #7 = { nounwind }
