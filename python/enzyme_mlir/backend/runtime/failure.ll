; Leaving compiled code early, when an assertion or an allocation fails.
;
; `enzyme.guarded_on` runs a function under a frame, which the thread can find again. `enzyme.fail` jumps back to
; the innermost frame. With no frame, as in a C program, it prints its message and stops the process.

%Frame = type {
  ptr,        ; the heap of this call, or null
  ptr,        ; the message of the failure
  [64 x i64]  ; a jmp_buf
}

@key = internal global i32 0
@has_key = internal global i8 0
@key_once = internal global i32 0
@line_format = private constant [4 x i8] c"%s\0A\00"

declare i32 @pthread_once(ptr, ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32) nounwind
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare i32 @dprintf(i32, ptr, ...)
declare i32 @fflush(ptr)
declare void @abort() noreturn

define internal void @create_key() {
  call i32 @pthread_key_create(ptr @key, ptr null)
  store atomic i8 1, ptr @has_key release, align 1
  ret void
}

define internal ptr @current_frame() {
  %flag = load atomic i8, ptr @has_key acquire, align 1
  %has_key = trunc i8 %flag to i1
  br i1 %has_key, label %look, label %none
look:
  %key = load i32, ptr @key
  %frame = call ptr @pthread_getspecific(i32 %key)
  ret ptr %frame
none:
  ret ptr null
}

define ptr @enzyme.current_heap() {
  %frame = call ptr @current_frame()
  %unguarded = icmp eq ptr %frame, null
  br i1 %unguarded, label %none, label %look
look:
  %heap = load ptr, ptr %frame
  ret ptr %heap
none:
  ret ptr null
}

; Returns null, or the message of the failure that ended `function(argument)`.
define ptr @enzyme.guarded_on(ptr %heap, ptr %function, ptr %argument) noinline {
  %frame = alloca %Frame, align 16
  %message = getelementptr %Frame, ptr %frame, i32 0, i32 1
  %registers = getelementptr %Frame, ptr %frame, i32 0, i32 2
  store ptr %heap, ptr %frame
  store volatile ptr null, ptr %message
  call i32 @pthread_once(ptr @key_once, ptr @create_key)
  %key = load i32, ptr @key
  %outer = call ptr @pthread_getspecific(i32 %key)
  call i32 @pthread_setspecific(i32 %key, ptr %frame)
  %jumps = call i32 @_setjmp(ptr %registers) returns_twice
  %first_time = icmp eq i32 %jumps, 0
  br i1 %first_time, label %run, label %done
run:
  call void %function(ptr %argument)
  br label %done
done:
  call i32 @pthread_setspecific(i32 %key, ptr %outer)
  %failure = load volatile ptr, ptr %message
  ret ptr %failure
}

define void @enzyme.fail(ptr %failure) noreturn cold noinline {
  %frame = call ptr @current_frame()
  %unguarded = icmp eq ptr %frame, null
  br i1 %unguarded, label %stop, label %jump
jump:
  %message = getelementptr %Frame, ptr %frame, i32 0, i32 1
  %registers = getelementptr %Frame, ptr %frame, i32 0, i32 2
  store volatile ptr %failure, ptr %message
  call void @_longjmp(ptr %registers, i32 1)
  unreachable
stop:
  call i32 @fflush(ptr null)
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @line_format, ptr %failure)
  call void @abort()
  unreachable
}
