! Compares the Fortran module's tensors, contractors and batches with matmul, on the device that it is given.
program tensors
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use femto
  implicit none
  type(femto_device) :: device
  type(femto_contractor) :: multiply
  real(real64) :: a(9, 7), b(7, 6)
  character(200) :: message
  integer :: stat

  call get_command_argument(1, message)
  call device%open(message, threads=2)
  call random_number(a)
  call random_number(b)
  call multiply%create("c(i,j) = a(i,k) * b(k,j)", device)
  call check_arrays()
  call check_tensors()
  call check_lists()
  call check_batches()
  call multiply%free()
  call device%free()
  print *, "checked"

contains

  subroutine check_arrays()
    type(femto_contractor) :: other
    real(real64) :: c(9, 6), turned(7, 9)
    real(real32) :: single(9, 6)
    complex(real32) :: u(9, 6)
    complex(real64) :: z(9, 6)
    integer :: round, n

    do round = 1, 2  ! the second meets the plans of the first
      do n = 1, 6
        c = 7
        call multiply%contract(a(:n + 3, :n), b(:n, :n), c(:n + 3, :n))
        call require(all(abs(c(:n + 3, :n) - matmul(a(:n + 3, :n), b(:n, :n))) < 1e-13_real64), "new extents")
        call require(count(c > 6.5) == size(c) - (n + 3) * n, "the rest of the output")
      end do
    end do
    c = 1
    call multiply%contract(a, b, c, alpha=2, beta=0.5_real32)
    call require(all(abs(c - 2 * matmul(a, b) - 0.5) < 1e-13_real64), "factors")
    call multiply%contract(real(a, real32), real(b, real32), single)
    call require(all(abs(single - matmul(a, b)) < 1e-5), "the same extents in another kind")
    call multiply%contract(cmplx(0, a, real32), cmplx(b, b, real32), u)
    call multiply%contract(cmplx(0, a, real64), cmplx(b, b, real64), z)
    call require(all(abs(z - (-1, 1) * matmul(a, b)) < 1e-13_real64 .and. abs(u - z) < 1e-5), "complex kinds")

    call other%permute(a, turned, stat=stat, errmsg=message)
    call refused("has not been created")
    call other%create("t(k,i) += a(i,k)", device, algorithm="loops")
    turned = 1
    call other%permute(a, turned)
    call require(all(abs(turned - 1 - transpose(a)) < 1e-15_real64), "+=")
    call other%contract(a, b, c, stat=stat, errmsg=message)
    call refused("1 inputs, not 2")
    call multiply%contract(a, a, c, stat=stat, errmsg=message)
    call refused("index 'k'")
    call with_assumed_size(a, c)
    call refused("assumed size")
    call other%create("ij->ji", algorithm="fast", stat=stat, errmsg=message)
    call refused("unknown algorithm")
  end subroutine

  subroutine with_assumed_size(array, c)
    real(real64) :: array(9, *), c(9, 6)

    call femto_contract("ik,kj->ij", array, b, c, stat=stat, errmsg=message)
  end subroutine

  subroutine check_tensors()
    type(femto_tensor) :: on_a, on_b, on_c, total, missing
    type(femto_contractor) :: add_up
    real(real64) :: c(9, 6), wide(18, 6), number
    complex(real32) :: u(2), v(2)

    call on_a%create(a, device)
    call on_b%create(femto_float64, shape(b), device)
    call on_c%create(femto_float64, [9, 6], device)
    call on_b%upload(b)
    call multiply%contract(on_a, on_b, on_c, beta=1)
    call multiply%contract(on_a, on_b, on_c, alpha=2, beta=1)
    wide = 0
    call on_c%download(wide(::2, :))
    call require(all(abs(wide(::2, :) - 3 * matmul(a, b)) < 1e-13_real64), "tensors, which start at zero")
    call total%create(0.0_real64, device)
    call add_up%create("ij->", device)
    call add_up%permute(on_c, total)
    call total%download(number)
    call require(abs(number - sum(wide)) < 1e-11_real64, "a tensor of rank 0")

    call on_a%download(c, stat=stat, errmsg=message)
    call refused("(9, 7), but the array (9, 6)")
    call on_a%upload(real(a, real32), stat=stat, errmsg=message)
    call refused("float32")
    call multiply%contract(on_a, missing, on_c, stat=stat, errmsg=message)
    call refused("has not been created")
    u = [(1, 2), (3, 4)]
    call on_b%create(u, device)
    call on_b%download(v)
    call require(all(abs(u - v) <= 0), "a tensor that is created again")
    call multiply%contract(on_a, on_b, on_c, stat=stat, errmsg=message)
    call refused("complex64")
    call on_a%free()
    call on_a%free()
  end subroutine

  subroutine check_lists()
    type(femto_tensor) :: on_a(0:6), on_b(0:6), on_c(0:6)
    real(real64) :: c(9, 6)
    integer :: n

    do n = 0, 6
      call on_a(n)%create(a(:n + 3, :n + 1), device)
      call on_b(n)%create(femto_float64, [n + 1, n], device)
      if (n > 0) call on_b(n)%upload(b(:n + 1, :n))
      call on_c(n)%create(femto_float64, [n + 3, n], device)
    end do
    call multiply%contract(on_a, on_b, on_c)
    call multiply%contract(on_a, on_b, on_c, beta=1)
    call multiply%contract(on_a(::2), on_b(::2), on_c(::2), beta=1)
    do n = 1, 6
      call on_c(n)%download(c(:n + 3, :n))
      call require(all(abs(c(:n + 3, :n) - (3 - mod(n, 2)) * matmul(a(:n + 3, :n + 1), b(:n + 1, :n))) &
                       < 1e-13_real64), "lists of tensors")
    end do
    on_c(2) = on_c(1)
    call multiply%contract(on_a, on_b, on_c, stat=stat, errmsg=message)
    call refused("two members")
    call multiply%contract(on_a, on_b, on_a, stat=stat, errmsg=message)
    call refused("both an input and an output")
    call multiply%contract(on_a, on_b(1:), on_c, stat=stat, errmsg=message)
    call refused("equally long")
  end subroutine

  subroutine check_batches()
    type(femto_batch) :: batch
    type(femto_tensor) :: on_a, on_b, on_c
    real(real64) :: c(9, 7), expected(9, 7)
    real(real32) :: single(9, 7)

    call batch%create("ik,kj->ij", device)
    call batch%add([9, 7], [7, 2], [9, 2])
    call batch%add([9, 7], [7, 3], [9, 3], starts=[1_int64, 22_int64, 28_int64])
    call batch%add([9, 0], [0, 1], [9, 1])
    expected(:, :6) = matmul(a, b)
    expected(:, 3) = 5
    expected(:, 7) = 0
    c = 5
    call batch%contract(a, b, c)
    call require(all(abs(c - expected) < 1e-13_real64), "a batch with a shared factor, and a gap")
    single = 5
    call batch%contract(real(a, real32), real(b, real32), single)
    call require(all(abs(single - expected) < 1e-5), "that batch in another kind")

    call batch%add([9, 7], [7, 1], [9, 1], starts=[1, 15, 19])
    call on_a%create(a, device)
    call on_b%create(b, device)
    call on_c%create(c, device)
    call batch%contract(on_a, on_b, on_c, alpha=-1)
    call on_c%download(c)
    call require(all(abs(c(:, :6) + matmul(a, b)) < 1e-13_real64), "a batch that has grown, on tensors")

    call batch%contract(a, b, c(:, :6), stat=stat, errmsg=message)
    call refused("needs 63 elements of c, which has 54")
    call batch%add([2, 3], [4, 5], [2, 5], stat=stat, errmsg=message)
    call refused("index 'k'")
    call batch%add([1, 1], [1, 1], [1, 1], starts=[0, 1, 1], stat=stat, errmsg=message)
    call refused("outside the array a")
    call batch%add([1, 1], [1, 1], [1, 1], starts=[1, 1], stat=stat, errmsg=message)
    call refused("three integers")
    call batch%add([1, 1], [1, 1], [1, 1], starts=[1, 1, 1])
    call batch%contract(a, b, c, stat=stat, errmsg=message)
    call refused("overlap")
    call batch%free()
  end subroutine

  subroutine refused(cause)
    character(*), intent(in) :: cause

    call require(stat == femto_bad_input .and. index(message, cause) > 0, cause // ": " // message)
  end subroutine

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop what
  end subroutine

end program
