// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --lower-enzyme-custom-rules-to-func

// A custom rule is checked against its declared type and activities, and a function against the rules that it names.

// expected-error @below {{has no 'enzyme.custom_reverse_rule' of that name}}
func.func private @f(f64) -> f64 attributes {enzyme.custom_rule = @f}

// -----

// expected-error @below {{needs 'enzyme_math' to be}}
func.func private @f(f64) -> f64 attributes {enzyme_math}

// -----

// expected-error @below {{has an empty name}}
func.func private @""()

// -----

// expected-error @below {{must be directly inside an 'enzyme.custom_reverse_rule'}}
enzyme.custom_reverse_rule.reverse (%dy: f64) -> f64 { enzyme.yield %dy : f64 }

// -----

// expected-error @below {{needs exactly one 'enzyme.custom_reverse_rule.augmented_primal', found 0}}
enzyme.custom_reverse_rule @rule {
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

// expected-error @below {{needs a body of one block}}
enzyme.custom_reverse_rule @rule {
  enzyme.yield
^next:
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

// expected-error @below {{can have neither a width nor an enzyme_dup result}}
enzyme.custom_reverse_rule @rule {
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> (), width = 2}

// -----

enzyme.custom_reverse_rule @rule {
  enzyme.custom_reverse_rule.augmented_primal () { enzyme.yield }
  // expected-error @below {{is declared as () -> f64}}
  enzyme.custom_reverse_rule.reverse () -> f64 { enzyme.yield }
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

// expected-error @below {{cannot have this custom rule}}
func.func private @f(f64) attributes {enzyme.custom_rule = @rule}
enzyme.custom_reverse_rule @rule {
  enzyme.custom_reverse_rule.augmented_primal () { enzyme.yield }
  enzyme.custom_reverse_rule.reverse () { enzyme.yield }
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

enzyme.custom_reverse_rule @rule {
  // expected-error @below {{'memref.alloc' may have effects, so the halves of a rule cannot share it}}
  %shared = memref.alloc() : memref<f64>
  enzyme.custom_reverse_rule.augmented_primal () { enzyme.yield }
  enzyme.custom_reverse_rule.reverse () { enzyme.yield }
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

enzyme.custom_reverse_rule @rule {
  // expected-error @below {{a rule's cache needs one push, directly in the primal half, and one pop}}
  %unused = "enzyme.init"() : () -> !enzyme.Cache<f64>
  enzyme.custom_reverse_rule.augmented_primal () { enzyme.yield }
  enzyme.custom_reverse_rule.reverse () { enzyme.yield }
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

enzyme.custom_reverse_rule @rule {
  // expected-error @below {{must be one block}}
  enzyme.custom_reverse_rule.augmented_primal () {
    cf.br ^next
  ^next:
    enzyme.yield
  }
  enzyme.custom_reverse_rule.reverse () { enzyme.yield }
  enzyme.yield
} attributes {activity = [], ret_activity = [], function_type = () -> ()}

// -----

enzyme.custom_reverse_rule @rule {
  enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 { enzyme.yield %x : f64 }
  // expected-error @below {{must have the type (f64) -> ()}}
  enzyme.custom_reverse_rule.reverse (%dy: f64) -> f64 { enzyme.yield %dy : f64 }
  enzyme.yield
} attributes {
  activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_active>],
  function_type = (f64) -> f64
}

// -----

func.func private @g(f64) -> f64
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{has the custom rule @missing}}
  %r = call @g(%x) {enzyme.custom_rule = @missing} : (f64) -> f64
  return %r : f64
}
