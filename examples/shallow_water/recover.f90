! Recovers the surface that a sea started from, given 64 tide gauges. Each gradient keeps to a tape of 2 MB.
program recover
  use enzyme
  use model
  use plot
  implicit none
  real(8), dimension(cells, cells) :: truth, surface, gradient, last_surface, last_gradient
  real(8), allocatable :: observed(:, :, :)
  real(8) :: cost, seed, step
  integer :: i, j, iteration

  do concurrent (i = 1:cells, j = 1:cells)
    truth(i, j) = 0.1d0*exp(-((i - 16)**2 + (j - 30)**2)/30d0) - 0.07d0*exp(-((i - 33)**2/60d0 + (j - 15)**2/15d0))
  end do
  call simulate(truth, observed)

  ! Gradient descent from a flat sea, with Barzilai and Borwein's steps.
  surface = 0
  step = 0.1d0
  do iteration = 0, 20
    gradient = 0
    seed = 1
    call enzyme_autodiff(misfit, enzyme_max_tape, 2000000, enzyme_dup, surface, gradient, enzyme_const, observed, &
                         enzyme_dup, cost, seed)
    if (mod(iteration, 5) == 0) then
      print '(a, i3, a, es9.2, a, f6.1, a)', 'iteration', iteration, ': misfit', cost, &
        ', error of the surface', 100*norm2(surface - truth)/norm2(truth), '%'
    end if
    if (iteration > 0) then
      step = sum((surface - last_surface)*(gradient - last_gradient))/sum((gradient - last_gradient)**2)
    end if
    last_surface = surface
    last_gradient = gradient
    surface = surface - step*gradient
  end do

  call draw('shallow_water.svg', truth, surface, gauge_spacing)
end program
