! Times a 4 x 4 x 4 product through each of the Fortran module's ways. bench/tensor.py builds and runs it.
program tensor_calls
  use, intrinsic :: iso_fortran_env, only: real64
  use femto
  implicit none
  integer, parameter :: calls = 20000, rounds = 15, members = 1000
  character(*), parameter :: product = "c(i,j) = a(i,k) * b(k,j)"
  character(40), parameter :: ways(5) = [character(40) :: "a contractor, on arrays", "the same, with alpha and beta", &
                                         "a contractor, on tensors", "a member of a batch", "`femto_contract`"]
  character(40) :: name
  type(femto_device) :: device
  type(femto_contractor) :: contractor
  type(femto_tensor) :: on_a, on_b, on_c
  type(femto_batch) :: batch
  real(real64) :: a(4, 4), b(4, 4), c(4, 4), many_c(4, 4, members), best(size(ways)), start, finish
  integer :: round, way, i

  call get_command_argument(1, name)
  call device%open(name)
  call random_number(a)
  call random_number(b)
  call contractor%create(product, device)
  call on_a%create(a, device)
  call on_b%create(b, device)
  call on_c%create(femto_float64, [4, 4], device)
  call batch%create(product, device)
  do i = 1, members
    call batch%add([4, 4], [4, 4], [4, 4], [1, 1, 16 * i - 15])
  end do

  best = huge(best)
  do round = 1, rounds
    do way = 1, size(ways)
      call cpu_time(start)
      do i = 1, calls
        select case (way)
        case (1)
          call contractor%contract(a, b, c)
        case (2)
          call contractor%contract(a, b, c, alpha=0.5_real64, beta=0.5_real64)
        case (3)
          call contractor%contract(on_a, on_b, on_c)
        case (4)
          if (mod(i, members) == 0) call batch%contract(a, b, many_c)
        case (5)
          call femto_contract(product, a, b, c, device=device)
        end select
      end do
      call cpu_time(finish)
      best(way) = min(best(way), finish - start)
    end do
  end do

  call on_c%download(c)
  if (maxval(abs(c - matmul(a, b)) + abs(many_c(:, :, members) - c)) > 1e-14_real64) error stop "a wrong product"
  print "(i0, 1x, a)", (nint(best(way) / calls * 1e9_real64), trim(ways(way)), way=1, size(ways))
end program
