; Generated from contract_f64.c by tools/generate-runtime. Do not edit.
%struct.Contraction = type { [3 x ptr], ptr, i32, i8, i32, i64, ptr }
%struct.Loop = type { i64, [3 x i64] }
%struct.Plan = type { %struct.Index, %struct.Index, %struct.Index, %struct.Index, i32, i32 }
%struct.Index = type { [16 x %struct.Loop], i32, i64 }
%struct.PackedBlock = type { ptr, ptr, i64, i64, i8, i8 }
%struct.Strip = type { [6 x ptr], ptr, ptr, [6 x ptr], ptr, i64, i64, i64, i8 }
@enzyme.has_threads = external constant i8, align 1
@enzyme.register_bytes = external constant i64, align 8
define void @enzyme.contract.f64(ptr %0, ptr %1, i64 %2, ptr %3, ptr %4, i64 %5, ptr %6, ptr %7, i64 %8, ptr %9, ptr %10, i64 %11, i64 %12, i1 %13, i1 %14) {
  %16 = alloca %struct.Contraction, align 8
  %17 = zext i1 %13 to i8
  call void @llvm.lifetime.start.p0(ptr nonnull %16) #12
  %18 = getelementptr inbounds double, ptr %1, i64 %2
  store ptr %18, ptr %16, align 8
  %19 = getelementptr inbounds nuw i8, ptr %16, i64 8
  %20 = getelementptr inbounds double, ptr %4, i64 %5
  store ptr %20, ptr %19, align 8
  %21 = getelementptr inbounds nuw i8, ptr %16, i64 16
  %22 = getelementptr inbounds double, ptr %7, i64 %8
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
  %62 = mul i64 %61, 415168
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
  %29 = mul i64 %1, 415168
  %30 = getelementptr inbounds nuw i8, ptr %28, i64 %29
  br label %31
31:
  %.040 = phi i64 [ 0, %2 ], [ %37, %33 ]
  %32 = icmp samesign ult i64 %.040, 288
  br i1 %32, label %33, label %38
33:
  %34 = mul nuw nsw i64 %.040, 12
  %35 = getelementptr inbounds nuw i8, ptr %30, i64 385408
  %36 = getelementptr inbounds nuw i64, ptr %35, i64 %.040
  store i64 %34, ptr %36, align 8
  %37 = add nuw nsw i64 %.040, 1
  br label %31
38:
  %.039 = phi i64 [ %44, %40 ], [ 0, %31 ]
  %39 = icmp samesign ult i64 %.039, 32
  br i1 %39, label %40, label %45
40:
  %41 = shl nuw nsw i64 %.039, 3
  %42 = getelementptr inbounds nuw i8, ptr %30, i64 387712
  %43 = getelementptr inbounds nuw i64, ptr %42, i64 %.039
  store i64 %41, ptr %43, align 8
  %44 = add nuw nsw i64 %.039, 1
  br label %38
45:
  %.038 = phi i64 [ %81, %65 ], [ 0, %38 ]
  %46 = getelementptr inbounds nuw i8, ptr %4, i64 520
  %47 = load i64, ptr %46, align 8
  %48 = icmp slt i64 %.038, %47
  br i1 %48, label %49, label %82
49:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  br label %50
50:
  %.0 = phi i32 [ 0, %49 ], [ %64, %52 ]
  %51 = icmp samesign ult i32 %.0, 3
  br i1 %51, label %52, label %65
52:
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @list_offsets(ptr nonnull %6, ptr nonnull %4, i32 %.0, i64 %.038, i64 1)
  %53 = zext nneg i32 %.0 to i64
  %54 = getelementptr inbounds nuw ptr, ptr %0, i64 %53
  %55 = load ptr, ptr %54, align 8
  %56 = getelementptr inbounds nuw i8, ptr %16, i64 8
  %57 = getelementptr inbounds nuw i64, ptr %56, i64 %53
  %58 = load i64, ptr %57, align 8
  %59 = mul nsw i64 %21, %58
  %60 = getelementptr inbounds double, ptr %55, i64 %59
  %61 = load i64, ptr %6, align 8
  %62 = getelementptr inbounds double, ptr %60, i64 %61
  %63 = getelementptr inbounds nuw ptr, ptr %5, i64 %53
  store ptr %62, ptr %63, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  %64 = add nuw nsw i32 %.0, 1
  br label %50
65:
  %66 = getelementptr inbounds nuw i8, ptr %4, i64 2112
  %67 = load i32, ptr %66, align 8
  %68 = sext i32 %67 to i64
  %69 = getelementptr inbounds ptr, ptr %5, i64 %68
  %70 = load ptr, ptr %69, align 8
  %71 = getelementptr inbounds nuw i8, ptr %4, i64 2116
  %72 = load i32, ptr %71, align 4
  %73 = sext i32 %72 to i64
  %74 = getelementptr inbounds ptr, ptr %5, i64 %73
  %75 = load ptr, ptr %74, align 8
  %76 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %77 = load ptr, ptr %76, align 8
  %78 = getelementptr inbounds nuw i8, ptr %0, i64 36
  %79 = load i8, ptr %78, align 4
  %80 = trunc nuw i8 %79 to i1
  call void @multiply_matrices(ptr nonnull %4, ptr %30, ptr %70, ptr %75, ptr %77, i1 %80)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  %81 = add nuw nsw i64 %.038, 1
  br label %45
82:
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
  %7 = alloca %struct.PackedBlock, align 8
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 1584
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 2104
  %10 = load i64, ptr %9, align 8
  %11 = call i64 @part_of(i64 %10, i64 288, i64 4)
  %.fr = freeze i64 %11
  %12 = load i64, ptr @enzyme.register_bytes, align 8
  %13 = icmp eq i64 %12, 64
  %14 = select i1 %13, i64 32, i64 8
  %15 = sdiv i64 4096, %.fr
  %16 = shl i64 %15, 3
  %17 = srem i64 %16, %14
  %18 = sub nsw i64 %16, %17
  %19 = call i64 @llvm.smin.i64(i64 %18, i64 256)
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 1056
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 1576
  %22 = load i64, ptr %21, align 8
  %23 = call i64 @part_of(i64 %22, i64 %19, i64 %14)
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 528
  %25 = call i64 @run_length(ptr nonnull %24, i32 2)
  %26 = icmp slt i64 %25, 2
  br label %27
27:
  %.062 = phi i64 [ 0, %6 ], [ %78, %77 ]
  %28 = load i64, ptr %21, align 8
  %29 = icmp slt i64 %.062, %28
  br i1 %29, label %30, label %79
30:
  %31 = sub nsw i64 %28, %.062
  %32 = call i64 @llvm.smin.i64(i64 %23, i64 %31)
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  store ptr %2, ptr %7, align 8
  %33 = getelementptr inbounds nuw i8, ptr %7, i64 8
  store ptr %4, ptr %33, align 8
  %34 = getelementptr inbounds nuw i8, ptr %7, i64 16
  %35 = call i64 @divide_up(i64 %32, i64 8)
  store i64 %35, ptr %34, align 8
  %36 = getelementptr inbounds nuw i8, ptr %7, i64 24
  store i64 0, ptr %36, align 8
  %37 = getelementptr inbounds nuw i8, ptr %7, i64 32
  %38 = zext i1 %26 to i8
  store i8 %38, ptr %37, align 8
  %39 = getelementptr inbounds nuw i8, ptr %7, i64 33
  store i8 0, ptr %39, align 1
  %40 = getelementptr inbounds nuw i8, ptr %7, i64 34
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 2 dereferenceable(6) %40, i8 0, i64 6, i1 false)
  %41 = getelementptr inbounds nuw i8, ptr %1, i64 396672
  %42 = getelementptr inbounds nuw i8, ptr %0, i64 2116
  %43 = load i32, ptr %42, align 4
  call void @list(ptr nonnull %41, ptr nonnull %20, i32 %43, i64 %.062, i64 %32, i64 8)
  %44 = getelementptr inbounds nuw i8, ptr %1, i64 409344
  call void @list(ptr nonnull %44, ptr nonnull %20, i32 2, i64 %.062, i64 %32, i64 8)
  call void @find_pieces(ptr %1, i64 %32)
  br label %45
45:
  %.061 = phi i64 [ 0, %30 ], [ %59, %48 ]
  %46 = load i64, ptr %34, align 8
  %47 = icmp slt i64 %.061, %46
  br i1 %47, label %48, label %60
48:
  %49 = shl nsw i64 %.061, 3
  %50 = getelementptr inbounds nuw i64, ptr %44, i64 %49
  %51 = load i64, ptr %50, align 8
  %52 = getelementptr inbounds nuw i8, ptr %1, i64 387968
  %53 = getelementptr inbounds nuw i64, ptr %52, i64 %.061
  store i64 %51, ptr %53, align 8
  %54 = call i1 @are_adjacent(ptr nonnull %44, i64 %49, i64 8)
  %55 = load i8, ptr %37, align 8
  %56 = icmp ne i8 %55, 0
  %57 = and i1 %54, %56
  %58 = zext i1 %57 to i8
  store i8 %58, ptr %37, align 8
  %59 = add nuw nsw i64 %.061, 1
  br label %45
60:
  %.0 = phi i64 [ %76, %63 ], [ 0, %45 ]
  %61 = load i64, ptr %9, align 8
  %62 = icmp slt i64 %.0, %61
  br i1 %62, label %63, label %77
63:
  %64 = sub nsw i64 %61, %.0
  %65 = call i64 @llvm.smin.i64(i64 %.fr, i64 %64)
  store i64 %65, ptr %36, align 8
  %66 = icmp eq i64 %.0, 0
  %spec.select = select i1 %5, i1 %66, i1 false
  %67 = zext i1 %spec.select to i8
  store i8 %67, ptr %39, align 1
  %68 = getelementptr inbounds nuw i8, ptr %1, i64 392448
  %69 = getelementptr inbounds nuw i8, ptr %0, i64 2112
  %70 = load i32, ptr %69, align 8
  %71 = load i64, ptr %36, align 8
  call void @list(ptr nonnull %68, ptr nonnull %8, i32 %70, i64 %.0, i64 %71, i64 4)
  %72 = getelementptr inbounds nuw i8, ptr %1, i64 400896
  %73 = load i32, ptr %42, align 4
  %74 = load i64, ptr %36, align 8
  call void @list(ptr nonnull %72, ptr nonnull %8, i32 %73, i64 %.0, i64 %74, i64 4)
  %75 = load i64, ptr %36, align 8
  call void @pack(ptr %1, i32 8, ptr %3, ptr nonnull %41, i64 %32, ptr nonnull %72, i64 %75)
  call void @multiply_block(ptr nonnull %7, ptr %1, ptr %0)
  %76 = add nsw i64 %.0, %.fr
  br label %60
77:
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  %78 = add nsw i64 %.062, %23
  br label %27
79:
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
  %41 = getelementptr inbounds nuw i8, ptr %0, i64 4096
  %42 = lshr exact i64 %.0, 2
  %43 = getelementptr inbounds nuw i8, ptr %41, i64 %42
  %44 = zext i1 %40 to i8
  store i8 %44, ptr %43, align 1
  %45 = add nuw nsw i64 %.0, 4
  br label %17
46:
  ret void
}
define internal void @find_pieces(ptr %0, i64 %1) #4 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 409344
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 414608
  store i64 0, ptr %4, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 414088
  store i64 0, ptr %5, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 413568
  store i64 0, ptr %6, align 8
  br label %7
7:
  %.029 = phi i64 [ 0, %2 ], [ %.1, %.critedge ]
  %.0 = phi i64 [ 0, %2 ], [ %28, %.critedge ]
  %8 = icmp slt i64 %.0, %1
  br i1 %8, label %9, label %29
9:
  %10 = icmp eq i64 %.0, %.029
  br i1 %10, label %11, label %.critedge
11:
  %.2.in = phi i64 [ %.029, %9 ], [ %.2, %13 ]
  %.2 = add nsw i64 %.2.in, 1
  %12 = icmp slt i64 %.2, %1
  br i1 %12, label %13, label %.critedge
13:
  %14 = getelementptr inbounds i64, ptr %3, i64 %.2
  %15 = load i64, ptr %14, align 8
  %16 = getelementptr inbounds i64, ptr %3, i64 %.2.in
  %17 = load i64, ptr %16, align 8
  %18 = add nsw i64 %17, 1
  %19 = icmp eq i64 %15, %18
  br i1 %19, label %11, label %.critedge
.critedge:
  %.1 = phi i64 [ %.029, %9 ], [ %.2, %11 ], [ %.2, %13 ]
  %20 = sub nsw i64 %.1, %.0
  %21 = icmp sgt i64 %20, 3
  %. = select i1 %21, i64 4, i64 1
  %22 = select i1 %21, ptr %6, ptr %4
  %23 = trunc i64 %.0 to i16
  %24 = getelementptr inbounds nuw i8, ptr %22, i64 8
  %25 = load i64, ptr %22, align 8
  %26 = add nsw i64 %25, 1
  store i64 %26, ptr %22, align 8
  %27 = getelementptr inbounds i16, ptr %24, i64 %25
  store i16 %23, ptr %27, align 2
  %28 = add nuw nsw i64 %.0, %.
  br label %7
29:
  ret void
}
define internal i1 @are_adjacent(ptr %0, i64 %1, i64 %2) #4 {
  br label %4
4:
  %.013 = phi i64 [ 0, %3 ], [ %20, %19 ]
  %5 = icmp slt i64 %.013, %2
  br i1 %5, label %6, label %21
6:
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 4096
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
define internal void @pack(ptr %0, i32 %1, ptr %2, ptr %3, i64 %4, ptr %5, i64 %6) #8 {
  %8 = getelementptr inbounds nuw i8, ptr %3, i64 4096
  %9 = load i8, ptr %8, align 8
  %10 = trunc nuw i8 %9 to i1
  %. = select i1 %10, i64 16, i64 %6
  br label %11
11:
  %.021 = phi i64 [ 0, %7 ], [ %23, %22 ]
  %12 = icmp slt i64 %.021, %6
  br i1 %12, label %13, label %24
13:
  %.0 = phi i64 [ %21, %15 ], [ 0, %11 ]
  %14 = icmp slt i64 %.0, %4
  br i1 %14, label %15, label %22
15:
  %16 = mul nsw i64 %.0, %6
  %17 = getelementptr inbounds double, ptr %0, i64 %16
  %18 = add nsw i64 %.021, %.
  %19 = call i64 @llvm.smin.i64(i64 %18, i64 %6)
  call void @pack_panel(ptr %17, i32 %1, ptr %2, ptr %3, i64 %.0, ptr %5, i64 %.021, i64 %19)
  %20 = sext i32 %1 to i64
  %21 = add nsw i64 %.0, %20
  br label %13
22:
  %23 = add nsw i64 %.021, %.
  br label %11
24:
  ret void
}
define internal void @multiply_block(ptr %0, ptr %1, ptr %2) {
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 1584
  %5 = getelementptr inbounds nuw i8, ptr %2, i64 2112
  %6 = load i32, ptr %5, align 8
  %7 = call i64 @run_length(ptr nonnull %4, i32 %6)
  %8 = icmp eq i64 %7, 1
  br label %9
9:
  %.0 = phi i64 [ 0, %3 ], [ %27, %26 ]
  %10 = getelementptr inbounds nuw i8, ptr %2, i64 1048
  %11 = load i64, ptr %10, align 8
  %12 = icmp slt i64 %.0, %11
  br i1 %12, label %13, label %28
13:
  %14 = getelementptr inbounds nuw i8, ptr %2, i64 528
  %15 = sub nsw i64 %11, %.0
  %16 = call i64 @llvm.smin.i64(i64 %15, i64 48)
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 388224
  %18 = load i32, ptr %5, align 8
  call void @list(ptr nonnull %17, ptr nonnull %14, i32 %18, i64 %.0, i64 %16, i64 12)
  %19 = getelementptr inbounds nuw i8, ptr %1, i64 405120
  call void @list(ptr nonnull %19, ptr nonnull %14, i32 2, i64 %.0, i64 %16, i64 12)
  br i1 %8, label %20, label %26
20:
  %21 = getelementptr inbounds nuw i8, ptr %1, i64 262144
  %22 = load ptr, ptr %0, align 8
  %23 = getelementptr inbounds nuw i8, ptr %1, i64 392448
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %25 = load i64, ptr %24, align 8
  call void @pack(ptr nonnull %21, i32 12, ptr %22, ptr nonnull %17, i64 %16, ptr nonnull %23, i64 %25)
  br label %26
26:
  call void @multiply_rows(ptr %0, ptr %1, i64 %16, i1 %8)
  %27 = add nuw nsw i64 %.0, 48
  br label %9
28:
  ret void
}
define internal void @pack_panel(ptr noalias %0, i32 %1, ptr %2, ptr %3, i64 %4, ptr %5, i64 %6, i64 %7) #8 {
  %9 = sext i32 %1 to i64
  %10 = call i1 @are_adjacent(ptr %3, i64 %4, i64 %9)
  br i1 %10, label %11, label %25
11:
  %12 = getelementptr inbounds i64, ptr %3, i64 %4
  %13 = load i64, ptr %12, align 8
  %14 = getelementptr inbounds double, ptr %2, i64 %13
  br label %15
15:
  %.068 = phi i64 [ %6, %11 ], [ %24, %17 ]
  %16 = icmp slt i64 %.068, %7
  br i1 %16, label %17, label %92
17:
  %18 = mul nsw i64 %.068, %9
  %19 = getelementptr inbounds double, ptr %0, i64 %18
  %20 = getelementptr inbounds i64, ptr %5, i64 %.068
  %21 = load i64, ptr %20, align 8
  %22 = getelementptr inbounds double, ptr %14, i64 %21
  %23 = shl nsw i64 %9, 3
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %19, ptr align 8 %22, i64 %23, i1 false)
  %24 = add nsw i64 %.068, 1
  br label %15
25:
  %.070 = phi i64 [ %90, %89 ], [ %4, %8 ]
  %.0 = phi ptr [ %91, %89 ], [ %0, %8 ]
  %26 = add nsw i64 %4, %9
  %27 = icmp slt i64 %.070, %26
  br i1 %27, label %28, label %92
28:
  %29 = getelementptr inbounds i64, ptr %3, i64 %.070
  %30 = getelementptr inbounds nuw i8, ptr %3, i64 4096
  %31 = sdiv i64 %.070, 4
  %32 = getelementptr inbounds i8, ptr %30, i64 %31
  %33 = load i8, ptr %32, align 1
  %34 = trunc nuw i8 %33 to i1
  br i1 %34, label %35, label %47
35:
  %.067 = phi i64 [ %46, %37 ], [ %6, %28 ]
  %36 = icmp slt i64 %.067, %7
  br i1 %36, label %37, label %89
37:
  %38 = load i64, ptr %29, align 8
  %39 = getelementptr inbounds double, ptr %2, i64 %38
  %40 = getelementptr inbounds i64, ptr %5, i64 %.067
  %41 = load i64, ptr %40, align 8
  %42 = getelementptr inbounds double, ptr %39, i64 %41
  %43 = load <4 x double>, ptr %42, align 8
  %44 = mul nsw i64 %.067, %9
  %45 = getelementptr inbounds double, ptr %.0, i64 %44
  store <4 x double> %43, ptr %45, align 8
  %46 = add nsw i64 %.067, 1
  br label %35
47:
  %.066 = phi i64 [ %.1, %88 ], [ %6, %28 ]
  %48 = icmp slt i64 %.066, %7
  br i1 %48, label %49, label %89
49:
  %50 = getelementptr inbounds i64, ptr %5, i64 %.066
  %51 = load i64, ptr %50, align 8
  %52 = getelementptr inbounds double, ptr %2, i64 %51
  %53 = and i64 %.066, 3
  %54 = icmp eq i64 %53, 0
  br i1 %54, label %55, label %65
55:
  %56 = getelementptr inbounds nuw i8, ptr %5, i64 4096
  %57 = ashr exact i64 %.066, 2
  %58 = getelementptr inbounds i8, ptr %56, i64 %57
  %59 = load i8, ptr %58, align 1
  %60 = trunc nuw i8 %59 to i1
  br i1 %60, label %61, label %65
61:
  %62 = mul nsw i64 %.066, %9
  %63 = getelementptr inbounds double, ptr %.0, i64 %62
  call void @transpose(ptr %63, i64 %9, ptr %52, ptr %29)
  %64 = add nsw i64 %.066, 4
  br label %88
65:
  %66 = load i64, ptr %29, align 8
  %67 = getelementptr inbounds double, ptr %52, i64 %66
  %68 = load double, ptr %67, align 8
  %69 = insertelement <4 x double> poison, double %68, i64 0
  %70 = getelementptr inbounds nuw i8, ptr %29, i64 8
  %71 = load i64, ptr %70, align 8
  %72 = getelementptr inbounds double, ptr %52, i64 %71
  %73 = load double, ptr %72, align 8
  %74 = insertelement <4 x double> %69, double %73, i64 1
  %75 = getelementptr inbounds nuw i8, ptr %29, i64 16
  %76 = load i64, ptr %75, align 8
  %77 = getelementptr inbounds double, ptr %52, i64 %76
  %78 = load double, ptr %77, align 8
  %79 = insertelement <4 x double> %74, double %78, i64 2
  %80 = getelementptr inbounds nuw i8, ptr %29, i64 24
  %81 = load i64, ptr %80, align 8
  %82 = getelementptr inbounds double, ptr %52, i64 %81
  %83 = load double, ptr %82, align 8
  %84 = insertelement <4 x double> %79, double %83, i64 3
  %85 = add nsw i64 %.066, 1
  %86 = mul nsw i64 %.066, %9
  %87 = getelementptr inbounds double, ptr %.0, i64 %86
  store <4 x double> %84, ptr %87, align 8
  br label %88
88:
  %.1 = phi i64 [ %64, %61 ], [ %85, %65 ]
  br label %47
89:
  %90 = add nsw i64 %.070, 4
  %91 = getelementptr inbounds nuw i8, ptr %.0, i64 32
  br label %25
92:
  ret void
}
define internal void @transpose(ptr %0, i64 %1, ptr %2, ptr %3) #9 {
  %5 = alloca [4 x <4 x double>], align 8
  %6 = alloca [2 x <4 x double>], align 8
  %7 = alloca [2 x <4 x double>], align 8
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
  %14 = getelementptr inbounds double, ptr %2, i64 %13
  %15 = load <4 x double>, ptr %14, align 8
  %16 = getelementptr inbounds nuw <4 x double>, ptr %5, i64 %11
  store <4 x double> %15, ptr %16, align 8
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
  %24 = getelementptr inbounds nuw <4 x double>, ptr %5, i64 %23
  %25 = load <4 x double>, ptr %24, align 8
  %26 = zext nneg i32 %22 to i64
  %27 = getelementptr inbounds nuw <4 x double>, ptr %5, i64 %26
  %28 = getelementptr inbounds nuw i8, ptr %27, i64 32
  %29 = load <4 x double>, ptr %28, align 8
  %30 = shufflevector <4 x double> %25, <4 x double> %29, <4 x i32> <i32 0, i32 4, i32 2, i32 6>
  %31 = zext nneg i32 %.0 to i64
  %32 = getelementptr inbounds nuw <4 x double>, ptr %6, i64 %31
  store <4 x double> %30, ptr %32, align 8
  %33 = load <4 x double>, ptr %24, align 8
  %34 = shufflevector <4 x double> %33, <4 x double> %29, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  %35 = getelementptr inbounds nuw <4 x double>, ptr %7, i64 %31
  store <4 x double> %34, ptr %35, align 8
  %36 = add nuw nsw i32 %.0, 1
  br label %19
37:
  %38 = load <4 x double>, ptr %6, align 8
  %39 = getelementptr inbounds nuw i8, ptr %6, i64 32
  %40 = load <4 x double>, ptr %39, align 8
  %41 = shufflevector <4 x double> %38, <4 x double> %40, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  store <4 x double> %41, ptr %0, align 8
  %42 = load <4 x double>, ptr %7, align 8
  %43 = getelementptr inbounds nuw i8, ptr %7, i64 32
  %44 = load <4 x double>, ptr %43, align 8
  %45 = shufflevector <4 x double> %42, <4 x double> %44, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  %46 = getelementptr inbounds double, ptr %0, i64 %1
  store <4 x double> %45, ptr %46, align 8
  %47 = load <4 x double>, ptr %6, align 8
  %48 = load <4 x double>, ptr %39, align 8
  %49 = shufflevector <4 x double> %47, <4 x double> %48, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  %.idx = shl nsw i64 %1, 4
  %50 = getelementptr inbounds i8, ptr %0, i64 %.idx
  store <4 x double> %49, ptr %50, align 8
  %51 = load <4 x double>, ptr %7, align 8
  %52 = load <4 x double>, ptr %43, align 8
  %53 = shufflevector <4 x double> %51, <4 x double> %52, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  %.idx21 = mul nsw i64 %1, 24
  %54 = getelementptr inbounds i8, ptr %0, i64 %.idx21
  store <4 x double> %53, ptr %54, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  ret void
}
define internal void @multiply_rows(ptr %0, ptr %1, i64 %2, i1 %3) {
  %5 = alloca %struct.Strip, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(152) %5, i8 0, i64 152, i1 false)
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 56
  store ptr %1, ptr %6, align 8
  %7 = getelementptr inbounds nuw i8, ptr %5, i64 128
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %9 = load i64, ptr %8, align 8
  store i64 %9, ptr %7, align 8
  %10 = getelementptr inbounds nuw i8, ptr %5, i64 136
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %12 = load i64, ptr %11, align 8
  store i64 %12, ptr %10, align 8
  %13 = getelementptr inbounds nuw i8, ptr %1, i64 385408
  %14 = getelementptr inbounds nuw i8, ptr %1, i64 392448
  %15 = select i1 %3, ptr %13, ptr %14
  %16 = getelementptr inbounds nuw i8, ptr %5, i64 48
  store ptr %15, ptr %16, align 8
  br label %17
17:
  %.054 = phi i64 [ 0, %4 ], [ %107, %105 ]
  %.054.fr = freeze i64 %.054
  %18 = icmp slt i64 %.054.fr, %2
  br i1 %18, label %19, label %108
19:
  %20 = srem i64 %.054.fr, 12
  %21 = sub nsw i64 %.054.fr, %20
  %22 = sub nsw i64 %2, %.054.fr
  %23 = sub nsw i64 %2, %21
  %24 = icmp slt i64 %23, 9
  %25 = select i1 %24, i64 4, i64 6
  %26 = call i64 @llvm.smin.i64(i64 %22, i64 %25)
  %27 = getelementptr inbounds nuw i8, ptr %5, i64 120
  store i64 %26, ptr %27, align 8
  %28 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %29 = load i8, ptr %28, align 8
  %30 = trunc nuw i8 %29 to i1
  br i1 %30, label %31, label %34
31:
  %32 = icmp eq i64 %26, 4
  %33 = icmp eq i64 %26, 6
  %spec.select = select i1 %32, i1 true, i1 %33
  br label %34
34:
  %35 = phi i1 [ false, %19 ], [ %spec.select, %31 ]
  %36 = getelementptr inbounds nuw i8, ptr %1, i64 262144
  %37 = load i64, ptr %11, align 8
  %38 = mul nsw i64 %21, %37
  %39 = getelementptr inbounds double, ptr %36, i64 %38
  %40 = getelementptr inbounds double, ptr %39, i64 %20
  br label %41
41:
  %.053 = phi i32 [ 0, %34 ], [ %74, %70 ]
  %42 = icmp samesign ult i32 %.053, 6
  br i1 %42, label %43, label %75
43:
  br i1 %3, label %44, label %47
44:
  %45 = zext nneg i32 %.053 to i64
  %46 = getelementptr inbounds nuw double, ptr %40, i64 %45
  br label %55
47:
  %48 = load ptr, ptr %0, align 8
  %49 = getelementptr inbounds nuw i8, ptr %1, i64 388224
  %50 = zext nneg i32 %.053 to i64
  %51 = getelementptr i64, ptr %49, i64 %.054.fr
  %52 = getelementptr i64, ptr %51, i64 %50
  %53 = load i64, ptr %52, align 8
  %54 = getelementptr inbounds double, ptr %48, i64 %53
  br label %55
55:
  %56 = phi ptr [ %46, %44 ], [ %54, %47 ]
  %57 = zext nneg i32 %.053 to i64
  %58 = getelementptr inbounds nuw ptr, ptr %5, i64 %57
  store ptr %56, ptr %58, align 8
  br i1 %35, label %59, label %67
59:
  %60 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %61 = load ptr, ptr %60, align 8
  %62 = getelementptr inbounds nuw i8, ptr %1, i64 405120
  %63 = getelementptr i64, ptr %62, i64 %.054.fr
  %64 = getelementptr i64, ptr %63, i64 %57
  %65 = load i64, ptr %64, align 8
  %66 = getelementptr inbounds double, ptr %61, i64 %65
  br label %70
67:
  %68 = getelementptr inbounds nuw i8, ptr %1, i64 372736
  %69 = getelementptr inbounds nuw [264 x double], ptr %68, i64 %57
  br label %70
70:
  %71 = phi ptr [ %66, %59 ], [ %69, %67 ]
  %72 = getelementptr inbounds nuw i8, ptr %5, i64 64
  %73 = getelementptr inbounds nuw ptr, ptr %72, i64 %57
  store ptr %71, ptr %73, align 8
  %74 = add nuw nsw i32 %.053, 1
  br label %41
75:
  %76 = getelementptr inbounds nuw i8, ptr %1, i64 387968
  %77 = getelementptr inbounds nuw i8, ptr %1, i64 387712
  %78 = select i1 %35, ptr %76, ptr %77
  %79 = getelementptr inbounds nuw i8, ptr %5, i64 112
  store ptr %78, ptr %79, align 8
  %80 = getelementptr inbounds nuw i8, ptr %0, i64 33
  %81 = load i8, ptr %80, align 1
  %82 = trunc nuw i8 %81 to i1
  %83 = xor i1 %35, true
  %84 = select i1 %82, i1 true, i1 %83
  %85 = getelementptr inbounds nuw i8, ptr %5, i64 144
  %86 = zext i1 %84 to i8
  store i8 %86, ptr %85, align 8
  call void @multiply_strip(ptr nonnull %5)
  br label %87
87:
  %.0 = phi i32 [ 0, %75 ], [ %104, %92 ]
  %88 = zext nneg i32 %.0 to i64
  %89 = load i64, ptr %27, align 8
  %90 = icmp sgt i64 %89, %88
  %91 = xor i1 %35, true
  %spec.select55 = select i1 %90, i1 %91, i1 false
  br i1 %spec.select55, label %92, label %105
92:
  %93 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %94 = load ptr, ptr %93, align 8
  %95 = getelementptr inbounds nuw i8, ptr %1, i64 405120
  %96 = getelementptr i64, ptr %95, i64 %.054.fr
  %97 = getelementptr i64, ptr %96, i64 %88
  %98 = load i64, ptr %97, align 8
  %99 = getelementptr inbounds double, ptr %94, i64 %98
  %100 = getelementptr inbounds nuw i8, ptr %1, i64 372736
  %101 = getelementptr inbounds nuw [264 x double], ptr %100, i64 %88
  %102 = load i8, ptr %80, align 1
  %103 = trunc nuw i8 %102 to i1
  call void @add_row(ptr %99, ptr nonnull %101, ptr %1, i1 %103)
  %104 = add nuw nsw i32 %.0, 1
  br label %87
105:
  %106 = load i64, ptr %27, align 8
  %107 = add nsw i64 %.054.fr, %106
  br label %17
108:
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  ret void
}
define internal void @multiply_strip(ptr noalias %0) #10 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 120
  %3 = load i64, ptr %2, align 8
  %4 = icmp sgt i64 %3, 4
  br i1 %4, label %5, label %6
5:
  call void @multiply_tiles(ptr %0, i32 6)
  br label %7
6:
  call void @multiply_tiles(ptr %0, i32 4)
  br label %7
7:
  ret void
}
define internal void @add_row(ptr %0, ptr %1, ptr %2, i1 %3) #7 {
  %5 = getelementptr inbounds nuw i8, ptr %2, i64 413568
  %6 = load i64, ptr %5, align 8
  br label %7
7:
  %.0 = phi i64 [ 0, %4 ], [ %25, %23 ]
  %8 = icmp slt i64 %.0, %6
  br i1 %8, label %9, label %26
9:
  %10 = getelementptr inbounds nuw i8, ptr %2, i64 413576
  %11 = getelementptr inbounds nuw i16, ptr %10, i64 %.0
  %12 = load i16, ptr %11, align 2
  %13 = sext i16 %12 to i64
  %14 = getelementptr inbounds nuw i8, ptr %2, i64 409344
  %15 = getelementptr inbounds i64, ptr %14, i64 %13
  %16 = load i64, ptr %15, align 8
  %17 = getelementptr inbounds double, ptr %0, i64 %16
  %18 = getelementptr inbounds double, ptr %1, i64 %13
  %19 = load <4 x double>, ptr %18, align 8
  br i1 %3, label %23, label %20
20:
  %21 = load <4 x double>, ptr %17, align 8
  %22 = fadd <4 x double> %21, %19
  br label %23
23:
  %24 = phi <4 x double> [ %22, %20 ], [ %19, %9 ]
  store <4 x double> %24, ptr %17, align 8
  %25 = add nuw nsw i64 %.0, 1
  br label %7
26:
  %27 = getelementptr inbounds nuw i8, ptr %2, i64 414088
  %28 = load i64, ptr %27, align 8
  br label %29
29:
  %.047 = phi i64 [ 0, %26 ], [ %47, %45 ]
  %30 = icmp slt i64 %.047, %28
  br i1 %30, label %31, label %48
31:
  %32 = getelementptr inbounds nuw i8, ptr %2, i64 414096
  %33 = getelementptr inbounds nuw i16, ptr %32, i64 %.047
  %34 = load i16, ptr %33, align 2
  %35 = sext i16 %34 to i64
  %36 = getelementptr inbounds nuw i8, ptr %2, i64 409344
  %37 = getelementptr inbounds i64, ptr %36, i64 %35
  %38 = load i64, ptr %37, align 8
  %39 = getelementptr inbounds double, ptr %0, i64 %38
  %40 = getelementptr inbounds double, ptr %1, i64 %35
  %41 = load <4 x double>, ptr %40, align 8
  br i1 %3, label %45, label %42
42:
  %43 = load <4 x double>, ptr %39, align 8
  %44 = fadd <4 x double> %43, %41
  br label %45
45:
  %46 = phi <4 x double> [ %44, %42 ], [ %41, %31 ]
  store <4 x double> %46, ptr %39, align 8
  %47 = add nuw nsw i64 %.047, 1
  br label %29
48:
  %49 = getelementptr inbounds nuw i8, ptr %2, i64 414608
  %50 = load i64, ptr %49, align 8
  br label %51
51:
  %.048 = phi i64 [ 0, %48 ], [ %69, %67 ]
  %52 = icmp slt i64 %.048, %50
  br i1 %52, label %53, label %70
53:
  %54 = getelementptr inbounds nuw i8, ptr %2, i64 414616
  %55 = getelementptr inbounds nuw i16, ptr %54, i64 %.048
  %56 = load i16, ptr %55, align 2
  %57 = sext i16 %56 to i64
  %58 = getelementptr inbounds nuw i8, ptr %2, i64 409344
  %59 = getelementptr inbounds i64, ptr %58, i64 %57
  %60 = load i64, ptr %59, align 8
  %61 = getelementptr inbounds double, ptr %0, i64 %60
  %62 = getelementptr inbounds double, ptr %1, i64 %57
  %63 = load double, ptr %62, align 8
  br i1 %3, label %67, label %64
64:
  %65 = load double, ptr %61, align 8
  %66 = fadd double %65, %63
  br label %67
67:
  %68 = phi double [ %66, %64 ], [ %63, %53 ]
  store double %68, ptr %61, align 8
  %69 = add nuw nsw i64 %.048, 1
  br label %51
70:
  ret void
}
define internal void @multiply_tiles(ptr %0, i32 %1) #8 {
  %3 = load i64, ptr @enzyme.register_bytes, align 8
  %4 = icmp eq i64 %3, 64
  br i1 %4, label %5, label %14
5:
  %.1 = phi i64 [ %6, %9 ], [ 0, %2 ]
  %6 = add nuw nsw i64 %.1, 4
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 128
  %8 = load i64, ptr %7, align 8
  %.not = icmp sgt i64 %6, %8
  br i1 %.not, label %10, label %9
9:
  call void @multiply_tile(ptr %0, i64 %.1, i32 %1, i32 4)
  br label %5
10:
  %.2 = phi i64 [ %11, %13 ], [ %.1, %5 ]
  %11 = add nuw nsw i64 %.2, 2
  %12 = load i64, ptr %7, align 8
  %.not17 = icmp sgt i64 %11, %12
  br i1 %.not17, label %14, label %13
13:
  call void @multiply_tile(ptr %0, i64 %.2, i32 %1, i32 2)
  br label %10
14:
  %.0 = phi i64 [ 0, %2 ], [ %.2, %10 ]
  br label %15
15:
  %.3 = phi i64 [ %.0, %14 ], [ %20, %19 ]
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 128
  %17 = load i64, ptr %16, align 8
  %18 = icmp slt i64 %.3, %17
  br i1 %18, label %19, label %21
19:
  call void @multiply_tile(ptr %0, i64 %.3, i32 %1, i32 1)
  %20 = add nsw i64 %.3, 1
  br label %15
21:
  ret void
}
define internal void @multiply_tile(ptr %0, i64 %1, i32 %2, i32 %3) #9 {
  %5 = alloca [6 x [4 x <8 x double>]], align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 136
  %7 = load i64, ptr %6, align 8
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %9 = load ptr, ptr %8, align 8
  %10 = getelementptr inbounds i64, ptr %9, i64 %1
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %12 = load ptr, ptr %11, align 8
  %13 = mul nsw i64 %1, %7
  %14 = getelementptr inbounds <8 x double>, ptr %12, i64 %13
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(1536) %5, i8 0, i64 1536, i1 false)
  br label %15
15:
  %.0 = phi i32 [ 0, %4 ], [ %31, %30 ]
  %16 = icmp slt i32 %.0, %2
  br i1 %16, label %17, label %32
17:
  %.056 = phi i32 [ %29, %19 ], [ 0, %15 ]
  %18 = icmp slt i32 %.056, %3
  br i1 %18, label %19, label %30
19:
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %21 = zext nneg i32 %.0 to i64
  %22 = getelementptr inbounds nuw ptr, ptr %20, i64 %21
  %23 = load ptr, ptr %22, align 8
  %24 = zext nneg i32 %.056 to i64
  %25 = getelementptr inbounds nuw i64, ptr %10, i64 %24
  %26 = load i64, ptr %25, align 8
  %27 = getelementptr inbounds double, ptr %23, i64 %26
  %28 = getelementptr inbounds nuw i8, ptr %27, i64 56
  call void @llvm.prefetch.p0(ptr nonnull %28, i32 1, i32 3, i32 1)
  %29 = add nuw nsw i32 %.056, 1
  br label %17
30:
  %31 = add nuw nsw i32 %.0, 1
  br label %15
32:
  %.055 = phi i64 [ %63, %62 ], [ 0, %15 ]
  %33 = icmp slt i64 %.055, %7
  br i1 %33, label %34, label %64
34:
  %.054 = phi i32 [ %61, %60 ], [ 0, %32 ]
  %35 = icmp slt i32 %.054, %2
  br i1 %35, label %36, label %62
36:
  %.053 = phi i32 [ %59, %38 ], [ 0, %34 ]
  %37 = icmp slt i32 %.053, %3
  br i1 %37, label %38, label %60
38:
  %39 = zext nneg i32 %.054 to i64
  %40 = getelementptr inbounds nuw ptr, ptr %0, i64 %39
  %41 = load ptr, ptr %40, align 8
  %42 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %43 = load ptr, ptr %42, align 8
  %44 = getelementptr inbounds nuw i64, ptr %43, i64 %.055
  %45 = load i64, ptr %44, align 8
  %46 = getelementptr inbounds double, ptr %41, i64 %45
  %47 = load double, ptr %46, align 8
  %48 = insertelement <8 x double> poison, double %47, i64 0
  %49 = shufflevector <8 x double> %48, <8 x double> poison, <8 x i32> zeroinitializer
  %50 = zext nneg i32 %.053 to i64
  %51 = mul nsw i64 %7, %50
  %52 = getelementptr <8 x double>, ptr %14, i64 %51
  %53 = getelementptr <8 x double>, ptr %52, i64 %.055
  %54 = load <8 x double>, ptr %53, align 8
  %55 = getelementptr inbounds nuw [4 x <8 x double>], ptr %5, i64 %39
  %56 = getelementptr inbounds nuw <8 x double>, ptr %55, i64 %50
  %57 = load <8 x double>, ptr %56, align 8
  %58 = call <8 x double> @llvm.fmuladd.v8f64(<8 x double> %49, <8 x double> %54, <8 x double> %57)
  store <8 x double> %58, ptr %56, align 8
  %59 = add nuw nsw i32 %.053, 1
  br label %36
60:
  %61 = add nuw nsw i32 %.054, 1
  br label %34
62:
  %63 = add nuw nsw i64 %.055, 1
  br label %32
64:
  %.052 = phi i32 [ %94, %93 ], [ 0, %32 ]
  %65 = icmp slt i32 %.052, %2
  br i1 %65, label %66, label %95
66:
  %.051 = phi i32 [ %92, %90 ], [ 0, %64 ]
  %67 = icmp slt i32 %.051, %3
  br i1 %67, label %68, label %93
68:
  %69 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %70 = zext nneg i32 %.052 to i64
  %71 = getelementptr inbounds nuw ptr, ptr %69, i64 %70
  %72 = load ptr, ptr %71, align 8
  %73 = zext nneg i32 %.051 to i64
  %74 = getelementptr inbounds nuw i64, ptr %10, i64 %73
  %75 = load i64, ptr %74, align 8
  %76 = getelementptr inbounds double, ptr %72, i64 %75
  %77 = getelementptr inbounds nuw i8, ptr %0, i64 144
  %78 = load i8, ptr %77, align 8
  %79 = trunc nuw i8 %78 to i1
  br i1 %79, label %80, label %84
80:
  %81 = getelementptr inbounds nuw [4 x <8 x double>], ptr %5, i64 %70
  %82 = getelementptr inbounds nuw <8 x double>, ptr %81, i64 %73
  %83 = load <8 x double>, ptr %82, align 8
  br label %90
84:
  %85 = load <8 x double>, ptr %76, align 8
  %86 = getelementptr inbounds nuw [4 x <8 x double>], ptr %5, i64 %70
  %87 = getelementptr inbounds nuw <8 x double>, ptr %86, i64 %73
  %88 = load <8 x double>, ptr %87, align 8
  %89 = fadd <8 x double> %85, %88
  br label %90
90:
  %91 = phi <8 x double> [ %83, %80 ], [ %89, %84 ]
  store <8 x double> %91, ptr %76, align 8
  %92 = add nuw nsw i32 %.051, 1
  br label %66
93:
  %94 = add nuw nsw i32 %.052, 1
  br label %64
95:
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  ret void
}
declare void @llvm.prefetch.p0(ptr readonly captures(none), i32 immarg, i32 immarg, i32 immarg) #11
declare <8 x double> @llvm.fmuladd.v8f64(<8 x double>, <8 x double>, <8 x double>) #3
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { nounwind }
attributes #5 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #7 = { noinline nounwind }
attributes #8 = { alwaysinline }
attributes #9 = { alwaysinline nounwind }
attributes #10 = { noinline }
attributes #11 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite) }
attributes #12 = { nounwind }
