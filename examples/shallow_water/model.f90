! The shallow-water equations with rotation, in a periodic square, on a staggered grid.
module model
  implicit none
  private
  public :: cells, simulate, misfit, gauge_spacing

  integer, parameter :: cells = 48, steps = 240
  integer, parameter :: gauge_spacing = 6, gauge_interval = 4  ! In cells, and in steps.
  real(8), parameter :: gravity = 1, depth = 1, coriolis = 0.02d0, dt = 0.3d0  ! A cell has width 1.

  ! The height of the surface in each cell, and the velocities on its east and north sides.
  ! A rim of one cell repeats the opposite edge.
  type ocean
    real(8), allocatable, dimension(:, :) :: h, u, v
  end type

contains

  subroutine wrap(field)
    real(8), intent(inout) :: field(0:cells + 1, 0:cells + 1)
    field(0, 1:cells) = field(cells, 1:cells)
    field(cells + 1, 1:cells) = field(1, 1:cells)
    field(:, 0) = field(:, cells)
    field(:, cells + 1) = field(:, 1)
  end subroutine

  subroutine start(sea, surface)
    type(ocean), intent(out) :: sea
    real(8), intent(in) :: surface(:, :)
    allocate(sea%h(0:cells + 1, 0:cells + 1), source=0d0)
    allocate(sea%u, sea%v, source=sea%h)
    sea%h(1:cells, 1:cells) = surface
    call wrap(sea%h)
  end subroutine

  ! One forward-backward step: the slope of the surface drives the flow, and the new flow moves the surface.
  subroutine advance(h, u, v)
    real(8), intent(inout), dimension(0:cells + 1, 0:cells + 1) :: h, u, v
    real(8), dimension(0:cells + 1, 0:cells + 1) :: east, north
    integer :: i, j

    !$omp parallel do
    do j = 1, cells
      do i = 1, cells
        u(i, j) = u(i, j) - dt*gravity*(h(i + 1, j) - h(i, j)) &
                  + dt*coriolis*(v(i, j) + v(i + 1, j) + v(i, j - 1) + v(i + 1, j - 1))/4
        east(i, j) = u(i, j)*(depth + (h(i, j) + h(i + 1, j))/2)
      end do
    end do
    call wrap(u)
    call wrap(east)

    !$omp parallel do
    do j = 1, cells
      do i = 1, cells
        v(i, j) = v(i, j) - dt*gravity*(h(i, j + 1) - h(i, j)) &
                  - dt*coriolis*(u(i, j) + u(i - 1, j) + u(i, j + 1) + u(i - 1, j + 1))/4
        north(i, j) = v(i, j)*(depth + (h(i, j) + h(i, j + 1))/2)
      end do
    end do
    call wrap(v)
    call wrap(north)

    !$omp parallel do
    do j = 1, cells
      do i = 1, cells
        h(i, j) = h(i, j) - dt*(east(i, j) - east(i - 1, j) + north(i, j) - north(i, j - 1))
      end do
    end do
    call wrap(h)
  end subroutine

  ! Let go of water at rest with this surface, and read the gauges as it moves.
  subroutine simulate(surface, readings)
    real(8), intent(in) :: surface(:, :)
    real(8), allocatable, intent(out) :: readings(:, :, :)
    type(ocean) :: sea
    integer :: step
    allocate(readings(cells/gauge_spacing, cells/gauge_spacing, steps/gauge_interval))
    call start(sea, surface)
    do step = 1, steps
      call advance(sea%h, sea%u, sea%v)
      if (mod(step, gauge_interval) == 0) then
        readings(:, :, step/gauge_interval) = sea%h(1:cells:gauge_spacing, 1:cells:gauge_spacing)
      end if
    end do
  end subroutine

  ! How far the readings are from the observed ones. A small penalty on slopes settles what the gauges cannot see.
  real(8) function misfit(surface, observed)
    real(8), intent(in) :: surface(:, :), observed(:, :, :)
    real(8), allocatable :: readings(:, :, :)
    call simulate(surface, readings)
    misfit = sum((readings - observed)**2)/2 &
             + 0.01d0*sum((cshift(surface, 1, 1) - surface)**2 + (cshift(surface, 1, 2) - surface)**2)
  end function
end module
