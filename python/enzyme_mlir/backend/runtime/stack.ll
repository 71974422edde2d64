; How much of this thread's stack is left. Asking the C library is slow, so each thread keeps the answer.

@key = internal global i32 0
@key_once = internal global i32 0

declare i32 @pthread_once(ptr, ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)
declare i64 @pthread_self()
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)
declare i32 @pthread_attr_destroy(ptr)

define internal void @create_key() {
  call i32 @pthread_key_create(ptr @key, ptr null)
  ret void
}

; The lowest address of the stack, or 1 if it is unknown.
define internal ptr @find_bottom() noinline {
  %attributes = alloca [16 x i64]
  %cell = alloca ptr
  %size = alloca i64
  store i64 1, ptr %cell
  %thread = call i64 @pthread_self()
  %status = call i32 @pthread_getattr_np(i64 %thread, ptr %attributes)
  %is_known = icmp eq i32 %status, 0
  br i1 %is_known, label %read, label %keep
read:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %cell, ptr %size)
  call i32 @pthread_attr_destroy(ptr %attributes)
  br label %keep
keep:
  %bottom = load ptr, ptr %cell
  %key = load i32, ptr @key
  call i32 @pthread_setspecific(i32 %key, ptr %bottom)
  ret ptr %bottom
}

; Room is 256 KiB: a frame of ours, and what it may call in libraries. On a coroutine's own stack, there always is.
define i1 @enzyme.stack_has_room() {
start:
  call i32 @pthread_once(ptr @key_once, ptr @create_key)
  %key = load i32, ptr @key
  %kept = call ptr @pthread_getspecific(i32 %key)
  %first_time = icmp eq ptr %kept, null
  br i1 %first_time, label %find, label %measure
find:
  %found = call ptr @find_bottom()
  br label %measure
measure:
  %bottom = phi ptr [%kept, %start], [%found, %find]
  %here = call ptr @llvm.stacksave()
  %low = ptrtoint ptr %bottom to i64
  %high = ptrtoint ptr %here to i64
  %left = sub i64 %high, %low
  %has_room = icmp ugt i64 %left, 262144
  ret i1 %has_room
}
