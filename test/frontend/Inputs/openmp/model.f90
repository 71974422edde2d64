! Flang makes the same calls as clang, but has its own ways to pass variables, to count, and to update atomically.

subroutine waves(x, y, n) bind(c)
  use omp_lib
  integer, value :: n
  real(8) :: x(4000), y(4000), energy, peak, bins(2), scale, t
  real(8), allocatable :: u(:, :), v(:, :)
  integer :: i, j, step, m

  m = min(n / 4, 200)
  allocate (u(4, m), v(4, m))
  energy = 0; peak = 0; bins = 0; scale = x(1); t = 0
  !$omp parallel private(step) firstprivate(scale) if (n > 3)
  !$omp do collapse(2)
  do j = 1, m
    do i = 1, 4
      u(i, j) = scale * x(i + 4 * (j - 1))
    end do
  end do
  do step = 1, 2
    !$omp do schedule(dynamic, 3) reduction(+:energy) reduction(max:peak)
    do j = 1, m
      do i = 1, 4
        v(i, j) = sin(u(i, max(j - 1, 1)) - u(5 - i, j))
        energy = energy + v(i, j)**2
        peak = max(peak, v(i, j))
      end do
    end do
    !$omp do schedule(static, 2) reduction(+:bins)
    do j = m, 1, -1
      do i = 1, 4
        u(i, j) = u(i, j) + v(i, j) / (1 + energy)
      end do
      bins(1 + mod(j, 2)) = bins(1 + mod(j, 2)) + u(1, j)
    end do
  end do
  !$omp atomic
  y(5) = y(5) + scale * x(1 + omp_get_thread_num())
  !$omp critical
  y(6) = y(6) * scale
  !$omp end critical
  !$omp single
  y(1) = energy * peak + bins(1) * bins(2) / (1 + m)
  !$omp end single
  !$omp end parallel
  !$omp parallel do lastprivate(t)
  do j = 1, m
    t = u(2, j)**2
    y(10 + j) = t
  end do
  if (m > 0) y(2) = t
end subroutine
