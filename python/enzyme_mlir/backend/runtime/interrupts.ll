; Letting Python handle its signals, Ctrl-C above all, while the main thread is in compiled code.
;
; Long loops look at `enzyme.is_due`, and call `enzyme.attend` if it is set. That clears it, and starts a thread which
; sets it again a tenth of a second later and ends. So the interpreter lock is seldom taken, and an idle process has no
; thread of ours. While the main thread is in a call, only it clears the flag. If a handler raises, the call fails.

@enzyme.is_due = global i8 1
@main_thread = internal global i64 0
@main_state = internal global ptr null  ; Its PyThreadState, while it is in a call.
@has_raised = internal global i1 false
@interrupted = private constant [12 x i8] c"interrupted\00"

declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
declare ptr @enzyme.failure_of_peers()
declare void @enzyme.fail(ptr) noreturn
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i64 @pthread_self() nounwind
declare i32 @usleep(i32)

; Also after a fork, which leaves the timer behind.
define void @enzyme.set_main_thread(i64 %thread) {
  store i64 %thread, ptr @main_thread
  store atomic ptr null, ptr @main_state monotonic, align 8
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1
  ret void
}

define internal i1 @is_main() {
  %self = call i64 @pthread_self()
  %main = load i64, ptr @main_thread
  %is_main = icmp eq i64 %self, %main
  ret i1 %is_main
}

; `enzyme.guarded_on`, for a thread that has given up the interpreter lock. A signal handler may call it again.
define ptr @enzyme.interruptible(ptr %state, ptr %heap, ptr %function, ptr %argument) {
  %is_main = call i1 @is_main()
  br i1 %is_main, label %main, label %other
main:
  %outer = load atomic ptr, ptr @main_state monotonic, align 8
  store atomic ptr %state, ptr @main_state monotonic, align 8
  %failure = call ptr @enzyme.guarded_on(ptr %heap, ptr %function, ptr %argument)
  store atomic ptr %outer, ptr @main_state monotonic, align 8
  store i1 false, ptr @has_raised
  ret ptr %failure
other:
  %its_failure = call ptr @enzyme.guarded_on(ptr %heap, ptr %function, ptr %argument)
  ret ptr %its_failure
}

; Returns null, or the message of a failure if Python now has an exception set.
define ptr @enzyme.handle_signals() {
  %state = load atomic ptr, ptr @main_state monotonic, align 8
  %is_calling = icmp ne ptr %state, null
  %is_main = call i1 @is_main()
  %may = and i1 %is_main, %is_calling
  br i1 %may, label %look, label %fine
look:
  %had_raised = load i1, ptr @has_raised
  br i1 %had_raised, label %raised, label %handle
handle:
  call void @PyEval_RestoreThread(ptr %state)
  %status = call i32 @PyErr_CheckSignals()
  call ptr @PyEval_SaveThread()
  %is_fine = icmp eq i32 %status, 0
  br i1 %is_fine, label %fine, label %raised
raised:
  store i1 true, ptr @has_raised
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1  ; For the workers.
  ret ptr @interrupted
fine:
  ret ptr null
}

define internal ptr @timer(ptr %unused) {
  call i32 @usleep(i32 100000)
  store atomic i8 1, ptr @enzyme.is_due monotonic, align 1
  ret ptr null
}

define void @enzyme.attend() {
  %thread = alloca i64
  %own = call ptr @enzyme.handle_signals()
  %of_peers = call ptr @enzyme.failure_of_peers()
  %has_own = icmp ne ptr %own, null
  %failure = select i1 %has_own, ptr %own, ptr %of_peers
  %has_failed = icmp ne ptr %failure, null
  br i1 %has_failed, label %fail, label %go_on
fail:
  call void @enzyme.fail(ptr %failure)
  unreachable
go_on:
  %state = load atomic ptr, ptr @main_state monotonic, align 8
  %is_main_away = icmp eq ptr %state, null
  %is_main = call i1 @is_main()
  %may_clear = or i1 %is_main, %is_main_away
  br i1 %may_clear, label %clear, label %done
clear:
  %was_due = atomicrmw xchg ptr @enzyme.is_due, i8 0 monotonic
  %is_ours = trunc i8 %was_due to i1
  br i1 %is_ours, label %start, label %done
start:
  %status = call i32 @pthread_create(ptr %thread, ptr null, ptr @timer, ptr null)
  %has_started = icmp eq i32 %status, 0
  br i1 %has_started, label %detach, label %done
detach:
  %handle = load i64, ptr %thread
  call i32 @pthread_detach(i64 %handle)
  br label %done
done:
  ret void
}
