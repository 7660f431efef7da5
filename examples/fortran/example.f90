! The particle-particle ladder of coupled cluster, a batch of small products, and a matrix element, from Fortran.
program example
  use, intrinsic :: iso_fortran_env, only: real64
  use femto
  implicit none

  call ladder()
  call blocks()
  call scatter()

contains

  subroutine ladder()
    integer, parameter :: particles = 12, holes = 4
    real(real64), allocatable :: v(:, :, :, :), t(:, :, :, :), r(:, :, :, :)
    type(femto_contractor) :: add_ladder
    type(femto_tensor) :: device_v, device_t, device_r
    integer :: step

    allocate (v(particles, particles, particles, particles), source=0.25_real64)
    allocate (t(particles, particles, holes, holes), source=0.5_real64)
    allocate (r(particles, particles, holes, holes), source=1.0_real64)
    call femto_contract("r(a,b,i,j) += v(a,b,e,f) * t(e,f,i,j)", v, t, r, alpha=0.5_real64)
    print "(a, f0.1)", "r(1,2,3,4) = ", r(1, 2, 3, 4)

    ! The same, planned once, and with tensors that stay on the device.
    call add_ladder%create("r(a,b,i,j) += v(a,b,e,f) * t(e,f,i,j)")
    call device_v%create(v)
    call device_t%create(t)
    call device_r%create(r)
    do step = 2, 10
      call add_ladder%contract(device_v, device_t, device_r, alpha=0.5_real64)
    end do
    call device_r%download(r)
    print "(a, f0.1)", "after ten steps ", r(1, 2, 3, 4)
    call add_ladder%free()
    call device_v%free()
    call device_t%free()
    call device_r%free()
  end subroutine

  ! Square matrices with sides of 2, 3 and 4, which lie end to end.
  subroutine blocks()
    real(real64) :: a(29), b(29), c(29)
    type(femto_batch) :: batch
    integer :: n

    a = 2
    b = 0.5_real64
    call batch%create("c(i,j) = a(i,k) * b(k,j)")
    do n = 2, 4
      call batch%add([n, n], [n, n], [n, n])
    end do
    call batch%contract(a, b, c)
    print "(a, f0.1)", "the last block holds ", c(29)
    call batch%free()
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
