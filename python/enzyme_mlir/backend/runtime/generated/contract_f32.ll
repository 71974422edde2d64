; Generated from contract_f32.c by tools/generate-runtime. Do not edit.
%struct.Contraction = type { [3 x ptr], ptr, i32, i8, i32, i64, ptr }
%struct.Loop = type { i64, [3 x i64] }
%struct.Plan = type { %struct.Index, %struct.Index, %struct.Index, %struct.Index, i32, i32 }
%struct.Index = type { [16 x %struct.Loop], i32, i64 }
%struct.Strip = type { [6 x ptr], ptr, [6 x ptr], i64, i64, i64, i8 }
@enzyme.has_threads = external constant i8, align 1
@enzyme.register_bytes = external constant i64, align 8
define void @enzyme.contract.f32(ptr %0, ptr %1, i64 %2, ptr %3, ptr %4, i64 %5, ptr %6, ptr %7, i64 %8, ptr %9, ptr %10, i64 %11, i64 %12, i1 %13, i1 %14) {
  %16 = alloca %struct.Contraction, align 8
  %17 = zext i1 %13 to i8
  call void @llvm.lifetime.start.p0(ptr nonnull %16) #12
  %18 = getelementptr inbounds float, ptr %1, i64 %2
  store ptr %18, ptr %16, align 8
  %19 = getelementptr inbounds nuw i8, ptr %16, i64 8
  %20 = getelementptr inbounds float, ptr %4, i64 %5
  store ptr %20, ptr %19, align 8
  %21 = getelementptr inbounds nuw i8, ptr %16, i64 16
  %22 = getelementptr inbounds float, ptr %7, i64 %8
  store ptr %22, ptr %21, align 8
  %23 = getelementptr inbounds nuw i8, ptr %16, i64 24
  store ptr %10, ptr %23, align 8
  %24 = getelementptr inbounds nuw i8, ptr %16, i64 32
  %25 = trunc i64 %12 to i32
  store i32 %25, ptr %24, align 8
  %26 = getelementptr inbounds nuw i8, ptr %16, i64 36
  store i8 %17, ptr %26, align 4
  %27 = getelementptr inbounds nuw i8, ptr %16, i64 37
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(3) %27, i8 0, i64 3, i1 false)
  %28 = getelementptr inbounds nuw i8, ptr %16, i64 40
  store i32 0, ptr %28, align 8
  %29 = getelementptr inbounds nuw i8, ptr %16, i64 44
  store i32 0, ptr %29, align 4
  %30 = getelementptr inbounds nuw i8, ptr %16, i64 48
  store i64 1, ptr %30, align 8
  %31 = getelementptr inbounds nuw i8, ptr %16, i64 56
  store ptr null, ptr %31, align 8
  %32 = load i8, ptr @enzyme.has_threads, align 1
  %33 = trunc nuw i8 %32 to i1
  %.not = xor i1 %33, true
  %.not26 = xor i1 %14, true
  %brmerge = select i1 %.not, i1 true, i1 %.not26
  br i1 %brmerge, label %60, label %34
34:
  %.025 = phi i32 [ %42, %37 ], [ 0, %15 ]
  %.0 = phi double [ %41, %37 ], [ 1.000000e+00, %15 ]
  %35 = zext nneg i32 %.025 to i64
  %36 = icmp sgt i64 %12, %35
  br i1 %36, label %37, label %43
37:
  %38 = getelementptr inbounds nuw %struct.Loop, ptr %10, i64 %35
  %39 = load i64, ptr %38, align 8
  %40 = sitofp i64 %39 to double
  %41 = fmul double %.0, %40
  %42 = add nuw nsw i32 %.025, 1
  br label %34
43:
  %44 = fcmp olt double %.0, 0x4140000000000000
  br i1 %44, label %51, label %45
45:
  %46 = fmul double %.0, 0x3EB0000000000000
  %47 = call i64 @enzyme.threads()
  %48 = sitofp i64 %47 to double
  %49 = call double @llvm.minnum.f64(double %46, double %48)
  %50 = fptosi double %49 to i64
  br label %51
51:
  %52 = phi i64 [ %50, %45 ], [ 1, %43 ]
  %53 = call i32 @loop_to_divide(ptr %10, i32 %25, i64 %52)
  %54 = icmp sgt i32 %53, -1
  br i1 %54, label %55, label %60
55:
  store i32 %53, ptr %28, align 8
  %56 = zext nneg i32 %53 to i64
  %57 = getelementptr inbounds nuw %struct.Loop, ptr %10, i64 %56
  %58 = load i64, ptr %57, align 8
  %59 = call i64 @llvm.smin.i64(i64 %52, i64 %58)
  store i64 %59, ptr %30, align 8
  br label %60
60:
  %61 = load i64, ptr %30, align 8
  %62 = mul i64 %61, 329024
  %63 = call ptr @enzyme.allocate(i64 %62)
  store ptr %63, ptr %31, align 8
  %64 = load i8, ptr @enzyme.has_threads, align 1
  %65 = trunc nuw i8 %64 to i1
  br i1 %65, label %66, label %68
66:
  %67 = load i64, ptr %30, align 8
  call void @enzyme.run_shares(ptr nonnull @contract_share, ptr nonnull %16, i64 %67)
  br label %69
68:
  call void @contract_share(ptr nonnull %16, i64 0)
  br label %69
69:
  %70 = load ptr, ptr %31, align 8
  call void @enzyme.free(ptr %70)
  call void @llvm.lifetime.end.p0(ptr nonnull %16) #12
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #2
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
declare i64 @enzyme.threads()
declare double @llvm.minnum.f64(double, double) #3
define internal i32 @loop_to_divide(ptr %0, i32 %1, i64 %2) {
  br label %4
4:
  %.042 = phi i32 [ -1, %3 ], [ %.143, %55 ]
  %.040 = phi i64 [ 9223372036854775807, %3 ], [ %.141, %55 ]
  %.036 = phi i32 [ undef, %3 ], [ %.1, %55 ]
  br label %5
5:
  %.038 = phi i32 [ -1, %4 ], [ %.139, %30 ]
  %.037 = phi i32 [ 0, %4 ], [ %31, %30 ]
  %6 = icmp slt i32 %.037, %1
  br i1 %6, label %7, label %32
7:
  %8 = zext nneg i32 %.037 to i64
  %9 = getelementptr inbounds nuw %struct.Loop, ptr %0, i64 %8
  %10 = load i64, ptr %9, align 8
  %11 = icmp sgt i64 %10, 1
  br i1 %11, label %12, label %16
12:
  %13 = getelementptr inbounds nuw i8, ptr %9, i64 24
  %14 = load i64, ptr %13, align 8
  %15 = call i64 @magnitude(i64 %14)
  br label %16
16:
  %17 = phi i64 [ %15, %12 ], [ 0, %7 ]
  %18 = icmp slt i64 %17, %.040
  br i1 %18, label %19, label %30
19:
  %20 = icmp slt i32 %.038, 0
  br i1 %20, label %27, label %21
21:
  %22 = zext nneg i32 %.038 to i64
  %23 = getelementptr inbounds nuw %struct.Loop, ptr %0, i64 %22
  %24 = getelementptr inbounds nuw i8, ptr %23, i64 24
  %25 = load i64, ptr %24, align 8
  %26 = call i64 @magnitude(i64 %25)
  br label %27
27:
  %28 = phi i64 [ %26, %21 ], [ 0, %19 ]
  %29 = icmp sgt i64 %17, %28
  %spec.select = select i1 %29, i32 %.037, i32 %.038
  br label %30
30:
  %.139 = phi i32 [ %.038, %16 ], [ %spec.select, %27 ]
  %31 = add nuw nsw i32 %.037, 1
  br label %5
32:
  %33 = icmp slt i32 %.038, 0
  br i1 %33, label %55, label %34
34:
  %35 = zext nneg i32 %.038 to i64
  %36 = getelementptr inbounds nuw %struct.Loop, ptr %0, i64 %35
  %37 = call i1 @clears_the_rest(ptr %36, ptr %0, i32 %1)
  br i1 %37, label %38, label %55
38:
  %39 = load i64, ptr %36, align 8
  %40 = srem i64 %39, %2
  %41 = icmp ne i64 %40, 0
  %42 = shl nsw i64 %2, 2
  %.not = icmp slt i64 %39, %42
  %or.cond = select i1 %41, i1 %.not, i1 false
  br i1 %or.cond, label %43, label %55
43:
  %44 = icmp slt i32 %.042, 0
  br i1 %44, label %50, label %45
45:
  %46 = zext nneg i32 %.042 to i64
  %47 = getelementptr inbounds nuw %struct.Loop, ptr %0, i64 %46
  %48 = load i64, ptr %47, align 8
  %49 = icmp sgt i64 %39, %48
  br i1 %49, label %50, label %51
50:
  br label %51
51:
  %.2 = phi i32 [ %.038, %50 ], [ %.042, %45 ]
  %52 = getelementptr inbounds nuw i8, ptr %36, i64 24
  %53 = load i64, ptr %52, align 8
  %54 = call i64 @magnitude(i64 %53)
  br label %55
55:
  %.143 = phi i32 [ %.2, %51 ], [ %.042, %32 ], [ %.042, %34 ], [ %.042, %38 ]
  %.141 = phi i64 [ %54, %51 ], [ %.040, %32 ], [ %.040, %34 ], [ %.040, %38 ]
  %.1 = phi i32 [ %.036, %51 ], [ %.042, %32 ], [ %.042, %34 ], [ %.038, %38 ]
  %.0 = phi i1 [ false, %51 ], [ true, %32 ], [ true, %34 ], [ true, %38 ]
  %cond = icmp eq i1 %.0, false
  br i1 %cond, label %4, label %56
56:
  ret i32 %.1
}
declare i64 @llvm.smin.i64(i64, i64) #3
declare ptr @enzyme.allocate(i64)
declare void @enzyme.run_shares(ptr, ptr, i64)
define internal void @contract_share(ptr %0, i64 %1) {
  %3 = alloca [16 x %struct.Loop], align 8
  %4 = alloca %struct.Plan, align 8
  %5 = alloca [3 x ptr], align 8
  %6 = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %8 = load ptr, ptr %7, align 8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %10 = load i32, ptr %9, align 8
  %11 = sext i32 %10 to i64
  %12 = shl nsw i64 %11, 5
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull align 8 %3, ptr align 8 %8, i64 %12, i1 false)
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %14 = load i32, ptr %13, align 8
  %15 = sext i32 %14 to i64
  %16 = getelementptr inbounds %struct.Loop, ptr %3, i64 %15
  %17 = load i64, ptr %16, align 8
  %18 = mul nsw i64 %17, %1
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %20 = load i64, ptr %19, align 8
  %21 = sdiv i64 %18, %20
  %22 = add nsw i64 %1, 1
  %23 = mul nsw i64 %17, %22
  %24 = sdiv i64 %23, %20
  %25 = sub nsw i64 %24, %21
  store i64 %25, ptr %16, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  %26 = load i32, ptr %9, align 8
  call void @classify(ptr nonnull %4, ptr nonnull %3, i32 %26)
  %27 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %28 = load ptr, ptr %27, align 8
  %29 = mul i64 %1, 329024
  %30 = getelementptr inbounds nuw i8, ptr %28, i64 %29
  br label %31
31:
  %.034 = phi i64 [ 0, %2 ], [ %37, %33 ]
  %32 = icmp samesign ult i64 %.034, 288
  br i1 %32, label %33, label %38
33:
  %34 = mul nuw nsw i64 %.034, 12
  %35 = getelementptr inbounds nuw i8, ptr %30, i64 275968
  %36 = getelementptr inbounds nuw i64, ptr %35, i64 %.034
  store i64 %34, ptr %36, align 8
  %37 = add nuw nsw i64 %.034, 1
  br label %31
38:
  %.033 = phi i64 [ %74, %58 ], [ 0, %31 ]
  %39 = getelementptr inbounds nuw i8, ptr %4, i64 520
  %40 = load i64, ptr %39, align 8
  %41 = icmp slt i64 %.033, %40
  br i1 %41, label %42, label %75
42:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  br label %43
43:
  %.0 = phi i32 [ 0, %42 ], [ %57, %45 ]
  %44 = icmp samesign ult i32 %.0, 3
  br i1 %44, label %45, label %58
45:
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @list_offsets(ptr nonnull %6, ptr nonnull %4, i32 %.0, i64 %.033, i64 1)
  %46 = zext nneg i32 %.0 to i64
  %47 = getelementptr inbounds nuw ptr, ptr %0, i64 %46
  %48 = load ptr, ptr %47, align 8
  %49 = getelementptr inbounds nuw i8, ptr %16, i64 8
  %50 = getelementptr inbounds nuw i64, ptr %49, i64 %46
  %51 = load i64, ptr %50, align 8
  %52 = mul nsw i64 %21, %51
  %53 = getelementptr inbounds float, ptr %48, i64 %52
  %54 = load i64, ptr %6, align 8
  %55 = getelementptr inbounds float, ptr %53, i64 %54
  %56 = getelementptr inbounds nuw ptr, ptr %5, i64 %46
  store ptr %55, ptr %56, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  %57 = add nuw nsw i32 %.0, 1
  br label %43
58:
  %59 = getelementptr inbounds nuw i8, ptr %4, i64 2112
  %60 = load i32, ptr %59, align 8
  %61 = sext i32 %60 to i64
  %62 = getelementptr inbounds ptr, ptr %5, i64 %61
  %63 = load ptr, ptr %62, align 8
  %64 = getelementptr inbounds nuw i8, ptr %4, i64 2116
  %65 = load i32, ptr %64, align 4
  %66 = sext i32 %65 to i64
  %67 = getelementptr inbounds ptr, ptr %5, i64 %66
  %68 = load ptr, ptr %67, align 8
  %69 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %70 = load ptr, ptr %69, align 8
  %71 = getelementptr inbounds nuw i8, ptr %0, i64 36
  %72 = load i8, ptr %71, align 4
  %73 = trunc nuw i8 %72 to i1
  call void @multiply_matrices(ptr nonnull %4, ptr %30, ptr %63, ptr %68, ptr %70, i1 %73)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  %74 = add nuw nsw i64 %.033, 1
  br label %38
75:
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  ret void
}
declare void @enzyme.free(ptr)
define internal i64 @magnitude(i64 %0) #4 {
  %2 = call i64 @llvm.abs.i64(i64 %0, i1 false)
  ret i64 %2
}
define internal i1 @clears_the_rest(ptr %0, ptr %1, i32 %2) #4 {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %5 = load i64, ptr %4, align 8
  %6 = call i64 @magnitude(i64 %5)
  br label %7
7:
  %.014 = phi i64 [ 0, %3 ], [ %.1, %23 ]
  %.0 = phi ptr [ %1, %3 ], [ %24, %23 ]
  %8 = sext i32 %2 to i64
  %9 = getelementptr inbounds %struct.Loop, ptr %1, i64 %8
  %10 = icmp ult ptr %.0, %9
  br i1 %10, label %11, label %25
11:
  %.not = icmp eq ptr %.0, %0
  br i1 %.not, label %23, label %12
12:
  %13 = getelementptr inbounds nuw i8, ptr %.0, i64 24
  %14 = load i64, ptr %13, align 8
  %15 = call i64 @magnitude(i64 %14)
  %.not15 = icmp sgt i64 %15, %6
  br i1 %.not15, label %23, label %16
16:
  %17 = load i64, ptr %.0, align 8
  %18 = add nsw i64 %17, -1
  %19 = load i64, ptr %13, align 8
  %20 = call i64 @magnitude(i64 %19)
  %21 = mul nsw i64 %18, %20
  %22 = add nsw i64 %.014, %21
  br label %23
23:
  %.1 = phi i64 [ %22, %16 ], [ %.014, %12 ], [ %.014, %11 ]
  %24 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  br label %7
25:
  %26 = icmp sgt i64 %6, %.014
  ret i1 %26
}
declare i64 @llvm.abs.i64(i64, i1 immarg) #5
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #6
define internal void @classify(ptr %0, ptr %1, i32 %2) {
  %4 = alloca [2 x %struct.Index], align 8
  %.sroa.0 = alloca { [16 x %struct.Loop], i32 }, align 8
  %5 = alloca %struct.Loop, align 8
  %6 = alloca %struct.Loop, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(1056) %4, i8 0, i64 1056, i1 false)
  %7 = getelementptr inbounds nuw i8, ptr %4, i64 520
  store i64 1, ptr %7, align 8
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 528
  %9 = getelementptr inbounds nuw i8, ptr %4, i64 1048
  store i64 1, ptr %9, align 8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 1584
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(520) %.sroa.0, i8 0, i64 520, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(520) %10, ptr noundef nonnull align 8 dereferenceable(520) %.sroa.0, i64 520, i1 false)
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 2104
  store i64 1, ptr %.sroa.2.0..sroa_idx, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(528) %0, ptr noundef nonnull align 8 dereferenceable(528) %10, i64 528, i1 false)
  br label %11
11:
  %.034 = phi ptr [ %1, %3 ], [ %30, %29 ]
  %12 = sext i32 %2 to i64
  %13 = getelementptr inbounds %struct.Loop, ptr %1, i64 %12
  %14 = icmp ult ptr %.034, %13
  br i1 %14, label %15, label %31
15:
  %16 = load i64, ptr %.034, align 8
  %17 = icmp sgt i64 %16, 1
  br i1 %17, label %18, label %29
18:
  %19 = getelementptr inbounds nuw i8, ptr %.034, i64 8
  %20 = getelementptr inbounds nuw i8, ptr %.034, i64 24
  %21 = load i64, ptr %20, align 8
  %.not35 = icmp eq i64 %21, 0
  br i1 %.not35, label %29, label %22
22:
  %23 = getelementptr inbounds nuw i8, ptr %.034, i64 16
  %24 = load i64, ptr %23, align 8
  %.not36 = icmp eq i64 %24, 0
  br i1 %.not36, label %27, label %25
25:
  %26 = load i64, ptr %19, align 8
  %.not37 = icmp eq i64 %26, 0
  %. = select i1 %.not37, ptr %8, ptr %0
  br label %27
27:
  %28 = phi ptr [ %., %25 ], [ %4, %22 ]
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(32) %5, ptr noundef nonnull align 8 dereferenceable(32) %.034, i64 32, i1 false)
  call void @insert(ptr %28, ptr dead_on_return nonnull %5, i32 2)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  br label %29
29:
  %30 = getelementptr inbounds nuw i8, ptr %.034, i64 32
  br label %11
31:
  %32 = call i64 @run_length(ptr nonnull %4, i32 2)
  %33 = call i64 @run_length(ptr nonnull %8, i32 2)
  %34 = call i64 @llvm.smax.i64(i64 %32, i64 %33)
  %35 = icmp sgt i64 %34, 3
  %36 = icmp sgt i64 %32, %33
  %37 = load i64, ptr %7, align 8
  %38 = load i64, ptr %9, align 8
  %39 = icmp sgt i64 %37, %38
  %.in = select i1 %35, i1 %36, i1 %39
  %40 = zext i1 %.in to i32
  %41 = getelementptr inbounds nuw i8, ptr %0, i64 2112
  store i32 %40, ptr %41, align 8
  %not..in = xor i1 %.in, true
  %42 = zext i1 %not..in to i32
  %43 = getelementptr inbounds nuw i8, ptr %0, i64 2116
  store i32 %42, ptr %43, align 4
  %44 = getelementptr inbounds nuw i8, ptr %0, i64 528
  %45 = zext i1 %.in to i64
  %46 = getelementptr inbounds nuw %struct.Index, ptr %4, i64 %45
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(528) %44, ptr noundef nonnull align 8 dereferenceable(528) %46, i64 528, i1 false)
  %47 = getelementptr inbounds nuw i8, ptr %0, i64 1056
  %48 = zext i1 %not..in to i64
  %49 = getelementptr inbounds nuw %struct.Index, ptr %4, i64 %48
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(528) %47, ptr noundef nonnull align 8 dereferenceable(528) %49, i64 528, i1 false)
  br label %50
50:
  %.0 = phi ptr [ %1, %31 ], [ %61, %60 ]
  %51 = icmp ult ptr %.0, %13
  br i1 %51, label %52, label %62
52:
  %53 = load i64, ptr %.0, align 8
  %54 = icmp sgt i64 %53, 1
  br i1 %54, label %55, label %60
55:
  %56 = getelementptr inbounds nuw i8, ptr %.0, i64 24
  %57 = load i64, ptr %56, align 8
  %.not = icmp eq i64 %57, 0
  br i1 %.not, label %58, label %60
58:
  %59 = load i32, ptr %41, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(32) %6, ptr noundef nonnull align 8 dereferenceable(32) %.0, i64 32, i1 false)
  call void @insert(ptr nonnull %10, ptr dead_on_return nonnull %6, i32 %59)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  br label %60
60:
  %61 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  br label %50
62:
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret void
}
define internal void @list_offsets(ptr noalias %0, ptr %1, i32 %2, i64 %3, i64 %4) #7 {
  %6 = alloca [16 x i64], align 8
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 512
  %8 = load i32, ptr %7, align 8
  %9 = icmp eq i32 %8, 0
  br i1 %9, label %10, label %11
10:
  store i64 0, ptr %0, align 8
  br label %89
11:
  %12 = add nsw i32 %8, -1
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  br label %13
13:
  %.060 = phi i32 [ %12, %11 ], [ %28, %15 ]
  %.058 = phi i64 [ 0, %11 ], [ %26, %15 ]
  %.057 = phi i64 [ %3, %11 ], [ %27, %15 ]
  %14 = icmp sgt i32 %.060, -1
  br i1 %14, label %15, label %29
15:
  %16 = zext nneg i32 %.060 to i64
  %17 = getelementptr inbounds nuw %struct.Loop, ptr %1, i64 %16
  %18 = load i64, ptr %17, align 8
  %19 = srem i64 %.057, %18
  %20 = getelementptr inbounds nuw i64, ptr %6, i64 %16
  store i64 %19, ptr %20, align 8
  %21 = getelementptr inbounds nuw i8, ptr %17, i64 8
  %22 = sext i32 %2 to i64
  %23 = getelementptr inbounds i64, ptr %21, i64 %22
  %24 = load i64, ptr %23, align 8
  %25 = mul nsw i64 %19, %24
  %26 = add nsw i64 %.058, %25
  %27 = sdiv i64 %.057, %18
  %28 = add nsw i32 %.060, -1
  br label %13
29:
  %30 = getelementptr inbounds i64, ptr %0, i64 %4
  br label %31
31:
  %.159 = phi i64 [ %.058, %29 ], [ %.3, %.critedge ]
  %.056 = phi ptr [ %0, %29 ], [ %.1, %.critedge ]
  %32 = icmp ult ptr %.056, %30
  br i1 %32, label %33, label %88
33:
  %34 = ptrtoint ptr %30 to i64
  %35 = ptrtoint ptr %.056 to i64
  %36 = sub i64 %34, %35
  %37 = ashr exact i64 %36, 3
  %38 = sext i32 %12 to i64
  %39 = getelementptr inbounds %struct.Loop, ptr %1, i64 %38
  %40 = load i64, ptr %39, align 8
  %41 = getelementptr inbounds i64, ptr %6, i64 %38
  %42 = load i64, ptr %41, align 8
  %43 = sub nsw i64 %40, %42
  %44 = call i64 @llvm.smin.i64(i64 %37, i64 %43)
  %45 = getelementptr inbounds nuw i8, ptr %39, i64 8
  %46 = sext i32 %2 to i64
  %47 = getelementptr inbounds i64, ptr %45, i64 %46
  %48 = load i64, ptr %47, align 8
  br label %49
49:
  %.2 = phi i64 [ %.159, %33 ], [ %54, %51 ]
  %.1 = phi ptr [ %.056, %33 ], [ %52, %51 ]
  %.055 = phi i64 [ 0, %33 ], [ %53, %51 ]
  %50 = icmp slt i64 %.055, %44
  br i1 %50, label %51, label %55
51:
  store i64 %.2, ptr %.1, align 8
  %52 = getelementptr inbounds nuw i8, ptr %.1, i64 8
  %53 = add nuw nsw i64 %.055, 1
  %54 = add nsw i64 %.2, %48
  br label %49
55:
  %56 = load i64, ptr %41, align 8
  %57 = add nsw i64 %56, %44
  store i64 %57, ptr %41, align 8
  br label %58
58:
  %.3 = phi i64 [ %.2, %55 ], [ %86, %67 ]
  %.0 = phi i32 [ %12, %55 ], [ %87, %67 ]
  %59 = icmp sgt i32 %.0, 0
  br i1 %59, label %60, label %.critedge
60:
  %61 = zext nneg i32 %.0 to i64
  %62 = getelementptr inbounds nuw i64, ptr %6, i64 %61
  %63 = load i64, ptr %62, align 8
  %64 = getelementptr inbounds nuw %struct.Loop, ptr %1, i64 %61
  %65 = load i64, ptr %64, align 8
  %66 = icmp eq i64 %63, %65
  br i1 %66, label %67, label %.critedge
67:
  %68 = add nsw i32 %.0, -1
  %69 = sext i32 %68 to i64
  %70 = getelementptr inbounds %struct.Loop, ptr %1, i64 %69
  %71 = getelementptr inbounds nuw i8, ptr %70, i64 8
  %72 = getelementptr inbounds i64, ptr %71, i64 %46
  %73 = load i64, ptr %72, align 8
  %74 = sext i32 %.0 to i64
  %75 = getelementptr inbounds i64, ptr %6, i64 %74
  %76 = load i64, ptr %75, align 8
  %77 = getelementptr inbounds %struct.Loop, ptr %1, i64 %74
  %78 = getelementptr inbounds nuw i8, ptr %77, i64 8
  %79 = getelementptr inbounds i64, ptr %78, i64 %46
  %80 = load i64, ptr %79, align 8
  store i64 0, ptr %75, align 8
  %81 = getelementptr inbounds i64, ptr %6, i64 %69
  %82 = load i64, ptr %81, align 8
  %83 = add nsw i64 %82, 1
  store i64 %83, ptr %81, align 8
  %84 = mul nsw i64 %76, %80
  %85 = sub nsw i64 %73, %84
  %86 = add nsw i64 %.3, %85
  %87 = add nsw i32 %.0, -1
  br label %58
.critedge:
  br label %31
88:
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  br label %89
89:
  ret void
}
define internal void @multiply_matrices(ptr %0, ptr %1, ptr %2, ptr %3, ptr %4, i1 %5) {
  %.sroa.0 = alloca { [6 x ptr], ptr, [6 x ptr], i64 }, align 8
  %.sroa.7 = alloca [7 x i8], align 4
  %7 = alloca %struct.Strip, align 8
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 1584
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 2104
  %10 = load i64, ptr %9, align 8
  %11 = call i64 @part_of(i64 %10, i64 288, i64 4)
  %12 = load i64, ptr @enzyme.register_bytes, align 8
  %13 = icmp eq i64 %12, 64
  %14 = select i1 %13, i64 64, i64 16
  %15 = sdiv i64 4096, %11
  %16 = shl nsw i64 %15, 4
  %17 = or disjoint i64 %16, 1
  %18 = call i64 @divide_up(i64 %17, i64 %14)
  %19 = select i1 %13, i64 6, i64 4
  %20 = shl i64 %18, %19
  %21 = sub nsw i64 %20, %14
  %22 = call i64 @llvm.smin.i64(i64 %21, i64 1024)
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 1056
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 1576
  %25 = load i64, ptr %24, align 8
  %26 = call i64 @part_of(i64 %25, i64 %22, i64 %14)
  br label %27
27:
  %.067 = phi i64 [ 0, %6 ], [ %70, %69 ]
  %28 = load i64, ptr %24, align 8
  %29 = icmp slt i64 %.067, %28
  br i1 %29, label %30, label %71
30:
  %31 = sub nsw i64 %28, %.067
  %32 = call i64 @llvm.smin.i64(i64 %26, i64 %31)
  %33 = call i64 @divide_up(i64 %32, i64 16)
  %34 = getelementptr inbounds nuw i8, ptr %1, i64 295168
  %35 = getelementptr inbounds nuw i8, ptr %0, i64 2116
  %36 = load i32, ptr %35, align 4
  call void @list(ptr nonnull %34, ptr nonnull %23, i32 %36, i64 %.067, i64 %32, i64 16)
  %37 = getelementptr inbounds nuw i8, ptr %1, i64 320512
  call void @list(ptr nonnull %37, ptr nonnull %23, i32 2, i64 %.067, i64 %32, i64 16)
  br label %38
38:
  %.069 = phi i64 [ 0, %30 ], [ %46, %40 ]
  %39 = icmp slt i64 %.069, %33
  br i1 %39, label %40, label %47
40:
  %41 = shl nsw i64 %.069, 4
  %42 = call i1 @are_adjacent(ptr nonnull %37, i64 %41, i64 16)
  %43 = getelementptr inbounds nuw i8, ptr %1, i64 328960
  %44 = getelementptr inbounds nuw i8, ptr %43, i64 %.069
  %45 = zext i1 %42 to i8
  store i8 %45, ptr %44, align 1
  %46 = add nuw nsw i64 %.069, 1
  br label %38
47:
  %.068 = phi i64 [ %68, %65 ], [ 0, %38 ]
  %48 = load i64, ptr %9, align 8
  %49 = icmp slt i64 %.068, %48
  br i1 %49, label %50, label %69
50:
  %51 = sub nsw i64 %48, %.068
  %52 = call i64 @llvm.smin.i64(i64 %11, i64 %51)
  %53 = getelementptr inbounds nuw i8, ptr %1, i64 286720
  %54 = getelementptr inbounds nuw i8, ptr %0, i64 2112
  %55 = load i32, ptr %54, align 8
  call void @list(ptr nonnull %53, ptr nonnull %8, i32 %55, i64 %.068, i64 %52, i64 4)
  %56 = getelementptr inbounds nuw i8, ptr %1, i64 303616
  %57 = load i32, ptr %35, align 4
  call void @list(ptr nonnull %56, ptr nonnull %8, i32 %57, i64 %.068, i64 %52, i64 4)
  br label %58
58:
  %.0 = phi i64 [ 0, %50 ], [ %64, %60 ]
  %59 = icmp slt i64 %.0, %33
  br i1 %59, label %60, label %65
60:
  %61 = mul nsw i64 %.0, %52
  %62 = getelementptr inbounds <16 x float>, ptr %1, i64 %61
  %63 = shl nsw i64 %.0, 4
  call void @pack(ptr %62, i32 16, ptr %3, ptr nonnull %34, i64 %63, ptr nonnull %56, i64 %52)
  %64 = add nuw nsw i64 %.0, 1
  br label %58
65:
  call void @llvm.lifetime.start.p0(ptr nonnull %.sroa.0)
  call void @llvm.lifetime.start.p0(ptr nonnull %.sroa.7)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(112) %.sroa.0, i8 0, i64 112, i1 false)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(7) %.sroa.7, i8 0, i64 7, i1 false)
  %66 = icmp eq i64 %.068, 0
  %spec.select = select i1 %5, i1 %66, i1 false
  %67 = zext i1 %spec.select to i8
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(112) %7, ptr noundef nonnull align 8 dereferenceable(112) %.sroa.0, i64 112, i1 false)
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 112
  store i64 %32, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 120
  store i64 %52, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 128
  store i8 %67, ptr %.sroa.6.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %7, i64 129
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %.sroa.7.0..sroa_idx, ptr noundef nonnull align 4 dereferenceable(7) %.sroa.7, i64 7, i1 false)
  call void @multiply_rows(ptr %0, ptr %1, ptr dead_on_return nonnull %7, ptr %2, ptr %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %.sroa.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.sroa.7)
  %68 = add nsw i64 %.068, %11
  br label %47
69:
  %70 = add nsw i64 %.067, %26
  br label %27
71:
  ret void
}
define internal void @insert(ptr %0, ptr dead_on_return %1, i32 %2) #4 {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 512
  %5 = load i32, ptr %4, align 8
  %6 = add nsw i32 %5, 1
  store i32 %6, ptr %4, align 8
  br label %7
7:
  %.0 = phi i32 [ %5, %3 ], [ %28, %22 ]
  %8 = icmp sgt i32 %.0, 0
  br i1 %8, label %9, label %.critedge
9:
  %10 = zext nneg i32 %.0 to i64
  %11 = getelementptr %struct.Loop, ptr %0, i64 %10
  %12 = getelementptr i8, ptr %11, i64 -24
  %13 = sext i32 %2 to i64
  %14 = getelementptr inbounds i64, ptr %12, i64 %13
  %15 = load i64, ptr %14, align 8
  %16 = call i64 @magnitude(i64 %15)
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %18 = getelementptr inbounds i64, ptr %17, i64 %13
  %19 = load i64, ptr %18, align 8
  %20 = call i64 @magnitude(i64 %19)
  %21 = icmp slt i64 %16, %20
  br i1 %21, label %22, label %.critedge
22:
  %23 = sext i32 %.0 to i64
  %24 = getelementptr inbounds %struct.Loop, ptr %0, i64 %23
  %25 = sext i32 %.0 to i64
  %26 = getelementptr %struct.Loop, ptr %0, i64 %25
  %27 = getelementptr i8, ptr %26, i64 -32
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(32) %24, ptr noundef nonnull align 8 dereferenceable(32) %27, i64 32, i1 false)
  %28 = add nsw i32 %.0, -1
  br label %7
.critedge:
  %29 = sext i32 %.0 to i64
  %30 = getelementptr inbounds %struct.Loop, ptr %0, i64 %29
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(32) %30, ptr noundef nonnull align 8 dereferenceable(32) %1, i64 32, i1 false)
  %31 = load i64, ptr %1, align 8
  %32 = getelementptr inbounds nuw i8, ptr %0, i64 520
  %33 = load i64, ptr %32, align 8
  %34 = mul nsw i64 %33, %31
  store i64 %34, ptr %32, align 8
  ret void
}
define internal i64 @run_length(ptr %0, i32 %1) #4 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 512
  %4 = load i32, ptr %3, align 8
  br label %5
5:
  %.010 = phi i64 [ 1, %2 ], [ %19, %15 ]
  %.0.in = phi i32 [ %4, %2 ], [ %.0, %15 ]
  %.0 = add nsw i32 %.0.in, -1
  %6 = icmp sgt i32 %.0.in, 0
  br i1 %6, label %7, label %.critedge
7:
  %8 = sext i32 %.0 to i64
  %9 = getelementptr inbounds %struct.Loop, ptr %0, i64 %8
  %10 = getelementptr inbounds nuw i8, ptr %9, i64 8
  %11 = sext i32 %1 to i64
  %12 = getelementptr inbounds i64, ptr %10, i64 %11
  %13 = load i64, ptr %12, align 8
  %14 = icmp eq i64 %13, %.010
  br i1 %14, label %15, label %.critedge
15:
  %16 = sext i32 %.0 to i64
  %17 = getelementptr inbounds %struct.Loop, ptr %0, i64 %16
  %18 = load i64, ptr %17, align 8
  %19 = mul nsw i64 %.010, %18
  br label %5
.critedge:
  ret i64 %.010
}
declare i64 @llvm.smax.i64(i64, i64) #3
define internal i64 @part_of(i64 %0, i64 %1, i64 %2) {
  %4 = call i64 @divide_up(i64 %0, i64 %1)
  %5 = mul nsw i64 %4, %2
  %6 = call i64 @divide_up(i64 %0, i64 %5)
  %7 = mul nsw i64 %6, %2
  ret i64 %7
}
define internal i64 @divide_up(i64 %0, i64 %1) #4 {
  %3 = add nsw i64 %0, %1
  %4 = add nsw i64 %3, -1
  %5 = sdiv i64 %4, %1
  ret i64 %5
}
define internal void @list(ptr %0, ptr %1, i32 %2, i64 %3, i64 %4, i64 %5) #7 {
  %7 = call i64 @divide_up(i64 %4, i64 %5)
  %8 = mul nsw i64 %7, %5
  call void @list_offsets(ptr %0, ptr %1, i32 %2, i64 %3, i64 %4)
  br label %9
9:
  %.033 = phi i64 [ %4, %6 ], [ %16, %11 ]
  %10 = icmp slt i64 %.033, %8
  br i1 %10, label %11, label %17
11:
  %12 = getelementptr i64, ptr %0, i64 %4
  %13 = getelementptr i8, ptr %12, i64 -8
  %14 = load i64, ptr %13, align 8
  %15 = getelementptr inbounds i64, ptr %0, i64 %.033
  store i64 %14, ptr %15, align 8
  %16 = add nsw i64 %.033, 1
  br label %9
17:
  %.0 = phi i64 [ %45, %39 ], [ 0, %9 ]
  %18 = icmp slt i64 %.0, %8
  br i1 %18, label %19, label %46
19:
  %20 = getelementptr inbounds nuw i64, ptr %0, i64 %.0
  %21 = getelementptr inbounds nuw i8, ptr %20, i64 8
  %22 = load i64, ptr %21, align 8
  %23 = getelementptr inbounds nuw i64, ptr %0, i64 %.0
  %24 = load i64, ptr %23, align 8
  %25 = add nsw i64 %24, 1
  %26 = icmp eq i64 %22, %25
  br i1 %26, label %27, label %39
27:
  %28 = getelementptr inbounds nuw i64, ptr %0, i64 %.0
  %29 = getelementptr inbounds nuw i8, ptr %28, i64 16
  %30 = load i64, ptr %29, align 8
  %31 = add nsw i64 %24, 2
  %32 = icmp eq i64 %30, %31
  br i1 %32, label %33, label %39
33:
  %34 = getelementptr inbounds nuw i64, ptr %0, i64 %.0
  %35 = getelementptr inbounds nuw i8, ptr %34, i64 24
  %36 = load i64, ptr %35, align 8
  %37 = add nsw i64 %24, 3
  %38 = icmp eq i64 %36, %37
  br label %39
39:
  %40 = phi i1 [ false, %27 ], [ false, %19 ], [ %38, %33 ]
  %41 = getelementptr inbounds nuw i8, ptr %0, i64 8192
  %42 = lshr exact i64 %.0, 2
  %43 = getelementptr inbounds nuw i8, ptr %41, i64 %42
  %44 = zext i1 %40 to i8
  store i8 %44, ptr %43, align 1
  %45 = add nuw nsw i64 %.0, 4
  br label %17
46:
  ret void
}
define internal i1 @are_adjacent(ptr %0, i64 %1, i64 %2) #4 {
  br label %4
4:
  %.013 = phi i64 [ 0, %3 ], [ %20, %19 ]
  %5 = icmp slt i64 %.013, %2
  br i1 %5, label %6, label %21
6:
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 8192
  %8 = add nsw i64 %1, %.013
  %9 = sdiv i64 %8, 4
  %10 = getelementptr inbounds i8, ptr %7, i64 %9
  %11 = load i8, ptr %10, align 1
  %12 = trunc nuw i8 %11 to i1
  br i1 %12, label %13, label %21
13:
  %14 = getelementptr inbounds i64, ptr %0, i64 %8
  %15 = load i64, ptr %14, align 8
  %16 = getelementptr inbounds i64, ptr %0, i64 %1
  %17 = load i64, ptr %16, align 8
  %18 = add nsw i64 %17, %.013
  %.not = icmp eq i64 %15, %18
  br i1 %.not, label %19, label %21
19:
  %20 = add nuw nsw i64 %.013, 4
  br label %4
21:
  %.0 = phi i32 [ 2, %4 ], [ 1, %13 ], [ 1, %6 ]
  %switch.selectcmp = icmp eq i32 %.0, 2
  %switch.select = select i1 %switch.selectcmp, i1 true, i1 false
  ret i1 %switch.select
}
define internal void @pack(ptr noalias %0, i32 %1, ptr %2, ptr %3, i64 %4, ptr %5, i64 %6) #8 {
  %8 = sext i32 %1 to i64
  %9 = call i1 @are_adjacent(ptr %3, i64 %4, i64 %8)
  br i1 %9, label %10, label %30
10:
  %11 = getelementptr inbounds i64, ptr %3, i64 %4
  %12 = load i64, ptr %11, align 8
  %13 = getelementptr inbounds float, ptr %2, i64 %12
  br label %14
14:
  %.069 = phi i64 [ 0, %10 ], [ %29, %16 ]
  %15 = icmp slt i64 %.069, %6
  br i1 %15, label %16, label %97
16:
  %17 = getelementptr inbounds nuw i64, ptr %5, i64 %.069
  %18 = load i64, ptr %17, align 8
  %19 = getelementptr inbounds float, ptr %13, i64 %18
  %20 = shl nsw i32 %1, 1
  %21 = sext i32 %20 to i64
  %22 = getelementptr inbounds float, ptr %19, i64 %21
  %23 = getelementptr inbounds i8, ptr %22, i64 -4
  call void @llvm.prefetch.p0(ptr nonnull %23, i32 0, i32 2, i32 1)
  %24 = mul nsw i64 %.069, %8
  %25 = getelementptr inbounds float, ptr %0, i64 %24
  %26 = load i64, ptr %17, align 8
  %27 = getelementptr inbounds float, ptr %13, i64 %26
  %28 = shl nsw i64 %8, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %25, ptr align 4 %27, i64 %28, i1 false)
  %29 = add nuw nsw i64 %.069, 1
  br label %14
30:
  %.071 = phi i64 [ %95, %94 ], [ %4, %7 ]
  %.0 = phi ptr [ %96, %94 ], [ %0, %7 ]
  %31 = add nsw i64 %4, %8
  %32 = icmp slt i64 %.071, %31
  br i1 %32, label %33, label %97
33:
  %34 = getelementptr inbounds i64, ptr %3, i64 %.071
  %35 = getelementptr inbounds nuw i8, ptr %3, i64 8192
  %36 = sdiv i64 %.071, 4
  %37 = getelementptr inbounds i8, ptr %35, i64 %36
  %38 = load i8, ptr %37, align 1
  %39 = trunc nuw i8 %38 to i1
  br i1 %39, label %40, label %52
40:
  %.068 = phi i64 [ %51, %42 ], [ 0, %33 ]
  %41 = icmp slt i64 %.068, %6
  br i1 %41, label %42, label %94
42:
  %43 = load i64, ptr %34, align 8
  %44 = getelementptr inbounds float, ptr %2, i64 %43
  %45 = getelementptr inbounds nuw i64, ptr %5, i64 %.068
  %46 = load i64, ptr %45, align 8
  %47 = getelementptr inbounds float, ptr %44, i64 %46
  %48 = load <4 x float>, ptr %47, align 4
  %49 = mul nsw i64 %.068, %8
  %50 = getelementptr inbounds float, ptr %.0, i64 %49
  store <4 x float> %48, ptr %50, align 4
  %51 = add nuw nsw i64 %.068, 1
  br label %40
52:
  %.067 = phi i64 [ %.1, %93 ], [ 0, %33 ]
  %53 = icmp slt i64 %.067, %6
  br i1 %53, label %54, label %94
54:
  %55 = getelementptr inbounds i64, ptr %5, i64 %.067
  %56 = load i64, ptr %55, align 8
  %57 = getelementptr inbounds float, ptr %2, i64 %56
  %58 = and i64 %.067, 3
  %59 = icmp eq i64 %58, 0
  br i1 %59, label %60, label %70
60:
  %61 = getelementptr inbounds nuw i8, ptr %5, i64 8192
  %62 = ashr exact i64 %.067, 2
  %63 = getelementptr inbounds i8, ptr %61, i64 %62
  %64 = load i8, ptr %63, align 1
  %65 = trunc nuw i8 %64 to i1
  br i1 %65, label %66, label %70
66:
  %67 = mul nsw i64 %.067, %8
  %68 = getelementptr inbounds float, ptr %.0, i64 %67
  call void @transpose(ptr %68, i64 %8, ptr %57, ptr %34)
  %69 = add nsw i64 %.067, 4
  br label %93
70:
  %71 = load i64, ptr %34, align 8
  %72 = getelementptr inbounds float, ptr %57, i64 %71
  %73 = load float, ptr %72, align 4
  %74 = insertelement <4 x float> poison, float %73, i64 0
  %75 = getelementptr inbounds nuw i8, ptr %34, i64 8
  %76 = load i64, ptr %75, align 8
  %77 = getelementptr inbounds float, ptr %57, i64 %76
  %78 = load float, ptr %77, align 4
  %79 = insertelement <4 x float> %74, float %78, i64 1
  %80 = getelementptr inbounds nuw i8, ptr %34, i64 16
  %81 = load i64, ptr %80, align 8
  %82 = getelementptr inbounds float, ptr %57, i64 %81
  %83 = load float, ptr %82, align 4
  %84 = insertelement <4 x float> %79, float %83, i64 2
  %85 = getelementptr inbounds nuw i8, ptr %34, i64 24
  %86 = load i64, ptr %85, align 8
  %87 = getelementptr inbounds float, ptr %57, i64 %86
  %88 = load float, ptr %87, align 4
  %89 = insertelement <4 x float> %84, float %88, i64 3
  %90 = add nsw i64 %.067, 1
  %91 = mul nsw i64 %.067, %8
  %92 = getelementptr inbounds float, ptr %.0, i64 %91
  store <4 x float> %89, ptr %92, align 4
  br label %93
93:
  %.1 = phi i64 [ %69, %66 ], [ %90, %70 ]
  br label %52
94:
  %95 = add nsw i64 %.071, 4
  %96 = getelementptr inbounds nuw i8, ptr %.0, i64 16
  br label %30
97:
  ret void
}
define internal void @multiply_rows(ptr %0, ptr %1, ptr dead_on_return %2, ptr %3, ptr %4) {
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 1584
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 2112
  %8 = load i32, ptr %7, align 8
  %9 = call i64 @run_length(ptr nonnull %6, i32 %8)
  %10 = icmp eq i64 %9, 1
  %11 = getelementptr inbounds nuw i8, ptr %1, i64 275968
  %12 = getelementptr inbounds nuw i8, ptr %1, i64 286720
  %13 = select i1 %10, ptr %11, ptr %12
  %14 = getelementptr inbounds nuw i8, ptr %2, i64 48
  store ptr %13, ptr %14, align 8
  br label %15
15:
  %.047 = phi i64 [ 0, %5 ], [ %69, %68 ]
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 1048
  %17 = load i64, ptr %16, align 8
  %18 = icmp slt i64 %.047, %17
  br i1 %18, label %19, label %70
19:
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 528
  %21 = sub nsw i64 %17, %.047
  %22 = call i64 @llvm.smin.i64(i64 %21, i64 12)
  %23 = getelementptr inbounds nuw i8, ptr %1, i64 278272
  %24 = load i32, ptr %7, align 8
  call void @list(ptr nonnull %23, ptr nonnull %20, i32 %24, i64 %.047, i64 %22, i64 12)
  %25 = getelementptr inbounds nuw i8, ptr %1, i64 312064
  call void @list(ptr nonnull %25, ptr nonnull %20, i32 2, i64 %.047, i64 %22, i64 12)
  br i1 %10, label %26, label %31
26:
  %27 = getelementptr inbounds nuw i8, ptr %1, i64 262144
  %28 = getelementptr inbounds nuw i8, ptr %1, i64 286720
  %29 = getelementptr inbounds nuw i8, ptr %2, i64 120
  %30 = load i64, ptr %29, align 8
  call void @pack(ptr nonnull %27, i32 12, ptr %3, ptr nonnull %23, i64 0, ptr nonnull %28, i64 %30)
  br label %31
31:
  br label %32
32:
  %.046 = phi i64 [ 0, %31 ], [ %67, %65 ]
  %33 = icmp slt i64 %.046, %22
  br i1 %33, label %34, label %68
34:
  %35 = sub nsw i64 %22, %.046
  %36 = icmp slt i64 %21, 9
  %37 = select i1 %36, i64 4, i64 6
  %38 = call i64 @llvm.smin.i64(i64 %35, i64 %37)
  %39 = getelementptr inbounds nuw i8, ptr %2, i64 104
  store i64 %38, ptr %39, align 8
  br label %40
40:
  %.0 = phi i32 [ 0, %34 ], [ %64, %54 ]
  %41 = icmp samesign ult i32 %.0, 6
  br i1 %41, label %42, label %65
42:
  br i1 %10, label %43, label %48
43:
  %44 = getelementptr inbounds nuw i8, ptr %1, i64 262144
  %45 = getelementptr inbounds float, ptr %44, i64 %.046
  %46 = zext nneg i32 %.0 to i64
  %47 = getelementptr inbounds nuw float, ptr %45, i64 %46
  br label %54
48:
  %49 = zext nneg i32 %.0 to i64
  %50 = getelementptr i64, ptr %23, i64 %.046
  %51 = getelementptr i64, ptr %50, i64 %49
  %52 = load i64, ptr %51, align 8
  %53 = getelementptr inbounds float, ptr %3, i64 %52
  br label %54
54:
  %55 = phi ptr [ %47, %43 ], [ %53, %48 ]
  %56 = zext nneg i32 %.0 to i64
  %57 = getelementptr inbounds nuw ptr, ptr %2, i64 %56
  store ptr %55, ptr %57, align 8
  %58 = getelementptr i64, ptr %25, i64 %.046
  %59 = getelementptr i64, ptr %58, i64 %56
  %60 = load i64, ptr %59, align 8
  %61 = getelementptr inbounds float, ptr %4, i64 %60
  %62 = getelementptr inbounds nuw i8, ptr %2, i64 56
  %63 = getelementptr inbounds nuw ptr, ptr %62, i64 %56
  store ptr %61, ptr %63, align 8
  %64 = add nuw nsw i32 %.0, 1
  br label %40
65:
  call void @multiply_strip(ptr %2, ptr %1)
  %66 = load i64, ptr %39, align 8
  %67 = add nsw i64 %.046, %66
  br label %32
68:
  %69 = add nuw nsw i64 %.047, 12
  br label %15
70:
  ret void
}
declare void @llvm.prefetch.p0(ptr readonly captures(none), i32 immarg, i32 immarg, i32 immarg) #9
define internal void @transpose(ptr %0, i64 %1, ptr %2, ptr %3) #10 {
  %5 = alloca [4 x <4 x float>], align 4
  %6 = alloca [2 x <4 x float>], align 4
  %7 = alloca [2 x <4 x float>], align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  br label %8
8:
  %.020 = phi i32 [ 0, %4 ], [ %17, %10 ]
  %9 = icmp samesign ult i32 %.020, 4
  br i1 %9, label %10, label %18
10:
  %11 = zext nneg i32 %.020 to i64
  %12 = getelementptr inbounds nuw i64, ptr %3, i64 %11
  %13 = load i64, ptr %12, align 8
  %14 = getelementptr inbounds float, ptr %2, i64 %13
  %15 = load <4 x float>, ptr %14, align 4
  %16 = getelementptr inbounds nuw <4 x float>, ptr %5, i64 %11
  store <4 x float> %15, ptr %16, align 4
  %17 = add nuw nsw i32 %.020, 1
  br label %8
18:
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  br label %19
19:
  %.0 = phi i32 [ 0, %18 ], [ %36, %21 ]
  %20 = icmp samesign ult i32 %.0, 2
  br i1 %20, label %21, label %37
21:
  %22 = shl nuw nsw i32 %.0, 1
  %23 = zext nneg i32 %22 to i64
  %24 = getelementptr inbounds nuw <4 x float>, ptr %5, i64 %23
  %25 = load <4 x float>, ptr %24, align 4
  %26 = zext nneg i32 %22 to i64
  %27 = getelementptr inbounds nuw <4 x float>, ptr %5, i64 %26
  %28 = getelementptr inbounds nuw i8, ptr %27, i64 16
  %29 = load <4 x float>, ptr %28, align 4
  %30 = shufflevector <4 x float> %25, <4 x float> %29, <4 x i32> <i32 0, i32 4, i32 2, i32 6>
  %31 = zext nneg i32 %.0 to i64
  %32 = getelementptr inbounds nuw <4 x float>, ptr %6, i64 %31
  store <4 x float> %30, ptr %32, align 4
  %33 = load <4 x float>, ptr %24, align 4
  %34 = shufflevector <4 x float> %33, <4 x float> %29, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  %35 = getelementptr inbounds nuw <4 x float>, ptr %7, i64 %31
  store <4 x float> %34, ptr %35, align 4
  %36 = add nuw nsw i32 %.0, 1
  br label %19
37:
  %38 = load <4 x float>, ptr %6, align 4
  %39 = getelementptr inbounds nuw i8, ptr %6, i64 16
  %40 = load <4 x float>, ptr %39, align 4
  %41 = shufflevector <4 x float> %38, <4 x float> %40, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  store <4 x float> %41, ptr %0, align 4
  %42 = load <4 x float>, ptr %7, align 4
  %43 = getelementptr inbounds nuw i8, ptr %7, i64 16
  %44 = load <4 x float>, ptr %43, align 4
  %45 = shufflevector <4 x float> %42, <4 x float> %44, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  %46 = getelementptr inbounds float, ptr %0, i64 %1
  store <4 x float> %45, ptr %46, align 4
  %47 = load <4 x float>, ptr %6, align 4
  %48 = load <4 x float>, ptr %39, align 4
  %49 = shufflevector <4 x float> %47, <4 x float> %48, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  %.idx = shl nsw i64 %1, 3
  %50 = getelementptr inbounds i8, ptr %0, i64 %.idx
  store <4 x float> %49, ptr %50, align 4
  %51 = load <4 x float>, ptr %7, align 4
  %52 = load <4 x float>, ptr %43, align 4
  %53 = shufflevector <4 x float> %51, <4 x float> %52, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  %.idx21 = mul nsw i64 %1, 12
  %54 = getelementptr inbounds i8, ptr %0, i64 %.idx21
  store <4 x float> %53, ptr %54, align 4
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  ret void
}
define internal void @multiply_strip(ptr noalias %0, ptr noalias %1) #11 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 104
  %4 = load i64, ptr %3, align 8
  %5 = icmp sgt i64 %4, 4
  br i1 %5, label %6, label %7
6:
  call void @multiply_tiles(ptr %0, ptr %1, i32 6)
  br label %8
7:
  call void @multiply_tiles(ptr %0, ptr %1, i32 4)
  br label %8
8:
  ret void
}
define internal void @multiply_tiles(ptr %0, ptr %1, i32 %2) #8 {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %5 = load i64, ptr %4, align 8
  %6 = call i64 @divide_up(i64 %5, i64 16)
  %7 = load i64, ptr @enzyme.register_bytes, align 8
  %8 = icmp eq i64 %7, 64
  br i1 %8, label %9, label %15
9:
  %.1 = phi i64 [ %10, %11 ], [ 0, %3 ]
  %10 = add nuw nsw i64 %.1, 4
  %.not = icmp sgt i64 %10, %6
  br i1 %.not, label %12, label %11
11:
  call void @multiply_tile(ptr %0, ptr %1, i64 %.1, i32 %2, i32 4)
  br label %9
12:
  %.2 = phi i64 [ %13, %14 ], [ %.1, %9 ]
  %13 = add nuw nsw i64 %.2, 2
  %.not21 = icmp sgt i64 %13, %6
  br i1 %.not21, label %15, label %14
14:
  call void @multiply_tile(ptr %0, ptr %1, i64 %.2, i32 %2, i32 2)
  br label %12
15:
  %.0 = phi i64 [ 0, %3 ], [ %.2, %12 ]
  br label %16
16:
  %.3 = phi i64 [ %.0, %15 ], [ %19, %18 ]
  %17 = icmp slt i64 %.3, %6
  br i1 %17, label %18, label %20
18:
  call void @multiply_tile(ptr %0, ptr %1, i64 %.3, i32 %2, i32 1)
  %19 = add nsw i64 %.3, 1
  br label %16
20:
  ret void
}
define internal void @multiply_tile(ptr %0, ptr %1, i64 %2, i32 %3, i32 %4) #8 {
  %6 = alloca [6 x [4 x <16 x float>]], align 4
  %7 = alloca [6 x [4 x <16 x float>]], align 4
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 120
  %9 = load i64, ptr %8, align 8
  %10 = shl nsw i64 %2, 4
  %11 = getelementptr inbounds nuw i8, ptr %1, i64 320512
  %12 = getelementptr inbounds i64, ptr %11, i64 %10
  %13 = mul nsw i64 %2, %9
  %14 = getelementptr inbounds <16 x float>, ptr %1, i64 %13
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(1536) %6, i8 0, i64 1536, i1 false)
  br label %15
15:
  %.080 = phi i32 [ 0, %5 ], [ %32, %31 ]
  %16 = icmp slt i32 %.080, %3
  br i1 %16, label %17, label %33
17:
  %.088 = phi i32 [ %24, %19 ], [ 0, %15 ]
  %18 = icmp slt i32 %.088, %4
  br i1 %18, label %19, label %31
19:
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %21 = zext nneg i32 %.080 to i64
  %22 = getelementptr inbounds nuw ptr, ptr %20, i64 %21
  %23 = load ptr, ptr %22, align 8
  %24 = add nuw nsw i32 %.088, 1
  %25 = shl nsw i32 %24, 4
  %26 = zext nneg i32 %25 to i64
  %27 = getelementptr i64, ptr %12, i64 %26
  %28 = getelementptr i8, ptr %27, i64 -8
  %29 = load i64, ptr %28, align 8
  %30 = getelementptr inbounds float, ptr %23, i64 %29
  call void @llvm.prefetch.p0(ptr %30, i32 1, i32 3, i32 1)
  br label %17
31:
  %32 = add nuw nsw i32 %.080, 1
  br label %15
33:
  %.087 = phi i64 [ %64, %63 ], [ 0, %15 ]
  %34 = icmp slt i64 %.087, %9
  br i1 %34, label %35, label %65
35:
  %.086 = phi i32 [ %62, %61 ], [ 0, %33 ]
  %36 = icmp slt i32 %.086, %3
  br i1 %36, label %37, label %63
37:
  %.085 = phi i32 [ %60, %39 ], [ 0, %35 ]
  %38 = icmp slt i32 %.085, %4
  br i1 %38, label %39, label %61
39:
  %40 = zext nneg i32 %.086 to i64
  %41 = getelementptr inbounds nuw ptr, ptr %0, i64 %40
  %42 = load ptr, ptr %41, align 8
  %43 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %44 = load ptr, ptr %43, align 8
  %45 = getelementptr inbounds nuw i64, ptr %44, i64 %.087
  %46 = load i64, ptr %45, align 8
  %47 = getelementptr inbounds float, ptr %42, i64 %46
  %48 = load float, ptr %47, align 4
  %49 = insertelement <16 x float> poison, float %48, i64 0
  %50 = shufflevector <16 x float> %49, <16 x float> poison, <16 x i32> zeroinitializer
  %51 = zext nneg i32 %.085 to i64
  %52 = mul nsw i64 %9, %51
  %53 = getelementptr <16 x float>, ptr %14, i64 %52
  %54 = getelementptr <16 x float>, ptr %53, i64 %.087
  %55 = load <16 x float>, ptr %54, align 4
  %56 = getelementptr inbounds nuw [4 x <16 x float>], ptr %6, i64 %40
  %57 = getelementptr inbounds nuw <16 x float>, ptr %56, i64 %51
  %58 = load <16 x float>, ptr %57, align 4
  %59 = call <16 x float> @llvm.fmuladd.v16f32(<16 x float> %50, <16 x float> %55, <16 x float> %58)
  store <16 x float> %59, ptr %57, align 4
  %60 = add nuw nsw i32 %.085, 1
  br label %37
61:
  %62 = add nuw nsw i32 %.086, 1
  br label %35
63:
  %64 = add nuw nsw i64 %.087, 1
  br label %33
65:
  %66 = getelementptr inbounds nuw i8, ptr %0, i64 104
  %67 = load i64, ptr %66, align 8
  %68 = sext i32 %3 to i64
  %69 = icmp eq i64 %67, %68
  br label %70
70:
  %.084.in = phi i1 [ %69, %65 ], [ %79, %72 ]
  %.083 = phi i32 [ 0, %65 ], [ %80, %72 ]
  %71 = icmp slt i32 %.083, %4
  br i1 %71, label %72, label %81
72:
  %73 = getelementptr inbounds nuw i8, ptr %1, i64 328960
  %74 = getelementptr i8, ptr %73, i64 %2
  %75 = zext nneg i32 %.083 to i64
  %76 = getelementptr i8, ptr %74, i64 %75
  %77 = load i8, ptr %76, align 1
  %78 = icmp ne i8 %77, 0
  %79 = and i1 %.084.in, %78
  %80 = add nuw nsw i32 %.083, 1
  br label %70
81:
  br i1 %.084.in, label %82, label %116
82:
  %.082 = phi i32 [ %115, %114 ], [ 0, %81 ]
  %83 = icmp slt i32 %.082, %3
  br i1 %83, label %84, label %139
84:
  %.081 = phi i32 [ %113, %111 ], [ 0, %82 ]
  %85 = icmp slt i32 %.081, %4
  br i1 %85, label %86, label %114
86:
  %87 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %88 = zext nneg i32 %.082 to i64
  %89 = getelementptr inbounds nuw ptr, ptr %87, i64 %88
  %90 = load ptr, ptr %89, align 8
  %91 = shl nsw i32 %.081, 4
  %92 = zext nneg i32 %91 to i64
  %93 = getelementptr inbounds nuw i64, ptr %12, i64 %92
  %94 = load i64, ptr %93, align 8
  %95 = getelementptr inbounds float, ptr %90, i64 %94
  %96 = getelementptr inbounds nuw i8, ptr %0, i64 128
  %97 = load i8, ptr %96, align 8
  %98 = trunc nuw i8 %97 to i1
  br i1 %98, label %99, label %104
99:
  %100 = getelementptr inbounds nuw [4 x <16 x float>], ptr %6, i64 %88
  %101 = zext nneg i32 %.081 to i64
  %102 = getelementptr inbounds nuw <16 x float>, ptr %100, i64 %101
  %103 = load <16 x float>, ptr %102, align 4
  br label %111
104:
  %105 = load <16 x float>, ptr %95, align 4
  %106 = getelementptr inbounds nuw [4 x <16 x float>], ptr %6, i64 %88
  %107 = zext nneg i32 %.081 to i64
  %108 = getelementptr inbounds nuw <16 x float>, ptr %106, i64 %107
  %109 = load <16 x float>, ptr %108, align 4
  %110 = fadd <16 x float> %105, %109
  br label %111
111:
  %112 = phi <16 x float> [ %103, %99 ], [ %110, %104 ]
  store <16 x float> %112, ptr %95, align 4
  %113 = add nuw nsw i32 %.081, 1
  br label %84
114:
  %115 = add nuw nsw i32 %.082, 1
  br label %82
116:
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  br label %117
117:
  %.079 = phi i32 [ 0, %116 ], [ %131, %130 ]
  %118 = icmp slt i32 %.079, %3
  br i1 %118, label %119, label %132
119:
  %.0 = phi i32 [ %129, %121 ], [ 0, %117 ]
  %120 = icmp slt i32 %.0, %4
  br i1 %120, label %121, label %130
121:
  %122 = zext nneg i32 %.079 to i64
  %123 = getelementptr inbounds nuw [4 x <16 x float>], ptr %6, i64 %122
  %124 = zext nneg i32 %.0 to i64
  %125 = getelementptr inbounds nuw <16 x float>, ptr %123, i64 %124
  %126 = load <16 x float>, ptr %125, align 4
  %127 = getelementptr inbounds nuw [4 x <16 x float>], ptr %7, i64 %122
  %128 = getelementptr inbounds nuw <16 x float>, ptr %127, i64 %124
  store <16 x float> %126, ptr %128, align 4
  %129 = add nuw nsw i32 %.0, 1
  br label %119
130:
  %131 = add nuw nsw i32 %.079, 1
  br label %117
132:
  %133 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %134 = load i64, ptr %133, align 8
  %135 = sub nsw i64 %134, %10
  %136 = sext i32 %4 to i64
  %137 = shl nsw i64 %136, 4
  %138 = call i64 @llvm.smin.i64(i64 %135, i64 %137)
  call void @scatter(ptr nonnull %7, ptr %0, ptr nonnull %11, i64 %10, i64 %138)
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  br label %139
139:
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  ret void
}
declare <16 x float> @llvm.fmuladd.v16f32(<16 x float>, <16 x float>, <16 x float>) #3
define internal void @scatter(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4) #7 {
  br label %6
6:
  %.0 = phi i64 [ 0, %5 ], [ %70, %69 ]
  %7 = icmp slt i64 %.0, %4
  br i1 %7, label %8, label %71
8:
  %9 = add nsw i64 %3, %.0
  %10 = getelementptr inbounds i64, ptr %2, i64 %9
  %11 = getelementptr inbounds nuw i8, ptr %2, i64 8192
  %12 = sdiv i64 %9, 4
  %13 = getelementptr inbounds i8, ptr %11, i64 %12
  %14 = load i8, ptr %13, align 1
  %15 = trunc nuw i8 %14 to i1
  br i1 %15, label %16, label %39
16:
  %.046 = phi i64 [ %38, %36 ], [ 0, %8 ]
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 104
  %18 = load i64, ptr %17, align 8
  %19 = icmp slt i64 %.046, %18
  br i1 %19, label %20, label %69
20:
  %21 = getelementptr inbounds nuw i8, ptr %1, i64 56
  %22 = getelementptr inbounds nuw ptr, ptr %21, i64 %.046
  %23 = load ptr, ptr %22, align 8
  %24 = load i64, ptr %10, align 8
  %25 = getelementptr inbounds float, ptr %23, i64 %24
  %26 = getelementptr inbounds nuw [4 x <16 x float>], ptr %0, i64 %.046
  %27 = lshr exact i64 %.0, 2
  %28 = getelementptr inbounds nuw <4 x float>, ptr %26, i64 %27
  %29 = load <4 x float>, ptr %28, align 4
  %30 = getelementptr inbounds nuw i8, ptr %1, i64 128
  %31 = load i8, ptr %30, align 8
  %32 = trunc nuw i8 %31 to i1
  br i1 %32, label %36, label %33
33:
  %34 = load <4 x float>, ptr %25, align 4
  %35 = fadd <4 x float> %34, %29
  br label %36
36:
  %37 = phi <4 x float> [ %35, %33 ], [ %29, %20 ]
  store <4 x float> %37, ptr %25, align 4
  %38 = add nuw nsw i64 %.046, 1
  br label %16
39:
  %.045 = phi i64 [ %68, %67 ], [ 0, %8 ]
  %40 = sub nsw i64 %4, %.0
  %41 = call i64 @llvm.smin.i64(i64 %40, i64 4)
  %42 = icmp slt i64 %.045, %41
  br i1 %42, label %43, label %69
43:
  %.044 = phi i64 [ %66, %64 ], [ 0, %39 ]
  %44 = getelementptr inbounds nuw i8, ptr %1, i64 104
  %45 = load i64, ptr %44, align 8
  %46 = icmp slt i64 %.044, %45
  br i1 %46, label %47, label %67
47:
  %48 = getelementptr inbounds nuw i8, ptr %1, i64 56
  %49 = getelementptr inbounds nuw ptr, ptr %48, i64 %.044
  %50 = load ptr, ptr %49, align 8
  %51 = getelementptr inbounds nuw i64, ptr %10, i64 %.045
  %52 = load i64, ptr %51, align 8
  %53 = getelementptr inbounds float, ptr %50, i64 %52
  %54 = getelementptr inbounds nuw [4 x <16 x float>], ptr %0, i64 %.044
  %55 = getelementptr inbounds nuw float, ptr %54, i64 %.0
  %56 = getelementptr inbounds nuw float, ptr %55, i64 %.045
  %57 = load float, ptr %56, align 4
  %58 = getelementptr inbounds nuw i8, ptr %1, i64 128
  %59 = load i8, ptr %58, align 8
  %60 = trunc nuw i8 %59 to i1
  br i1 %60, label %64, label %61
61:
  %62 = load float, ptr %53, align 4
  %63 = fadd float %62, %57
  br label %64
64:
  %65 = phi float [ %63, %61 ], [ %57, %47 ]
  store float %65, ptr %53, align 4
  %66 = add nuw nsw i64 %.044, 1
  br label %43
67:
  %68 = add nuw nsw i64 %.045, 1
  br label %39
69:
  %70 = add nuw nsw i64 %.0, 4
  br label %6
71:
  ret void
}
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { nounwind }
attributes #5 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #7 = { noinline nounwind }
attributes #8 = { alwaysinline }
attributes #9 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite) }
attributes #10 = { alwaysinline nounwind }
attributes #11 = { noinline }
attributes #12 = { nounwind }
