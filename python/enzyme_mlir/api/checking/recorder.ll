; Receives the reports of a probed program. Each number has a ticket; those from `first` on are kept while there is room.

%Record = type {i64, i64, i64, double, double, i64}   ; site, path, calls, value, derivative, whether it has one
%State = type {ptr, i64, i64, i64, i64, i64, i64}     ; records, first, room, next ticket, path, calls, depth

@enzyme.trace.state = global %State zeroinitializer
@callers = internal global [64 x i64] zeroinitializer

define internal ptr @field(i64 %number) alwaysinline {
  %field = getelementptr i64, ptr @enzyme.trace.state, i64 %number
  ret ptr %field
}

define internal i64 @get(i64 %number) alwaysinline {
  %field = call ptr @field(i64 %number)
  %value = load i64, ptr %field
  ret i64 %value
}

define internal void @set(i64 %number, i64 %value) alwaysinline {
  %field = call ptr @field(i64 %number)
  store i64 %value, ptr %field
  ret void
}

; A ticket outside the window gets the spare record at the end.
define internal ptr @record(i64 %ticket) alwaysinline {
  %records = load ptr, ptr @enzyme.trace.state
  %first = call i64 @get(i64 1)
  %room = call i64 @get(i64 2)
  %offset = sub i64 %ticket, %first
  %place = call i64 @llvm.umin.i64(i64 %offset, i64 %room)
  %record = getelementptr %Record, ptr %records, i64 %place
  ret ptr %record
}

define i64 @enzyme.trace.next() {
  %ticket = call i64 @get(i64 3)
  ret i64 %ticket
}

; The path is a hash of every site so far: two runs can be compared for as long as theirs are equal.
define void @enzyme.trace.value(i64 %site, double %value) {
  %ticket = call i64 @get(i64 3)
  %next = add i64 %ticket, 1
  call void @set(i64 3, i64 %next)
  %before = call i64 @get(i64 4)
  %mixed = xor i64 %before, %site
  %spread = mul i64 %mixed, 1099511628211
  %path = add i64 %spread, 1
  call void @set(i64 4, i64 %path)
  %calls = call i64 @get(i64 5)
  %with.site = insertvalue %Record zeroinitializer, i64 %site, 0
  %with.path = insertvalue %Record %with.site, i64 %path, 1
  %with.calls = insertvalue %Record %with.path, i64 %calls, 2
  %whole = insertvalue %Record %with.calls, double %value, 3
  %record = call ptr @record(i64 %ticket)
  store %Record %whole, ptr %record
  ret void
}

define void @enzyme.trace.derivative(i64 %ticket, double %derivative) {
  %record = call ptr @record(i64 %ticket)
  %field = getelementptr %Record, ptr %record, i64 0, i32 4
  store double %derivative, ptr %field
  %flag = getelementptr %Record, ptr %record, i64 0, i32 5
  store i64 1, ptr %flag
  ret void
}

; `calls` holds the four innermost calls, 16 bits each, counted from 1. What a call shifts out waits in `callers`.
define internal ptr @waiting(i64 %depth) alwaysinline {
  %place = and i64 %depth, 63
  %waiting = getelementptr i64, ptr @callers, i64 %place
  ret ptr %waiting
}

define void @enzyme.trace.enter(i64 %call) {
  %calls = call i64 @get(i64 5)
  %depth = call i64 @get(i64 6)
  %waiting = call ptr @waiting(i64 %depth)
  store i64 %calls, ptr %waiting
  %deeper = add i64 %depth, 1
  call void @set(i64 6, i64 %deeper)
  %shifted = shl i64 %calls, 16
  %counted = add i64 %call, 1
  %entered = or i64 %shifted, %counted
  call void @set(i64 5, i64 %entered)
  ret void
}

define void @enzyme.trace.leave() {
  %deeper = call i64 @get(i64 6)
  %depth = sub i64 %deeper, 1
  call void @set(i64 6, i64 %depth)
  %waiting = call ptr @waiting(i64 %depth)
  %calls = load i64, ptr %waiting
  call void @set(i64 5, i64 %calls)
  ret void
}
