; A pool of threads that run the shares of a loop.
;
; Whoever is free claims the next share, the caller included, so a worker that is slow to wake holds nobody up.
; A share's result does not depend on who runs it. The pool serves one loop at a time; a second caller, or a
; nested loop, runs all its shares itself. Ownership goes by process id, so a forked child starts afresh.

%Share = type { ptr, ptr, i64 }  ; a function, and its two arguments: the context and the share's number

@variable = private constant [20 x i8] c"ENZYME_MLIR_THREADS\00"
@setting = internal global i64 0  ; 0: as the variable says, or else as many as the caller has processors
@holder = internal global i32 0   ; the process in which a loop has the pool
@founder = internal global i32 0  ; the process in which the workers run
@workers = internal global i64 0
@wake = internal global [8 x i64] zeroinitializer, align 64  ; a sem_t
@done = internal global [8 x i64] zeroinitializer, align 64  ; a sem_t

; The loop that has the pool.
@function = internal global ptr null
@context = internal global ptr null
@shares = internal global i64 0
@unclaimed = internal global i64 0
@unfinished = internal global i64 0
@failure = internal global ptr null
@bequeathed = internal global ptr null  ; the blocks that workers have left

declare ptr @enzyme.current_heap()
declare ptr @enzyme.new_workers_heap(ptr)
declare void @enzyme.bequeath(ptr, ptr)
declare void @enzyme.inherit(ptr)
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
declare ptr @enzyme.handle_signals()
declare void @enzyme.fail(ptr) noreturn
declare i64 @atol(ptr)
declare ptr @getenv(ptr)
declare i32 @clock_gettime(i32, ptr)
declare i32 @getpid()
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_yield()
declare i32 @__sched_cpucount(i64, ptr)
declare i32 @sem_init(ptr, i32, i32)
declare i32 @sem_post(ptr)
declare i32 @sem_timedwait(ptr, ptr)
declare i32 @sem_trywait(ptr)
declare i32 @sem_wait(ptr)

define void @enzyme.set_threads(i64 %count) {
  store atomic i64 %count, ptr @setting monotonic, align 8
  ret void
}

define i64 @enzyme.threads() {
start:
  %processors = alloca [128 x i64]
  %setting = load atomic i64, ptr @setting monotonic, align 8
  %is_set = icmp sgt i64 %setting, 0
  br i1 %is_set, label %given, label %look
given:
  %chosen = phi i64 [%setting, %start], [%number, %read]
  ret i64 %chosen
look:
  %text = call ptr @getenv(ptr @variable)
  %is_absent = icmp eq ptr %text, null
  br i1 %is_absent, label %ask, label %read
read:
  %number = call i64 @atol(ptr %text)
  %is_valid = icmp sgt i64 %number, 0
  br i1 %is_valid, label %given, label %ask
ask:
  %status = call i32 @sched_getaffinity(i32 0, i64 1024, ptr %processors)
  %is_known = icmp eq i32 %status, 0
  br i1 %is_known, label %known, label %unknown
known:
  %count = call i32 @__sched_cpucount(i64 1024, ptr %processors)
  %wide = zext i32 %count to i64
  ret i64 %wide
unknown:
  ret i64 1
}

; The next loop often follows within microseconds, and waking a sleeper takes tens of them: so poll for a while.
define internal i1 @comes_soon(ptr %semaphore) {
start:
  br label %poll
poll:
  %tries = phi i32 [0, %start], [%next, %pause]
  %polled = call i32 @sem_trywait(ptr %semaphore)
  %is_ready = icmp eq i32 %polled, 0
  br i1 %is_ready, label %ready, label %pause
pause:
  call i32 @sched_yield()
  %next = add i32 %tries, 1
  %is_tired = icmp eq i32 %next, 500
  br i1 %is_tired, label %tired, label %poll
tired:
  ret i1 false
ready:
  ret i1 true
}

define internal void @await_loop() {
  %has_come = call i1 @comes_soon(ptr @wake)
  br i1 %has_come, label %ready, label %sleep
sleep:
  %slept = call i32 @sem_wait(ptr @wake)
  %was_interrupted = icmp ne i32 %slept, 0
  br i1 %was_interrupted, label %sleep, label %ready
ready:
  ret void
}

; The caller wakes for a signal, and within a second in case another thread got it. If Python raises, the loop fails.
define internal void @await_workers() {
  %deadline = alloca [2 x i64]
  %has_come = call i1 @comes_soon(ptr @done)
  br i1 %has_come, label %ready, label %sleep
sleep:
  call i32 @clock_gettime(i32 0, ptr %deadline)
  %now = load i64, ptr %deadline
  %then = add i64 %now, 1
  store i64 %then, ptr %deadline
  %slept = call i32 @sem_timedwait(ptr @done, ptr %deadline)
  %is_done = icmp eq i32 %slept, 0
  br i1 %is_done, label %ready, label %attend
attend:
  %failure = call ptr @enzyme.handle_signals()
  cmpxchg ptr @failure, ptr null, ptr %failure monotonic monotonic
  br label %sleep
ready:
  ret void
}

define internal void @run_share(ptr %share) {
  %fields = load %Share, ptr %share
  %function = extractvalue %Share %fields, 0
  %context = extractvalue %Share %fields, 1
  %number = extractvalue %Share %fields, 2
  call void %function(ptr %context, i64 %number)
  ret void
}

; Run shares until none is unclaimed. A claim keeps the loop from ending, so only then is it safe to look at it.
define internal void @help(ptr %heap, i1 %bequeaths) {
  %share = alloca %Share
  br label %look
look:
  %unclaimed = load atomic i64, ptr @unclaimed monotonic, align 8
  %is_left = icmp sgt i64 %unclaimed, 0
  br i1 %is_left, label %claim, label %leave
claim:
  %fewer = sub i64 %unclaimed, 1
  %attempt = cmpxchg ptr @unclaimed, i64 %unclaimed, i64 %fewer acquire monotonic
  %is_ours = extractvalue { i64, i1 } %attempt, 1
  br i1 %is_ours, label %run, label %look
run:
  %function = load ptr, ptr @function
  %context = load ptr, ptr @context
  %shares = load i64, ptr @shares
  %number = sub i64 %shares, %unclaimed
  %with_function = insertvalue %Share poison, ptr %function, 0
  %with_context = insertvalue %Share %with_function, ptr %context, 1
  %fields = insertvalue %Share %with_context, i64 %number, 2
  store %Share %fields, ptr %share
  %failure = call ptr @enzyme.guarded_on(ptr %heap, ptr @run_share, ptr %share)
  cmpxchg ptr @failure, ptr null, ptr %failure monotonic monotonic
  br i1 %bequeaths, label %bequeath, label %finish
bequeath:
  call void @enzyme.bequeath(ptr %heap, ptr @bequeathed)
  br label %finish
finish:
  %unfinished = atomicrmw sub ptr @unfinished, i64 1 acq_rel
  %is_last = icmp eq i64 %unfinished, 1
  br i1 %is_last, label %announce, label %look
announce:
  call i32 @sem_post(ptr @done)
  br label %leave
leave:
  ret void
}

define internal ptr @work(ptr %unused) {
  %heap = call ptr @enzyme.new_workers_heap(ptr @failure)
  %refused = icmp eq ptr %heap, null
  br i1 %refused, label %leave, label %wait
wait:
  call void @await_loop()
  call void @help(ptr %heap, i1 true)
  br label %wait
leave:
  ret ptr null
}

; Wake `wanted` workers, starting those that are missing. If the system refuses one, the others do its shares.
define internal void @summon(i64 %wanted) {
start:
  %thread = alloca i64
  br label %next
next:
  %woken = phi i64 [0, %start], [%more, %wake]
  %more = add i64 %woken, 1
  %is_enough = icmp eq i64 %woken, %wanted
  br i1 %is_enough, label %leave, label %look
look:
  %workers = load i64, ptr @workers
  %exists = icmp ult i64 %woken, %workers
  br i1 %exists, label %wake, label %create
create:
  %status = call i32 @pthread_create(ptr %thread, ptr null, ptr @work, ptr null)
  %has_started = icmp eq i32 %status, 0
  br i1 %has_started, label %enrol, label %leave
enrol:
  %handle = load i64, ptr %thread
  call i32 @pthread_detach(i64 %handle)
  store i64 %more, ptr @workers
  br label %wake
wake:
  call i32 @sem_post(ptr @wake)
  br label %next
leave:
  ret void
}

; Call `function(context, number)` for each number below `shares`, which is positive.
define void @enzyme.run_shares(ptr %function, ptr %context, i64 %shares) {
start:
  %is_single = icmp eq i64 %shares, 1
  br i1 %is_single, label %alone, label %seize
seize:
  %process = call i32 @getpid()
  %holder = atomicrmw xchg ptr @holder, i32 %process acquire
  %is_busy = icmp eq i32 %holder, %process
  br i1 %is_busy, label %alone, label %check
alone:
  %number = phi i64 [0, %start], [0, %seize], [%next, %alone]
  call void %function(ptr %context, i64 %number)
  %next = add i64 %number, 1
  %is_over = icmp eq i64 %next, %shares
  br i1 %is_over, label %leave, label %alone
check:
  %founder = load i32, ptr @founder
  %is_founded = icmp eq i32 %founder, %process
  br i1 %is_founded, label %publish, label %found
found:
  store i32 %process, ptr @founder
  store i64 0, ptr @workers
  store ptr null, ptr @bequeathed
  call i32 @sem_init(ptr @wake, i32 0, i32 0)
  call i32 @sem_init(ptr @done, i32 0, i32 0)
  br label %publish
publish:
  store ptr %function, ptr @function
  store ptr %context, ptr @context
  store i64 %shares, ptr @shares
  store atomic ptr null, ptr @failure monotonic, align 8
  store atomic i64 %shares, ptr @unfinished monotonic, align 8
  store atomic i64 %shares, ptr @unclaimed release, align 8
  %others = sub i64 %shares, 1
  call void @summon(i64 %others)
  %heap = call ptr @enzyme.current_heap()
  call void @help(ptr %heap, i1 false)
  call void @await_workers()
  call void @enzyme.inherit(ptr @bequeathed)
  %failure = load atomic ptr, ptr @failure monotonic, align 8
  store atomic i32 0, ptr @holder release, align 4
  %has_failed = icmp ne ptr %failure, null
  br i1 %has_failed, label %fail, label %leave
fail:
  call void @enzyme.fail(ptr %failure)
  unreachable
leave:
  ret void
}
