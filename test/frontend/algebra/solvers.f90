! LAPACK, the BLAS and the FFT as Fortran calls them. Each gradient is compared with the slope of the real routines.
module model
  use enzyme
  implicit none
contains
  subroutine solve(n, a, b, pivots, info)
    integer :: n, pivots(n), info
    real(8) :: a(n, n), b(n)
    call dgesv(n, 1, a, n, pivots, b, n, info)
  end subroutine

  subroutine cost(p, total)
    real(8), intent(in) :: p(3)
    real(8), intent(out) :: total
    real(8), external :: dnrm2
    real(8) :: a(3, 3), b(3)
    complex(8) :: signal(3), spectrum(3)
    integer :: pivots(3), info
    a = reshape([0d0, p(1), 1d0, p(2), 1d0, p(3), 2d0, p(1) * p(2), 0d0], [3, 3])
    b = p
    call solve(3, a, b, pivots, info)
    signal = cmplx(b, p, 8)
    call enzyme_fft_double(1, 3, 1, signal, spectrum)
    total = dnrm2(3, b, 1) * pivots(1) + info + aimag(spectrum(2)) * a(3, 3)
  end subroutine
end module

program solvers
  use model
  real(8) :: p(3) = [3, 2, 5], v(3) = [1, -2, 3], dp(3) = 0, total, seed = 1, up, down, value
  call enzyme_autodiff(cost, enzyme_dup, p, dp, enzyme_dup, total, seed)
  call cost(p, value)
  call cost(p + 1d-6 * v, up)
  call cost(p - 1d-6 * v, down)
  if (.not. abs(total - value) < 1d-12) stop 1
  if (.not. abs(dot_product(dp, v) - (up - down) / 2d-6) < 1d-6) stop 2
end program
