; Memory that the first half of a derivative leaves for the second, which may run several times or never.
;
; The first half returns one block, its *tape*, on which all that is still live then comes to depend: they are recycled
; together. Those blocks belong to no heap, so a run of the second half frees none. It may change them, however. So each
; that is not sealed gets a backup before the first run, and is restored from it before the others.

%Block = type { ptr, ptr, ptr, i64, i64, i64, ptr, i1 }  ; As in heap.ll.

@no_heap = internal constant i8 0

declare ptr @enzyme.current_heap()
declare ptr @enzyme.allocate(i64)
declare i64 @enzyme.detach(ptr)
declare void @enzyme.attach(ptr, ptr)
declare void @enzyme.count(ptr, i64)

define internal ptr @block_at(i64 %address) {
  %data = inttoptr i64 %address to ptr
  %block = getelementptr i8, ptr %data, i64 -64
  ret ptr %block
}

; Promise that the second half only reads this block.
define void @enzyme.seal(i64 %address) {
  %block = call ptr @block_at(i64 %address)
  %sealed = getelementptr %Block, ptr %block, i32 0, i32 7
  store i1 true, ptr %sealed
  ret void
}

; Move a live block to the dependants of another.
define internal void @entrust(ptr %block, ptr %owner) {
  %data = getelementptr i8, ptr %block, i64 64
  call i64 @enzyme.detach(ptr %data)
  %heap = getelementptr %Block, ptr %block, i32 0, i32 2
  %dependants = getelementptr %Block, ptr %owner, i32 0, i32 6
  %first = load ptr, ptr %dependants
  store ptr @no_heap, ptr %heap
  store ptr %first, ptr %block
  store ptr %block, ptr %dependants
  ret void
}

; End the first half, whose results are detached.
define void @enzyme.keep(ptr %tape) {
  %heap = call ptr @enzyme.current_heap()
  %owner = getelementptr i8, ptr %tape, i64 -64
  br label %look
look:
  %block = load ptr, ptr %heap
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %move
move:
  call void @entrust(ptr %block, ptr %owner)
  br label %look
done:
  ret void
}

; Make a block what it was when the first half ended. Returns the bytes of the backup that it goes on having.
define internal i64 @rewind(ptr %block, i1 %is_last) {
  %size_field = getelementptr %Block, ptr %block, i32 0, i32 3
  %backup_field = getelementptr %Block, ptr %block, i32 0, i32 6
  %sealed_field = getelementptr %Block, ptr %block, i32 0, i32 7
  %size = load i64, ptr %size_field
  %backup = load ptr, ptr %backup_field
  %is_sealed = load i1, ptr %sealed_field
  %data = getelementptr i8, ptr %block, i64 64
  %has_backup = icmp ne ptr %backup, null
  br i1 %has_backup, label %restore, label %untouched
restore:
  %saved = getelementptr i8, ptr %backup, i64 64
  call void @llvm.memcpy(ptr %data, ptr %saved, i64 %size, i1 false)
  ret i64 %size
untouched:
  %needs_none = or i1 %is_sealed, %is_last
  br i1 %needs_none, label %leave, label %save
save:
  %copy = call ptr @enzyme.allocate(i64 %size)
  call void @llvm.memcpy(ptr %copy, ptr %data, i64 %size, i1 false)
  %copy_block = getelementptr i8, ptr %copy, i64 -64
  call void @entrust(ptr %copy_block, ptr %block)
  ret i64 %size
leave:
  ret i64 0
}

; Start the second half. The last run takes the blocks over, and frees them as it goes. Returns the bytes of backups.
define i64 @enzyme.resume(i64 %tape, i1 %is_last) {
start:
  %heap = call ptr @enzyme.current_heap()
  %owner = call ptr @block_at(i64 %tape)
  %dependants = getelementptr %Block, ptr %owner, i32 0, i32 6
  br label %look
look:
  %cell = phi ptr [%dependants, %start], [%dependants, %take], [%block, %borrow]
  %backups = phi i64 [0, %start], [%more, %take], [%more, %borrow]
  %block = load ptr, ptr %cell
  %is_over = icmp eq ptr %block, null
  br i1 %is_over, label %done, label %rewind
rewind:
  %backup = call i64 @rewind(ptr %block, i1 %is_last)
  %more = add i64 %backups, %backup
  call void @enzyme.count(ptr %heap, i64 %backup)
  br i1 %is_last, label %take, label %borrow
take:
  %next = load ptr, ptr %block
  store ptr %next, ptr %dependants
  call void @enzyme.attach(ptr %heap, ptr %block)
  br label %look
borrow:
  %size_field = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size_field
  call void @enzyme.count(ptr %heap, i64 %size)
  br label %look
done:
  ret i64 %backups
}
