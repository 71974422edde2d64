; A matrix product on our own threads. OpenBLAS's wait for each other, so one busy processor stalls them all.
;
; The result is cut along its longer side into strips, and each share of the pool multiplies one. Meanwhile OpenBLAS is
; held to one thread. Its setting is the whole process's, so the last product to end puts it back.

%Product = type {
  ptr,  ; multiplies a part: (operands, first row, rows, first column, columns)
  ptr,  ; the operands
  i64,  ; rows
  i64,  ; columns
  i64   ; shares
}

@lock = internal global [8 x i64] zeroinitializer, align 64  ; a pthread_mutex_t
@products = internal global i64 0                            ; how many are running
@usual_threads = internal global i32 0
@fork_once = internal global i32 0

declare i64 @enzyme.threads()
declare void @enzyme.run_shares(ptr, ptr, i64)
declare i32 @__register_atfork(ptr, ptr, ptr, ptr)
declare i32 @pthread_once(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)

define internal void @start_afresh() {
  store [8 x i64] zeroinitializer, ptr @lock
  store i64 0, ptr @products
  ret void
}

define internal void @watch_forks() {
  call i32 @__register_atfork(ptr null, ptr null, ptr @start_afresh, ptr null)
  ret void
}

define internal void @hold_blas(ptr %get_threads, ptr %set_threads) {
  call i32 @pthread_once(ptr @fork_once, ptr @watch_forks)
  call i32 @pthread_mutex_lock(ptr @lock)
  %others = load i64, ptr @products
  %more = add i64 %others, 1
  store i64 %more, ptr @products
  %is_first = icmp eq i64 %others, 0
  br i1 %is_first, label %hold, label %done
hold:
  %usual = call i32 %get_threads()
  store i32 %usual, ptr @usual_threads
  call void %set_threads(i32 1)
  br label %done
done:
  call i32 @pthread_mutex_unlock(ptr @lock)
  ret void
}

define internal void @release_blas(ptr %set_threads) {
  call i32 @pthread_mutex_lock(ptr @lock)
  %running = load i64, ptr @products
  %others = sub i64 %running, 1
  store i64 %others, ptr @products
  %is_last = icmp eq i64 %others, 0
  br i1 %is_last, label %release, label %done
release:
  %usual = load i32, ptr @usual_threads
  call void %set_threads(i32 %usual)
  br label %done
done:
  call i32 @pthread_mutex_unlock(ptr @lock)
  ret void
}

define internal void @multiply_strip(ptr %product, i64 %number) {
  %fields = load %Product, ptr %product
  %multiply = extractvalue %Product %fields, 0
  %operands = extractvalue %Product %fields, 1
  %rows = extractvalue %Product %fields, 2
  %columns = extractvalue %Product %fields, 3
  %shares = extractvalue %Product %fields, 4
  %lines = call i64 @llvm.umax.i64(i64 %rows, i64 %columns)
  %before = mul i64 %lines, %number
  %after = add i64 %before, %lines
  %first = udiv i64 %before, %shares
  %end = udiv i64 %after, %shares
  %count = sub i64 %end, %first
  %is_tall = icmp eq i64 %lines, %rows
  br i1 %is_tall, label %tall, label %wide
tall:
  call void %multiply(ptr %operands, i64 %first, i64 %count, i64 0, i64 %columns)
  ret void
wide:
  call void %multiply(ptr %operands, i64 0, i64 %rows, i64 %first, i64 %count)
  ret void
}

; A share must repay waking a thread (2^20 multiplications), and packing the factor that all shares read (32 lines).
; OpenBLAS has buffers for 64 callers at once.
define internal i64 @count_shares(i64 %rows, i64 %columns, i64 %depth, i1 %may_divide) {
  %cells = mul i64 %rows, %columns
  %work = mul i64 %cells, %depth
  %lines = call i64 @llvm.umax.i64(i64 %rows, i64 %columns)
  %by_work = lshr i64 %work, 20
  %by_lines = lshr i64 %lines, 5
  %affordable = call i64 @llvm.umin.i64(i64 %by_work, i64 %by_lines)
  %is_large = icmp ugt i64 %affordable, 1
  %divides = and i1 %is_large, %may_divide
  br i1 %divides, label %ask, label %single
ask:
  %threads = call i64 @enzyme.threads()
  %allowed = call i64 @llvm.umin.i64(i64 %threads, i64 64)
  %shares = call i64 @llvm.umin.i64(i64 %affordable, i64 %allowed)
  ret i64 %shares
single:
  ret i64 1
}

define void @enzyme.divide_product(ptr %multiply, ptr %operands, i64 %rows, i64 %columns, i64 %depth, i1 %may_divide,
                                   ptr %get_threads, ptr %set_threads) {
  %product = alloca %Product
  %shares = call i64 @count_shares(i64 %rows, i64 %columns, i64 %depth, i1 %may_divide)
  %with_multiply = insertvalue %Product poison, ptr %multiply, 0
  %with_operands = insertvalue %Product %with_multiply, ptr %operands, 1
  %with_rows = insertvalue %Product %with_operands, i64 %rows, 2
  %with_columns = insertvalue %Product %with_rows, i64 %columns, 3
  %fields = insertvalue %Product %with_columns, i64 %shares, 4
  store %Product %fields, ptr %product
  call void @hold_blas(ptr %get_threads, ptr %set_threads)
  call void @enzyme.run_shares(ptr @multiply_strip, ptr %product, i64 %shares)
  call void @release_blas(ptr %set_threads)
  ret void
}
