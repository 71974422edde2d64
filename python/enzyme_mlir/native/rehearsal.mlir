// What the copy of the process runs, from @rehearse: see rehearsal.py. It ends with 0 if the input parses.

!p = !llvm.ptr
!job = !llvm.struct<(ptr, ptr, i64, i32, i32)>
llvm.func @dup2(i32, i32) -> i32
llvm.func @fdopen(i32, !p) -> !p
llvm.func @fflush(!p) -> i32
llvm.func @fwrite(!p, i64, i64, !p) -> i64
llvm.func @prctl(i32, i64, ...) -> i32
llvm.func @signal(i32, !p) -> !p
llvm.func @mlirContextAttachDiagnosticHandler(!p, !p, !p, !p) -> i64
llvm.func @mlirDiagnosticPrint(!p, !p, !p)
llvm.func @mlirModuleCreateParse(!p, !p, i64) -> !p
llvm.func @mlirModuleGetOperation(!p) -> !p
llvm.func @mlirOpPrintingFlagsCreate() -> !p
llvm.func @mlirOpPrintingFlagsEnableDebugInfo(!p, i8, i8)
llvm.func @mlirOpPrintingFlagsPrintGenericOpForm(!p)
llvm.func @mlirOperationPrintWithFlags(!p, !p, !p, !p)
llvm.mlir.global internal constant @mode("w\00")
llvm.mlir.global internal constant @newline("\0A")

llvm.func @emit(%text: !p, %size: i64, %stream: !p) {
  %one = llvm.mlir.constant(1) : i64
  llvm.call @fwrite(%text, %one, %size, %stream) : (!p, i64, i64, !p) -> i64
  llvm.return
}

llvm.func @complain(%diagnostic: !p, %stream: !p) -> i8 {
  %emit = llvm.mlir.addressof @emit : !p
  %newline = llvm.mlir.addressof @newline : !p
  %one = llvm.mlir.constant(1) : i64
  %handled = llvm.mlir.constant(1 : i8) : i8
  llvm.call @mlirDiagnosticPrint(%diagnostic, %emit, %stream) : (!p, !p, !p) -> ()
  llvm.call @emit(%newline, %one, %stream) : (!p, i64, !p) -> ()
  llvm.call @fflush(%stream) : (!p) -> i32
  llvm.return %handled : i8
}

// A crash is to leave no core file, and run no handler of Python's. Returns the error stream, which is now `complaints`.
llvm.func @detach(%complaints: i32) -> !p {
  %null = llvm.mlir.zero : !p
  %never = llvm.mlir.zero : i64
  %stderr = llvm.mlir.constant(2 : i32) : i32
  %set_dumpable = llvm.mlir.constant(4 : i32) : i32
  %first = llvm.mlir.constant(4 : i32) : i32  // SIGILL, SIGABRT, SIGBUS, SIGFPE ...
  %last = llvm.mlir.constant(11 : i32) : i32  // ... and SIGSEGV
  %one = llvm.mlir.constant(1 : i32) : i32
  %mode = llvm.mlir.addressof @mode : !p
  llvm.call @prctl(%set_dumpable, %never) vararg(!llvm.func<i32 (i32, i64, ...)>) : (i32, i64) -> i32
  llvm.br ^reset(%first : i32)
^reset(%number: i32):
  llvm.call @signal(%number, %null) : (i32, !p) -> !p
  %next = llvm.add %number, %one : i32
  %more = llvm.icmp "sle" %next, %last : i32
  llvm.cond_br %more, ^reset(%next : i32), ^done
^done:
  llvm.call @dup2(%complaints, %stderr) : (i32, i32) -> i32
  %stream = llvm.call @fdopen(%stderr, %mode) : (i32, !p) -> !p
  llvm.return %stream : !p
}

llvm.func @print(%module: !p, %file: i32) -> i32 {
  %yes = llvm.mlir.constant(1 : i8) : i8
  %not_pretty = llvm.mlir.zero : i8
  %emit = llvm.mlir.addressof @emit : !p
  %mode = llvm.mlir.addressof @mode : !p
  %stream = llvm.call @fdopen(%file, %mode) : (i32, !p) -> !p
  %flags = llvm.call @mlirOpPrintingFlagsCreate() : () -> !p
  llvm.call @mlirOpPrintingFlagsEnableDebugInfo(%flags, %yes, %not_pretty) : (!p, i8, i8) -> ()
  llvm.call @mlirOpPrintingFlagsPrintGenericOpForm(%flags) : (!p) -> ()
  %op = llvm.call @mlirModuleGetOperation(%module) : (!p) -> !p
  llvm.call @mlirOperationPrintWithFlags(%op, %flags, %emit, %stream) : (!p, !p, !p, !p) -> ()
  %status = llvm.call @fflush(%stream) : (!p) -> i32
  llvm.return %status : i32
}

llvm.func @rehearse(%address: !p) -> i32 {
  %null = llvm.mlir.zero : !p
  %zero = llvm.mlir.zero : i32
  %refused = llvm.mlir.constant(1 : i32) : i32
  %complain = llvm.mlir.addressof @complain : !p
  %job = llvm.load %address : !p -> !job
  %context = llvm.extractvalue %job[0] : !job
  %data = llvm.extractvalue %job[1] : !job
  %size = llvm.extractvalue %job[2] : !job
  %complaints = llvm.extractvalue %job[3] : !job
  %output = llvm.extractvalue %job[4] : !job
  %stream = llvm.call @detach(%complaints) : (i32) -> !p
  llvm.call @mlirContextAttachDiagnosticHandler(%context, %complain, %stream, %null) : (!p, !p, !p, !p) -> i64
  %module = llvm.call @mlirModuleCreateParse(%context, %data, %size) : (!p, !p, i64) -> !p
  %failed = llvm.icmp "eq" %module, %null : !p
  llvm.cond_br %failed, ^exit(%refused : i32), ^parsed
^parsed:
  %is_unwanted = llvm.icmp "slt" %output, %zero : i32
  llvm.cond_br %is_unwanted, ^exit(%zero : i32), ^print
^print:
  %printed = llvm.call @print(%module, %output) : (!p, i32) -> i32
  llvm.br ^exit(%printed : i32)
^exit(%status: i32):
  llvm.return %status : i32
}
