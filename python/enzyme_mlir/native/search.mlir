// The visitor that search.py gives to MLIR's walk. It appends each op that it wants to a Python list, in a capsule.

!p = !llvm.ptr
!text = !llvm.struct<(ptr, i64)>
!search = !llvm.struct<(ptr, ptr, ptr, i1)>
llvm.func @strncmp(!p, !p, i64) -> i32
llvm.func @mlirOperationGetName(!p) -> !p
llvm.func @mlirIdentifierStr(!p) -> !text
llvm.func @PyCapsule_New(!p, !p, !p) -> !p
llvm.func @PyList_Append(!p, !p) -> i32
llvm.func @Py_DecRef(!p)

// Whether the name starts with one of the patterns. The last of them is empty, and does not count.
llvm.func @matches(%name: !p, %patterns: !p) -> i1 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %empty = llvm.mlir.constant(0) : i64
  llvm.br ^next(%patterns : !p)
^next(%pattern: !p):
  %text = llvm.load %pattern : !p -> !text
  %start = llvm.extractvalue %text[0] : !text
  %length = llvm.extractvalue %text[1] : !text
  %is_real = llvm.icmp "ne" %length, %empty : i64
  llvm.cond_br %is_real, ^compare, ^end
^compare:
  %order = llvm.call @strncmp(%name, %start, %length) : (!p, !p, i64) -> i32
  %differs = llvm.icmp "ne" %order, %zero : i32
  %following = llvm.getelementptr %pattern[1] : (!p) -> !p, !text
  llvm.cond_br %differs, ^next(%following : !p), ^end
^end:
  llvm.return %is_real : i1
}

llvm.func @visit(%op: !p, %address: !p) -> i32 {
  %advance = llvm.mlir.constant(0 : i32) : i32
  %interrupt = llvm.mlir.constant(1 : i32) : i32
  %null = llvm.mlir.zero : !p
  %search = llvm.load %address : !p -> !search
  %found = llvm.extractvalue %search[0] : !search
  %kind = llvm.extractvalue %search[1] : !search
  %patterns = llvm.extractvalue %search[2] : !search
  %wanted = llvm.extractvalue %search[3] : !search
  %identifier = llvm.call @mlirOperationGetName(%op) : (!p) -> !p
  %text = llvm.call @mlirIdentifierStr(%identifier) : (!p) -> !text
  %name = llvm.extractvalue %text[0] : !text // MLIR ends the text of an attribute with a zero.
  %matches = llvm.call @matches(%name, %patterns) : (!p, !p) -> i1
  %is_wanted = llvm.icmp "eq" %matches, %wanted : i1
  llvm.cond_br %is_wanted, ^wrap, ^end(%advance : i32)
^wrap:
  %capsule = llvm.call @PyCapsule_New(%op, %kind, %null) : (!p, !p, !p) -> !p
  %lacks_memory = llvm.icmp "eq" %capsule, %null : !p
  llvm.cond_br %lacks_memory, ^end(%interrupt : i32), ^append
^append:
  %status = llvm.call @PyList_Append(%found, %capsule) : (!p, !p) -> i32
  llvm.call @Py_DecRef(%capsule) : (!p) -> ()
  %has_failed = llvm.icmp "ne" %status, %advance : i32
  %outcome = llvm.select %has_failed, %interrupt, %advance : i1, i32
  llvm.br ^end(%outcome : i32)
^end(%result: i32):
  llvm.return %result : i32
}
