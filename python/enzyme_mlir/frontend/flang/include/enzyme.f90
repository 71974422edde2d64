! The markers and entry points of enzyme-fc, which provides this module by itself.
module enzyme
  implicit none

  ! The activity of the next argument.
  integer, bind(c) :: enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out

  ! The whole call. The first two are followed by a constant.
  integer, bind(c) :: enzyme_width, enzyme_max_tape, enzyme_strong_zero, enzyme_runtime_activity, enzyme_recorded

  ! Implicit functions. The last three are followed by a constant.
  integer, bind(c) :: enzyme_unknowns, enzyme_gmres, enzyme_cg, enzyme_bicgstab, enzyme_direct, enzyme_sparse
  integer, bind(c) :: enzyme_tolerance, enzyme_residual_tolerance, enzyme_max_iterations

  ! The compiler checks each call against the procedure that it names.
  external :: enzyme_autodiff, enzyme_fwddiff, enzyme_implicit, enzyme_fixed_point

  interface enzyme_ignore_derivatives
    pure real(4) function enzyme_ignore_single(x) bind(c, name="__enzyme_ignore_derivatives_single")
      real(4), value :: x
    end function
    pure real(8) function enzyme_ignore_double(x) bind(c, name="__enzyme_ignore_derivatives_double")
      real(8), value :: x
    end function
  end interface
  private :: enzyme_ignore_single, enzyme_ignore_double

  interface
    pure subroutine enzyme_fft_double(rows, length, sign, input, output) bind(c, name="__enzyme_fft_double")
      integer(4), value :: rows, length, sign
      complex(8), intent(in) :: input(*)
      complex(8), intent(out) :: output(*)
    end subroutine
    pure subroutine enzyme_fft_float(rows, length, sign, input, output) bind(c, name="__enzyme_fft_float")
      integer(4), value :: rows, length, sign
      complex(4), intent(in) :: input(*)
      complex(4), intent(out) :: output(*)
    end subroutine
    pure subroutine enzyme_set_checkpointing(mode, count) bind(c, name="__enzyme_set_checkpointing")
      integer, value :: mode, count
    end subroutine
  end interface
end module
