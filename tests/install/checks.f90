! Compares the Fortran module with the language's own arithmetic, and ends with a failure that has no stat.
program checks
  use, intrinsic :: iso_fortran_env, only: real32, real64, output_unit
  use femto
  implicit none
  type(femto_device) :: device
  type(femto_amplitude) :: amplitude
  real(real64) :: a(5, 7), b(7, 3), c(5, 3), big(10, 7), trace, momenta(0:3, 4, 2), squared(2), one
  real(real64) :: wide(0:4, 4, 2), pairs(2, 2)
  complex(real32) :: u(5, 7), v(7, 5)
  character(200) :: message
  integer :: stat

  call random_number(a)
  call random_number(b)
  call random_number(big)
  call device%open("cpu", threads=2)
  call require(len(device%name()) > 0 .and. len(femto_version()) >= 5, "names")

  call femto_contract("ik,kj->ij", a, b, c, device=device)
  call require(maxval(abs(c - matmul(a, b))) < 1e-13_real64, "product")
  call femto_contract("c(i,j) = a(i,k) * b(k,j)", big(1:10:2, :), b, c, alpha=2.0_real64, beta=-1)
  call require(maxval(abs(c - matmul(2 * big(1:10:2, :) - a, b))) < 1e-13_real64, "section and factors")
  big = 7
  call femto_contract("ik,kj->ij", a, b, big(10:1:-2, 2:4))
  call require(maxval(abs(big(10:1:-2, 2:4) - matmul(a, b))) < 1e-13_real64, "output in a section")
  call require(count(abs(big - 7) < 1e-13_real64) == 55, "the rest of that array")
  big = 7
  associate (corner => big(1:5, 1:3))
    call femto_contract("ik,kj->ij", a, b, corner, stat=stat, errmsg=message)
    if (stat == femto_ok) then
      call require(maxval(abs(corner - matmul(a, b))) < 1e-13_real64, "output in an associate name")
    else
      call require(index(message, "associate name") > 0, "the refusal of an associate name")
    end if
    call require(all(abs(big(6:, :) - 7) < 1e-13_real64), "the rest around an associate name")
  end associate
  call femto_contract("ij,ij->", a, a, trace)
  call require(abs(trace - sum(a * a)) < 1e-12_real64, "scalar")
  u = cmplx(a, 1 - a, real32)
  call femto_permute("ij->ji", u, v, alpha=(0.0_real32, 1.0_real32))
  call require(maxval(abs(v - (0, 1) * transpose(u))) < 1e-6, "one complex input")
  call femto_contract("ik,kj->ij", a(:, 1:0), b(1:0, :), c)
  call require(maxval(abs(c)) <= 0, "empty sum")
  call femto_contract("ik,kj->ij", a, a, c, stat=stat, errmsg=message)
  call require(stat == femto_bad_input .and. index(message, "index 'k'") > 0, "wrong extents")
  call femto_permute("ij->ji", u, v, beta="one", stat=stat)
  call require(stat == femto_bad_input, "a factor that is no number")

  call amplitude%evaluate(momenta, squared, stat=stat, errmsg=message)
  call require(stat == femto_bad_input .and. index(message, "not been created") > 0, "no amplitude")
  call amplitude%create("u u~ > d d~", device=device)
  call require(all(amplitude%pdg == [2, -2, 1, -1]), "particles")
  momenta(:, :, 1) = reshape([5, 0, 0, 5, 5, 0, 0, -5, 5, 3, 0, 4, 5, -3, 0, -4], [4, 4])
  momenta(:, :, 2) = reshape([5, 0, 0, 5, 5, 0, 0, -5, 5, 0, 4, 3, 5, 0, -4, -3], [4, 4])
  call amplitude%evaluate(momenta, squared, alpha_s=[0.1_real64, 0.2_real64])
  ! (4 pi alpha_s)^2 (4/9) (t^2 + u^2) / s^2
  call require(all(abs(squared - (16 * atan(1.0_real64) * [1, 2] / 10)**2 * 4 * [82, 68] / 900) < 1e-12), "values")
  call amplitude%evaluate(momenta(:, :, 2), one, alpha_s=0.2_real64)
  call require(abs(one - squared(2)) < 1e-14_real64, "one point")
  wide = 0
  wide(0:3, :, :) = momenta
  pairs = reshape([0, 1, 0, 2], [2, 2]) / 10.0_real64
  associate (points => wide(0:3, :, :), values => pairs(1, :), couplings => pairs(2, :))
    call amplitude%evaluate(points, values, alpha_s=couplings)
  end associate
  call require(all(abs(pairs(1, :) - squared) < 1e-14_real64), "associate names")
  call amplitude%evaluate(momenta(:, 1:3, :), squared, stat=stat)
  call require(stat == femto_bad_input, "wrong shape")
  call amplitude%free()
  call device%free()

  print *, "checked"
  flush (output_unit)
  call amplitude%create("g g > tt")

contains

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop what
  end subroutine

end program
