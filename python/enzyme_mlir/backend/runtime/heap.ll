; The memory behind `memref.alloc`. Fresh pages cost far more than filling them, so freed blocks wait for reuse.
;
; A heap serves one call at a time, on the calling thread, and so needs no lock. It lists its live blocks, so that
; a call that fails or leaks loses nothing, and keeps idle ones in bins, four sizes to each power of two. A thread
; with no heap gets blocks straight from the C library.

%Block = type {
  ptr,  ; the next block, live or in the same bin
  ptr,  ; the cell that points to this block, while it is live
  ptr,  ; its heap, or null
  i64,  ; the bytes asked for
  i64,  ; its bin
  i64,  ; its capacity
  ptr,  ; a list of blocks that are recycled with it; see tapes.ll
  i1    ; whether it is sealed
}       ; The data follows at byte 64, and is aligned to as many.

%Heap = type {
  ptr,         ; the first live block
  i64,         ; live bytes
  i64,         ; the most live bytes in this call
  i64,         ; idle bytes
  [256 x ptr], ; the bins
  ptr          ; for a worker's heap, the cell that holds the failure of its loop
}

@idle_limit = internal constant i64 1073741824
@enzyme.out_of_memory = constant [64 x i8] c"error: cannot allocate the memory for a tape or a working array\00"

declare ptr @enzyme.current_heap()
declare void @enzyme.fail(ptr) noreturn
declare ptr @aligned_alloc(i64, i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @madvise(ptr, i64, i32)

define ptr @enzyme.new_heap() {
  %end = getelementptr %Heap, ptr null, i32 1
  %size = ptrtoint ptr %end to i64
  %heap = call ptr @calloc(i64 1, i64 %size)
  ret ptr %heap
}

; Null if the system has no memory left.
define internal ptr @new_block(i64 %capacity) noinline {
  ; Neighbours a whole number of pages apart would make the processor mistake loads of one for stores to the other.
  %spans_pages = icmp uge i64 %capacity, 4096
  %padding = select i1 %spans_pages, i64 831, i64 127
  %padded = add i64 %capacity, %padding
  %size = and i64 %padded, -64
  %block = call ptr @aligned_alloc(i64 64, i64 %size)
  %exists = icmp ne ptr %block, null
  %large = icmp uge i64 %size, 4194304
  %wants_huge_pages = and i1 %exists, %large
  br i1 %wants_huge_pages, label %advise, label %done
advise:
  %page = call ptr @llvm.ptrmask.p0.i64(ptr %block, i64 -4096)
  call i32 @madvise(ptr %page, i64 %size, i32 14)
  br label %done
done:
  ret ptr %block
}

define internal void @free_idle_blocks(ptr %heap) noinline optsize {
start:
  %idle = getelementptr %Heap, ptr %heap, i32 0, i32 3
  %idle_bytes = load i64, ptr %idle
  %has_none = icmp eq i64 %idle_bytes, 0
  store i64 0, ptr %idle
  br i1 %has_none, label %done, label %look
look:
  %number = phi i64 [0, %start], [%number, %release], [%next_number, %advance]
  %bin = getelementptr %Heap, ptr %heap, i32 0, i32 4, i64 %number
  %block = load ptr, ptr %bin
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %advance, label %release
release:
  %next = load ptr, ptr %block
  store ptr %next, ptr %bin
  call void @free(ptr %block)
  br label %look
advance:
  %next_number = add i64 %number, 1
  %finished = icmp eq i64 %next_number, 256
  br i1 %finished, label %done, label %look
done:
  ret void
}

; Idle blocks of the wrong sizes make way when they fill the limit, or when the system runs out.
define internal ptr @take_block(ptr %heap, i64 %number, i64 %capacity) {
  %idle = getelementptr %Heap, ptr %heap, i32 0, i32 3
  %idle_bytes = load i64, ptr %idle
  %bin = getelementptr %Heap, ptr %heap, i32 0, i32 4, i64 %number
  %block = load ptr, ptr %bin
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %miss, label %hit
hit:
  %next = load ptr, ptr %block
  store ptr %next, ptr %bin
  %fewer = sub i64 %idle_bytes, %capacity
  store i64 %fewer, ptr %idle
  ret ptr %block
miss:
  %limit = load i64, ptr @idle_limit
  %more = add i64 %idle_bytes, %capacity
  %crowded = icmp ugt i64 %more, %limit
  br i1 %crowded, label %make_way, label %ask
ask:
  %fresh = call ptr @new_block(i64 %capacity)
  %refused = icmp eq ptr %fresh, null
  br i1 %refused, label %make_way, label %done
done:
  ret ptr %fresh
make_way:
  call void @free_idle_blocks(ptr %heap)
  %last_try = call ptr @new_block(i64 %capacity)
  ret ptr %last_try
}

; Keep a block that is on no list for reuse, if the limit allows.
define void @enzyme.recycle(ptr %heap, ptr %data) {
  %block = getelementptr i8, ptr %data, i64 -64
  %dependants = getelementptr %Block, ptr %block, i32 0, i32 6
  br label %look
look:
  %dependant = load ptr, ptr %dependants
  %has_none = icmp eq ptr %dependant, null
  br i1 %has_none, label %weigh, label %take_along
take_along:
  %others = load ptr, ptr %dependant
  store ptr %others, ptr %dependants
  %its_data = getelementptr i8, ptr %dependant, i64 64
  call void @enzyme.recycle(ptr %heap, ptr %its_data)
  br label %look
weigh:
  %number_field = getelementptr %Block, ptr %block, i32 0, i32 4
  %capacity_field = getelementptr %Block, ptr %block, i32 0, i32 5
  %number = load i64, ptr %number_field
  %capacity = load i64, ptr %capacity_field
  %idle = getelementptr %Heap, ptr %heap, i32 0, i32 3
  %idle_bytes = load i64, ptr %idle
  %more = add i64 %idle_bytes, %capacity
  %limit = load i64, ptr @idle_limit
  %crowded = icmp ugt i64 %more, %limit
  br i1 %crowded, label %release, label %keep
keep:
  %bin = getelementptr %Heap, ptr %heap, i32 0, i32 4, i64 %number
  %next = load ptr, ptr %bin
  store ptr %next, ptr %block
  store ptr %block, ptr %bin
  store i64 %more, ptr %idle
  ret void
release:
  call void @free(ptr %block)
  ret void
}

define internal void @set_predecessor(ptr %block, ptr %cell) {
  %none = icmp eq ptr %block, null
  br i1 %none, label %done, label %set
set:
  %field = getelementptr %Block, ptr %block, i32 0, i32 1
  store ptr %cell, ptr %field
  br label %done
done:
  ret void
}

define void @enzyme.count(ptr %heap, i64 %change) {
  %live = getelementptr %Heap, ptr %heap, i32 0, i32 1
  %peak = getelementptr %Heap, ptr %heap, i32 0, i32 2
  %before = load i64, ptr %live
  %after = add i64 %before, %change
  store i64 %after, ptr %live
  %old_peak = load i64, ptr %peak
  %new_peak = call i64 @llvm.smax.i64(i64 %old_peak, i64 %after)
  store i64 %new_peak, ptr %peak
  ret void
}

; Make a block that is on no list a live one of this heap.
define void @enzyme.attach(ptr %heap, ptr %block) {
  %heap_field = getelementptr %Block, ptr %block, i32 0, i32 2
  %size_field = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size_field
  %first = load ptr, ptr %heap
  store ptr %heap, ptr %heap_field
  store ptr %first, ptr %block
  store ptr %block, ptr %heap
  call void @set_predecessor(ptr %first, ptr %block)
  call void @set_predecessor(ptr %block, ptr %heap)
  call void @enzyme.count(ptr %heap, i64 %size)
  ret void
}

define internal ptr @allocate_on(ptr %heap, i64 %size) {
start:
  %absurd = icmp ugt i64 %size, 72057594037927936
  br i1 %absurd, label %fail, label %classify
classify:
  ; The bin is named by the position of the leading bit of `size - 1`, and the two bits after it.
  %at_least = call i64 @llvm.umax.i64(i64 %size, i64 64)
  %last = sub i64 %at_least, 1
  %zeros = call i64 @llvm.ctlz.i64(i64 %last, i1 true)
  %shift = sub i64 61, %zeros
  %leading = lshr i64 %last, %shift
  %octave = mul i64 %shift, 4
  %number = add i64 %octave, %leading
  %rounded = add i64 %leading, 1
  %capacity = shl i64 %rounded, %shift
  %alone = icmp eq ptr %heap, null
  br i1 %alone, label %plain, label %pooled
plain:
  %fresh = call ptr @new_block(i64 %capacity)
  br label %check
pooled:
  %taken = call ptr @take_block(ptr %heap, i64 %number, i64 %capacity)
  br label %check
check:
  %block = phi ptr [%fresh, %plain], [%taken, %pooled]
  %refused = icmp eq ptr %block, null
  br i1 %refused, label %fail, label %label
label:
  %heap_field = getelementptr %Block, ptr %block, i32 0, i32 2
  %size_field = getelementptr %Block, ptr %block, i32 0, i32 3
  %number_field = getelementptr %Block, ptr %block, i32 0, i32 4
  %capacity_field = getelementptr %Block, ptr %block, i32 0, i32 5
  %dependants = getelementptr %Block, ptr %block, i32 0, i32 6
  %sealed = getelementptr %Block, ptr %block, i32 0, i32 7
  store ptr null, ptr %dependants
  store i1 false, ptr %sealed
  store ptr null, ptr %heap_field
  store i64 %size, ptr %size_field
  store i64 %number, ptr %number_field
  store i64 %capacity, ptr %capacity_field
  br i1 %alone, label %done, label %link
link:
  call void @enzyme.attach(ptr %heap, ptr %block)
  br label %done
done:
  %data = getelementptr i8, ptr %block, i64 64
  ret ptr %data
fail:
  call void @enzyme.fail(ptr @enzyme.out_of_memory)
  unreachable
}

define ptr @enzyme.allocate(i64 %size) noinline {
  %heap = call ptr @enzyme.current_heap()
  %data = call ptr @allocate_on(ptr %heap, i64 %size)
  ret ptr %data
}

; For a program that may keep memory from one call to the next.
define ptr @enzyme.allocate_lasting(i64 %size) noinline {
  %data = call ptr @allocate_on(ptr null, i64 %size)
  ret ptr %data
}

; Take a block off its heap's list, if it is on one, so that it outlives the call. Returns its size.
define i64 @enzyme.detach(ptr %data) {
  %block = getelementptr i8, ptr %data, i64 -64
  %heap_field = getelementptr %Block, ptr %block, i32 0, i32 2
  %size_field = getelementptr %Block, ptr %block, i32 0, i32 3
  %heap = load ptr, ptr %heap_field
  %size = load i64, ptr %size_field
  %alone = icmp eq ptr %heap, null
  br i1 %alone, label %done, label %unlink
unlink:
  %cell_field = getelementptr %Block, ptr %block, i32 0, i32 1
  %cell = load ptr, ptr %cell_field
  %next = load ptr, ptr %block
  store ptr %next, ptr %cell
  call void @set_predecessor(ptr %next, ptr %cell)
  %change = sub i64 0, %size
  call void @enzyme.count(ptr %heap, i64 %change)
  br label %done
done:
  ret i64 %size
}

; The arrays of the caller come with a null base, so freeing one does nothing.
define void @enzyme.free(ptr %data) noinline {
  %borrowed = icmp eq ptr %data, null
  br i1 %borrowed, label %done, label %look
look:
  %block = getelementptr i8, ptr %data, i64 -64
  %heap_field = getelementptr %Block, ptr %block, i32 0, i32 2
  %heap = load ptr, ptr %heap_field
  %alone = icmp eq ptr %heap, null
  br i1 %alone, label %release, label %listed
release:
  call void @free(ptr %block)
  ret void
listed:
  ; A worker leaves the block of another thread to the sweep, and a tape's blocks go when the tape does.
  %current = call ptr @enzyme.current_heap()
  %ours = icmp eq ptr %heap, %current
  br i1 %ours, label %recycle, label %done
recycle:
  call i64 @enzyme.detach(ptr %data)
  call void @enzyme.recycle(ptr %heap, ptr %data)
  br label %done
done:
  ret void
}

; End a call: take back what it left, and return the most bytes that it held.
define i64 @enzyme.sweep(ptr %heap) {
  br label %look
look:
  %block = load ptr, ptr %heap
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %recycle
recycle:
  %data = getelementptr i8, ptr %block, i64 64
  call i64 @enzyme.detach(ptr %data)
  call void @enzyme.recycle(ptr %heap, ptr %data)
  br label %look
done:
  %peak = getelementptr %Heap, ptr %heap, i32 0, i32 2
  %bytes = load i64, ptr %peak
  %live = getelementptr %Heap, ptr %heap, i32 0, i32 1
  store i64 0, ptr %live
  store i64 0, ptr %peak
  ret i64 %bytes
}

define ptr @enzyme.new_workers_heap(ptr %failure) {
  %heap = call ptr @enzyme.new_heap()
  %refused = icmp eq ptr %heap, null
  br i1 %refused, label %done, label %mark
mark:
  %field = getelementptr %Heap, ptr %heap, i32 0, i32 5
  store ptr %failure, ptr %field
  br label %done
done:
  ret ptr %heap
}

; On a worker, the failure of another share of its loop. Otherwise null.
define ptr @enzyme.failure_of_peers() {
  %heap = call ptr @enzyme.current_heap()
  %alone = icmp eq ptr %heap, null
  br i1 %alone, label %none, label %look
look:
  %field = getelementptr %Heap, ptr %heap, i32 0, i32 5
  %cell = load ptr, ptr %field
  %is_callers = icmp eq ptr %cell, null
  br i1 %is_callers, label %none, label %read
read:
  %failure = load atomic ptr, ptr %cell monotonic, align 8
  ret ptr %failure
none:
  ret ptr null
}

; End a worker's share: push what it left on a list that several workers may have, and keep nothing.
define void @enzyme.bequeath(ptr %heap, ptr %list) {
  br label %look
look:
  %block = load ptr, ptr %heap
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %push
push:
  %data = getelementptr i8, ptr %block, i64 64
  call i64 @enzyme.detach(ptr %data)
  ; Too large for any bin: in the caller's it would pile up, as workers go on making new ones.
  %capacity = getelementptr %Block, ptr %block, i32 0, i32 5
  store i64 u0x4000000000000000, ptr %capacity
  %first = atomicrmw xchg ptr %list, ptr %block monotonic
  store ptr %first, ptr %block
  br label %look
done:
  call void @free_idle_blocks(ptr %heap)
  ret void
}

; Take such a list over, once the workers are done with it.
define void @enzyme.inherit(ptr %list) {
  %heap = call ptr @enzyme.current_heap()
  %alone = icmp eq ptr %heap, null
  br label %look
look:
  %block = load ptr, ptr %list
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %pop
pop:
  %next = load ptr, ptr %block
  %heap_field = getelementptr %Block, ptr %block, i32 0, i32 2
  store ptr %next, ptr %list
  store ptr null, ptr %heap_field
  br i1 %alone, label %look, label %attach
attach:
  call void @enzyme.attach(ptr %heap, ptr %block)
  br label %look
done:
  ret void
}

define void @enzyme.delete_heap(ptr %heap) {
  call i64 @enzyme.sweep(ptr %heap)
  call void @free_idle_blocks(ptr %heap)
  call void @free(ptr %heap)
  ret void
}
