! Unnormalised log-likelihood of a Gaussian mixture; q(:, :, k) is an upper-triangular factor of the precision.
module kernel
  use enzyme
  implicit none
contains
  real(8) function gmm(alpha, mu, q, x)
    real(8), intent(in) :: alpha(:), mu(:, :), q(:, :, :), x(:, :)
    real(8) :: score(size(alpha)), norm, top
    integer :: n, k, i
    gmm = 0
    do n = 1, size(x, 2)
      do k = 1, size(alpha)
        norm = 0
        do i = 1, size(x, 1)
          norm = norm + dot_product(q(:i, i, k), x(:i, n) - mu(:i, k))**2
        end do
        score(k) = alpha(k) - norm/2
      end do
      top = maxval(score)
      gmm = gmm + log(sum(exp(score - top))) + top
    end do
  end function

  subroutine gradient(alpha, dalpha, mu, dmu, q, dq, x, parts, points, d) bind(c)
    integer, value :: parts, points, d
    real(8) :: alpha(parts), dalpha(parts), mu(d, parts), dmu(d, parts), q(d, d, parts), dq(d, d, parts), x(d, points)
    call enzyme_autodiff(gmm, alpha, dalpha, mu, dmu, q, dq, enzyme_const, x)
  end subroutine
end module
