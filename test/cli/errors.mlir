// Mistakes in the command line of enzyme-opt. They are found before the input is read.

// RUN: not enzyme-opt %s %s 2>&1 | FileCheck %s --check-prefix=INPUTS
// INPUTS: error: expected one input file, found 2

// RUN: not enzyme-opt %s --cse '--pass-pipeline=builtin.module(cse)' 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: error: --pass-pipeline cannot be combined with passes given as flags: --cse

// RUN: not enzyme-opt %s --emit-bytecode --split-input-file 2>&1 | FileCheck %s --check-prefix=BYTECODE
// BYTECODE: error: --emit-bytecode cannot be combined with --split-input-file

// RUN: not enzyme-opt %s --split-input-file=maybe 2>&1 | FileCheck %s --check-prefix=SWITCH
// SWITCH: error: --split-input-file must be true or false, not 'maybe'

// RUN: not enzyme-opt %s -o 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: error: -o needs a value

// RUN: not enzyme-opt %s --load %t.absent.py 2>&1 | FileCheck %s --check-prefix=LOAD
// LOAD: error: cannot load '{{.*}}absent.py'
