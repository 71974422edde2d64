// RUN: enzyme-opt %s --lower-enzyme-custom-rules-to-func | FileCheck %s

// A rule that is written by hand becomes two functions, which the derivative calls. The second takes what the first
// has pushed.
// CHECK-NOT: enzyme.custom_reverse_rule
// CHECK: func.func private @diffef(
// CHECK: call @rule_primal(
// CHECK: call @rule_reverse(
func.func private @external(f64) -> f64 attributes {enzyme.custom_rule = @rule}

!stack = !enzyme.Cache<f64>
enzyme.custom_reverse_rule @rule {
  %kept = "enzyme.init"() : () -> !stack
  enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 {
    %y = math.exp %x : f64
    "enzyme.push"(%kept, %y) : (!stack, f64) -> ()
    enzyme.yield %y : f64
  }
  enzyme.custom_reverse_rule.reverse (%dy: f64) -> f64 {
    %y = "enzyme.pop"(%kept) : (!stack) -> f64
    %dx = arith.mulf %dy, %y : f64
    enzyme.yield %dx : f64
  }
  enzyme.yield
} attributes {
  activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>],
  function_type = (f64) -> f64
}

func.func @f(%x: f64) -> f64 {
  %y = call @external(%x) : (f64) -> f64
  return %y : f64
}

func.func @gradient(%x: f64, %seed: f64) -> f64 {
  %dx = enzyme.autodiff @f(%x, %seed) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64, f64) -> f64
  return %dx : f64
}
