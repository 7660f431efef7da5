! femto's tensor contractions and amplitudes for Fortran 2018, over the C interface; docs/install.md has examples.
!
! Every subroutine that can fail takes the optional arguments stat and errmsg, as ALLOCATE does: without stat, a
! failure prints its cause and stops the program. Without the argument device, femto picks one, and uses every core.
module femto
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: femto_device, femto_amplitude, femto_contract, femto_permute, femto_version

  ! The values of stat.
  integer, parameter, public :: femto_ok = 0, femto_failure = 1, femto_bad_input = 2, femto_out_of_memory = 3

  ! These two are handles: a copy refers to the same object, and one call of free releases it.
  type femto_device
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure :: open => open_device
    procedure :: name => device_name
    procedure :: free => free_device
  end type

  type femto_amplitude
    type(c_ptr), private :: handle = c_null_ptr
    integer, allocatable :: pdg(:)
    real(c_double), allocatable :: mass(:)  ! GeV
  contains
    procedure :: create => create_amplitude
    generic :: evaluate => evaluate_points, evaluate_point
    procedure :: free => free_amplitude
    procedure, private :: evaluate_points, evaluate_point
  end type

  ! c = alpha a b + beta c, for arrays of any rank. The indices of the expression are in Fortran's own order.
  interface femto_contract
    module procedure contract_float32, contract_float64, contract_complex64, contract_complex128
  end interface

  ! c = alpha a + beta c, for an expression with one input: a permutation, a trace or a sum.
  interface femto_permute
    module procedure permute_float32, permute_float64, permute_complex64, permute_complex128
  end interface

  integer(c_int), parameter :: float32 = 0, float64 = 1, complex64 = 2, complex128 = 3, column_major = 1
  integer, parameter :: max_rank = 31

  type operand
    integer(c_int) :: rank = 0
    integer(c_int64_t) :: extents(max_rank) = 0
    type(c_ptr) :: address = c_null_ptr
    logical :: has_gaps = .false.
  end type

  type, bind(c) :: layout
    integer(c_int) :: rank
    type(c_ptr) :: extents, strides
    integer(c_int) :: order
  end type

  interface
    type(c_ptr) function c_error_message() bind(c, name="femto_error_message")
      import
    end function
    type(c_ptr) function c_version() bind(c, name="femto_version")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_device_open(name, threads, device) bind(c, name="femto_device_open")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: threads
      type(c_ptr), intent(out) :: device
    end function
    type(c_ptr) function c_device_name(device) bind(c, name="femto_device_name")
      import
      type(c_ptr), value :: device
    end function
    subroutine c_device_free(device) bind(c, name="femto_device_free")
      import
      type(c_ptr), value :: device
    end subroutine
    integer(c_int) function c_contract(device, expression, element_type, input_count, layouts, inputs, output, &
                                       alpha, beta) bind(c, name="femto_contract")
      import
      type(c_ptr), value :: device, output
      character(kind=c_char), intent(in) :: expression(*)
      integer(c_int), value :: element_type, input_count
      type(layout), intent(in) :: layouts(*)
      type(c_ptr), intent(in) :: inputs(*)
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    integer(c_int) function c_amplitude_create(device, process, param_card, settings, amplitude) &
        bind(c, name="femto_amplitude_create")
      import
      type(c_ptr), value :: device
      character(kind=c_char), intent(in) :: process(*), param_card(*), settings(*)
      type(c_ptr), intent(out) :: amplitude
    end function
    integer(c_int) function c_amplitude_particles(amplitude) bind(c, name="femto_amplitude_particles")
      import
      type(c_ptr), value :: amplitude
    end function
    integer(c_int) function c_amplitude_describe(amplitude, pdg, mass) bind(c, name="femto_amplitude_describe")
      import
      type(c_ptr), value :: amplitude
      integer(c_int), intent(out) :: pdg(*)
      real(c_double), intent(out) :: mass(*)
    end function
    integer(c_int) function c_amplitude_evaluate(amplitude, points, momenta, alpha_s, squared) &
        bind(c, name="femto_amplitude_evaluate")
      import
      type(c_ptr), value :: amplitude
      integer(c_int64_t), value :: points
      real(c_double), intent(in) :: momenta(*)
      real(c_double), intent(in), optional :: alpha_s(*)
      real(c_double), intent(out) :: squared(*)
    end function
    subroutine c_amplitude_free(amplitude) bind(c, name="femto_amplitude_free")
      import
      type(c_ptr), value :: amplitude
    end subroutine
  end interface

contains

  function femto_version() result(version)
    character(:), allocatable :: version

    call from_c(c_version(), version)
  end function

  ! name is "auto", "cpu", "avx2", "cuda:1" and so on.
  subroutine open_device(self, name, threads, stat, errmsg)
    class(femto_device), intent(inout) :: self
    character(*), intent(in) :: name
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: thread_count

    thread_count = 0
    if (present(threads)) thread_count = int(threads, c_int)
    call self%free()
    call report(c_device_open(to_c(name), thread_count, self%handle), stat, errmsg)
  end subroutine

  function device_name(self) result(name)
    class(femto_device), intent(in) :: self
    character(:), allocatable :: name

    call from_c(c_device_name(self%handle), name)
  end function

  subroutine free_device(self)
    class(femto_device), intent(inout) :: self

    call c_device_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  ! process is such as "g g > t t~ g". param_card names an SLHA file, and settings, such as "mt=172.5, wt=0", win
  ! over it.
  subroutine create_amplitude(self, process, param_card, settings, device, stat, errmsg)
    class(femto_amplitude), intent(inout) :: self
    character(*), intent(in) :: process
    character(*), intent(in), optional :: param_card, settings
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int), allocatable :: pdg(:)
    character(:, c_char), allocatable :: card_text, settings_text
    integer(c_int) :: status

    call self%free()
    card_text = c_null_char
    settings_text = c_null_char
    if (present(param_card)) card_text = to_c(param_card)
    if (present(settings)) settings_text = to_c(settings)
    status = c_amplitude_create(handle_of(device), to_c(process), card_text, settings_text, self%handle)
    if (status == femto_ok) then
      allocate (pdg(c_amplitude_particles(self%handle)))
      allocate (self%mass(size(pdg)))
      status = c_amplitude_describe(self%handle, pdg, self%mass)
      self%pdg = pdg
    end if
    call report(status, stat, errmsg)
  end subroutine

  ! momenta(0:3, particle, point) holds E, px, py, pz in GeV. Many points in one call are far faster than one by one.
  subroutine evaluate_points(self, momenta, squared, alpha_s, stat, errmsg)
    class(femto_amplitude), intent(in) :: self
    ! Not "contiguous", for the reason in operand_of: the call of C packs them.
    real(c_double), intent(in) :: momenta(:, :, :)
    real(c_double), intent(out) :: squared(:)
    real(c_double), intent(in), optional :: alpha_s(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical :: fits

    fits = all(shape(momenta) == [4, int(c_amplitude_particles(self%handle)), size(squared)])
    if (present(alpha_s)) fits = fits .and. size(alpha_s) == size(squared)
    if (.not. c_associated(self%handle)) then
      call fail(femto_bad_input, "the amplitude has not been created", stat, errmsg)
    else if (.not. fits) then
      call fail(femto_bad_input, "the shapes must be momenta(0:3, particles, points), squared(points) and " // &
                "alpha_s(points)", stat, errmsg)
    else
      call report(c_amplitude_evaluate(self%handle, size(squared, kind=c_int64_t), momenta, alpha_s, squared), &
                  stat, errmsg)
    end if
  end subroutine

  subroutine evaluate_point(self, momenta, squared, alpha_s, stat, errmsg)
    class(femto_amplitude), intent(in) :: self
    real(c_double), intent(in) :: momenta(:, :)
    real(c_double), intent(out) :: squared
    real(c_double), intent(in), optional :: alpha_s
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: point(size(momenta, 1), size(momenta, 2), 1), values(1)

    point(:, :, 1) = momenta
    if (present(alpha_s)) then
      call self%evaluate_points(point, values, [alpha_s], stat, errmsg)
    else
      call self%evaluate_points(point, values, stat=stat, errmsg=errmsg)
    end if
    squared = values(1)
  end subroutine

  subroutine free_amplitude(self)
    class(femto_amplitude), intent(inout) :: self

    call c_amplitude_free(self%handle)
    self%handle = c_null_ptr
    if (allocated(self%pdg)) deallocate (self%pdg, self%mass)
  end subroutine

  subroutine contract_float32(expression, a, b, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    real(c_float), contiguous, target, intent(in) :: a(..), b(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(float32, expression, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine contract_float64(expression, a, b, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    real(c_double), contiguous, target, intent(in) :: a(..), b(..)
    real(c_double), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(float64, expression, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine contract_complex64(expression, a, b, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    complex(c_float_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_float_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(complex64, expression, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine contract_complex128(expression, a, b, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    complex(c_double_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_double_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(complex128, expression, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine permute_float32(expression, a, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    real(c_float), contiguous, target, intent(in) :: a(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(float32, expression, [operand_of(a), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine permute_float64(expression, a, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    real(c_double), contiguous, target, intent(in) :: a(..)
    real(c_double), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(float64, expression, [operand_of(a), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine permute_complex64(expression, a, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    complex(c_float_complex), contiguous, target, intent(in) :: a(..)
    complex(c_float_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(complex64, expression, [operand_of(a), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine permute_complex128(expression, a, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    complex(c_double_complex), contiguous, target, intent(in) :: a(..)
    complex(c_double_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(complex128, expression, [operand_of(a), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  type(operand) function operand_of(array)
    type(*), target :: array(..)

    operand_of%rank = int(rank(array), c_int)
    operand_of%extents(:rank(array)) = shape(array, c_int64_t)
    if (size(array, kind=c_int64_t) == 0) return
    ! gfortran 12 takes any associate name for contiguous, and does not pack it.
    operand_of%has_gaps = .not. is_contiguous(array)
    operand_of%address = c_loc(array)
  end function

  subroutine contract_any(element_type, expression, operands, alpha, beta, device, stat, errmsg)
    integer(c_int), intent(in) :: element_type
    character(*), intent(in) :: expression
    type(operand), target, intent(in) :: operands(:)  ! the inputs, and then the output
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    complex(c_double_complex), allocatable :: wide_alpha, wide_beta
    type(layout) :: layouts(size(operands))
    type(c_ptr) :: arrays(size(operands))
    integer :: i

    if (any(operands%has_gaps)) then
      call fail(femto_bad_input, "an array is not contiguous, and the compiler has not copied it; pass the " // &
                "section itself or a pointer to it, not an associate name", stat, errmsg)
      return
    end if
    if (present(alpha)) call widen(alpha, wide_alpha)
    if (present(beta)) call widen(beta, wide_beta)
    if ((present(alpha) .neqv. allocated(wide_alpha)) .or. (present(beta) .neqv. allocated(wide_beta))) then
      call fail(femto_bad_input, "alpha and beta must be numbers of the usual kinds", stat, errmsg)
      return
    end if
    do i = 1, size(operands)
      layouts(i) = layout(operands(i)%rank, c_loc(operands(i)%extents), c_null_ptr, column_major)
      arrays(i) = operands(i)%address
    end do
    call report(c_contract(handle_of(device), to_c(expression), element_type, size(operands, kind=c_int) - 1_c_int, &
                           layouts, arrays, arrays(size(operands)), wide_alpha, wide_beta), stat, errmsg)
  end subroutine

  subroutine widen(number, wide)
    class(*), intent(in) :: number
    complex(c_double_complex), allocatable, intent(out) :: wide

    select type (number)
    type is (integer)
      wide = cmplx(number, kind=c_double)
    type is (real(c_float))
      wide = number
    type is (real(c_double))
      wide = number
    type is (complex(c_float_complex))
      wide = number
    type is (complex(c_double_complex))
      wide = number
    end select
  end subroutine

  type(c_ptr) function handle_of(device)
    type(femto_device), intent(in), optional :: device

    handle_of = c_null_ptr
    if (present(device)) handle_of = device%handle
  end function

  ! Its length is not deferred, since gfortran keeps such a length in static memory that threads would share.
  function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: to_c

    to_c = trim(text) // c_null_char
  end function

  subroutine from_c(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    if (size(letters) > 0) text = transfer(letters, text)
  end subroutine

  subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: cause

    if (present(stat)) stat = femto_ok
    if (status == femto_ok) return
    call from_c(c_error_message(), cause)
    call fail(int(status), cause, stat, errmsg)
  end subroutine

  subroutine fail(status, cause, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. present(stat)) then
      write (error_unit, "(2a)") "femto: error: ", cause
      flush (error_unit)
      error stop 1
    end if
    stat = status
    if (present(errmsg)) errmsg = cause
  end subroutine

end module
