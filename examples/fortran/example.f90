! The particle-particle ladder of coupled cluster, and a matrix element, from Fortran.
program example
  use, intrinsic :: iso_fortran_env, only: real64
  use femto
  implicit none

  call ladder()
  call scatter()

contains

  subroutine ladder()
    integer, parameter :: particles = 12, holes = 4
    real(real64), allocatable :: v(:, :, :, :), t(:, :, :, :), r(:, :, :, :)

    allocate (v(particles, particles, particles, particles), source=0.25_real64)
    allocate (t(particles, particles, holes, holes), source=0.5_real64)
    allocate (r(particles, particles, holes, holes), source=1.0_real64)
    call femto_contract("r(a,b,i,j) += v(a,b,e,f) * t(e,f,i,j)", v, t, r, alpha=0.5_real64)
    print "(a, f0.1)", "r(1,2,3,4) = ", r(1, 2, 3, 4)
  end subroutine

  subroutine scatter()
    real(real64), parameter :: e = 500, zero = 0
    type(femto_amplitude) :: amplitude
    real(real64) :: momenta(0:3, 4), p, squared

    call amplitude%create("g g > t t~", settings="mt=172.5, wt=0")
    p = sqrt(e**2 - amplitude%mass(3)**2)
    momenta(:, 1) = [e, zero, zero, e]
    momenta(:, 2) = [e, zero, zero, -e]
    momenta(:, 3) = [e, 0.6_real64 * p, zero, 0.8_real64 * p]
    momenta(:, 4) = momenta(:, 1) + momenta(:, 2) - momenta(:, 3)
    call amplitude%evaluate(momenta, squared)
    print "(a, f12.10)", "|M|^2 = ", squared
    call amplitude%free()
  end subroutine

end program
