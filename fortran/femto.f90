! femto's tensor contractions and amplitudes for Fortran 2018, over the C interface; docs/calling.md and docs/tensor-fortran.md
! have examples.
!
! Every subroutine that can fail takes the optional arguments stat and errmsg, as ALLOCATE does: without stat, a
! failure prints its cause and stops the program. Without the argument device, femto picks one, and uses every core.
module femto
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: femto_device, femto_amplitude, femto_tensor, femto_contractor, femto_batch
  public :: femto_contract, femto_permute, femto_version

  ! The values of stat.
  integer, parameter, public :: femto_ok = 0, femto_failure = 1, femto_bad_input = 2, femto_out_of_memory = 3

  ! The types of a tensor's elements: real32 and real64, and the complex numbers made of them.
  integer, parameter, public :: femto_float32 = 0, femto_float64 = 1, femto_complex64 = 2, femto_complex128 = 3

  ! These types are handles: a copy refers to the same object, and one call of free releases it.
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

  ! A dense tensor in Fortran's order, which stays on its device.
  type femto_tensor
    type(c_ptr), private :: handle = c_null_ptr
  contains
    generic :: create => create_zeros, create_float32, create_float64, create_complex64, create_complex128
    generic :: upload => upload_float32, upload_float64, upload_complex64, upload_complex128
    generic :: download => download_float32, download_float64, download_complex64, download_complex128
    procedure :: free => free_tensor
    procedure, private :: create_zeros, create_float32, create_float64, create_complex64, create_complex128
    procedure, private :: upload_float32, upload_float64, upload_complex64, upload_complex128
    procedure, private :: download_float32, download_float64, download_complex64, download_complex128
  end type

  ! An expression for arrays or tensors of any kind and extents. It keeps a plan for each that it meets.
  type femto_contractor
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure :: create => create_contractor
    generic :: contract => product_tensors, product_each, &
      product_float32, product_float64, product_complex64, product_complex128
    generic :: permute => copy_tensor, copy_float32, copy_float64, copy_complex64, copy_complex128
    procedure :: free => free_contractor
    procedure, private :: product_tensors, product_each
    procedure, private :: product_float32, product_float64, product_complex64, product_complex128
    procedure, private :: copy_tensor, copy_float32, copy_float64, copy_complex64, copy_complex128
  end type

  ! Many contractions, each with its own extents, within three arrays or tensors.
  type femto_batch
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure :: create => create_batch
    procedure :: add => add_member
    generic :: contract => batch_tensors, batch_float32, batch_float64, batch_complex64, batch_complex128
    procedure :: free => free_batch
    procedure, private :: batch_tensors, batch_float32, batch_float64, batch_complex64, batch_complex128
  end type

  ! c = alpha a b + beta c, for arrays of any rank. The indices of the expression are in Fortran's own order.
  interface femto_contract
    module procedure contract_float32, contract_float64, contract_complex64, contract_complex128
  end interface

  ! c = alpha a + beta c, for an expression with one input: a permutation, a trace or a sum.
  interface femto_permute
    module procedure permute_float32, permute_float64, permute_complex64, permute_complex128
  end interface

  integer(c_int), parameter :: column_major = 1
  integer, parameter :: max_rank = 31

  type operand
    integer :: rank
    logical :: has_gaps
    type(c_ptr) :: address
    integer(c_int64_t) :: extents(max_rank)
  end type

  ! A pointer that is not associated reaches C as an absent argument.
  type factors
    complex(c_double_complex) :: values(2)
    complex(c_double_complex), pointer :: alpha => null(), beta => null()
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
    integer(c_int) function c_tensor_create(device, element_type, form, tensor) bind(c, name="femto_tensor_create")
      import
      type(c_ptr), value :: device
      integer(c_int), value :: element_type
      type(layout), intent(in) :: form
      type(c_ptr), intent(out) :: tensor
    end function
    integer(c_int) function c_tensor_upload(tensor, element_type, form, array) bind(c, name="femto_tensor_upload")
      import
      type(c_ptr), value :: tensor, array
      integer(c_int), value :: element_type
      type(layout), intent(in) :: form
    end function
    integer(c_int) function c_tensor_download(tensor, element_type, form, array) &
        bind(c, name="femto_tensor_download")
      import
      type(c_ptr), value :: tensor, array
      integer(c_int), value :: element_type
      type(layout), intent(in) :: form
    end function
    subroutine c_tensor_free(tensor) bind(c, name="femto_tensor_free")
      import
      type(c_ptr), value :: tensor
    end subroutine
    integer(c_int) function c_contractor_create(device, expression, algorithm, contractor) &
        bind(c, name="femto_contractor_create")
      import
      type(c_ptr), value :: device
      character(kind=c_char), intent(in) :: expression(*), algorithm(*)
      type(c_ptr), intent(out) :: contractor
    end function
    integer(c_int) function c_contractor_run(contractor, element_type, input_count, layouts, inputs, output, &
                                             alpha, beta) bind(c, name="femto_contractor_run")
      import
      type(c_ptr), value :: contractor, output
      integer(c_int), value :: element_type, input_count
      type(layout), intent(in) :: layouts(*)
      type(c_ptr), intent(in) :: inputs(*)
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    integer(c_int) function c_contractor_run_tensors(contractor, input_count, inputs, output, alpha, beta) &
        bind(c, name="femto_contractor_run_tensors")
      import
      type(c_ptr), value :: contractor, output
      integer(c_int), value :: input_count
      type(c_ptr), intent(in) :: inputs(*)
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    integer(c_int) function c_contractor_run_each(contractor, count, a, b, c, alpha, beta) &
        bind(c, name="femto_contractor_run_each")
      import
      type(c_ptr), value :: contractor
      integer(c_int64_t), value :: count
      type(c_ptr), intent(in) :: a(*), b(*), c(*)
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    subroutine c_contractor_free(contractor) bind(c, name="femto_contractor_free")
      import
      type(c_ptr), value :: contractor
    end subroutine
    integer(c_int) function c_batch_create(device, expression, batch) bind(c, name="femto_batch_create")
      import
      type(c_ptr), value :: device
      character(kind=c_char), intent(in) :: expression(*)
      type(c_ptr), intent(out) :: batch
    end function
    integer(c_int) function c_batch_add(batch, layouts, offsets) bind(c, name="femto_batch_add")
      import
      type(c_ptr), value :: batch
      type(layout), intent(in) :: layouts(3)
      integer(c_int64_t), intent(in), optional :: offsets(3)
    end function
    integer(c_int) function c_batch_run(batch, element_type, sizes, a, b, c, alpha, beta) &
        bind(c, name="femto_batch_run")
      import
      type(c_ptr), value :: batch, a, b, c
      integer(c_int), value :: element_type
      integer(c_int64_t), intent(in) :: sizes(3)
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    integer(c_int) function c_batch_run_tensors(batch, a, b, c, alpha, beta) bind(c, name="femto_batch_run_tensors")
      import
      type(c_ptr), value :: batch, a, b, c
      complex(c_double_complex), intent(in), optional :: alpha, beta
    end function
    subroutine c_batch_free(batch) bind(c, name="femto_batch_free")
      import
      type(c_ptr), value :: batch
    end subroutine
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

  ! ---- Amplitudes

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

  ! ---- Contractions that are planned at each call

  subroutine contract_float32(expression, a, b, c, alpha, beta, device, stat, errmsg)
    character(*), intent(in) :: expression
    real(c_float), contiguous, target, intent(in) :: a(..), b(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call contract_any(femto_float32, expression, [operand_of(a), operand_of(b), operand_of(c)], &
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

    call contract_any(femto_float64, expression, [operand_of(a), operand_of(b), operand_of(c)], &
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

    call contract_any(femto_complex64, expression, [operand_of(a), operand_of(b), operand_of(c)], &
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

    call contract_any(femto_complex128, expression, [operand_of(a), operand_of(b), operand_of(c)], &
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

    call contract_any(femto_float32, expression, [operand_of(a), operand_of(c)], &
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

    call contract_any(femto_float64, expression, [operand_of(a), operand_of(c)], &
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

    call contract_any(femto_complex64, expression, [operand_of(a), operand_of(c)], &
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

    call contract_any(femto_complex128, expression, [operand_of(a), operand_of(c)], &
                      alpha, beta, device, stat, errmsg)
  end subroutine

  subroutine contract_any(element_type, expression, operands, alpha, beta, device, stat, errmsg)
    integer, intent(in) :: element_type
    character(*), intent(in) :: expression
    type(operand), target, intent(in) :: operands(:)  ! the inputs, and then the output
    class(*), intent(in), optional :: alpha, beta
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by
    type(layout) :: layouts(3)
    type(c_ptr) :: arrays(3)

    if (refuses_arrays(operands, stat, errmsg)) return
    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    call list_operands(operands, layouts, arrays)
    call report(c_contract(handle_of(device), to_c(expression), int(element_type, c_int), &
                           size(operands, kind=c_int) - 1_c_int, layouts, arrays, arrays(size(operands)), &
                           by%alpha, by%beta), stat, errmsg)
  end subroutine

  ! ---- Tensors

  ! element_type is such as femto_float64.
  subroutine create_zeros(self, element_type, extents, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    integer, intent(in) :: element_type, extents(:)
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), target :: wide(size(extents) + 1)

    wide(:size(extents)) = extents
    call self%free()
    call report(c_tensor_create(handle_of(device), int(element_type, c_int), dense(size(extents), wide), &
                                self%handle), stat, errmsg)
  end subroutine

  subroutine create_float32(self, array, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    real(c_float), contiguous, target, intent(in) :: array(..)
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_copy(self, femto_float32, operand_of(array), device, stat, errmsg)
  end subroutine

  subroutine create_float64(self, array, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    real(c_double), contiguous, target, intent(in) :: array(..)
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_copy(self, femto_float64, operand_of(array), device, stat, errmsg)
  end subroutine

  subroutine create_complex64(self, array, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    complex(c_float_complex), contiguous, target, intent(in) :: array(..)
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_copy(self, femto_complex64, operand_of(array), device, stat, errmsg)
  end subroutine

  subroutine create_complex128(self, array, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    complex(c_double_complex), contiguous, target, intent(in) :: array(..)
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_copy(self, femto_complex128, operand_of(array), device, stat, errmsg)
  end subroutine

  subroutine create_copy(self, element_type, array, device, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    integer, intent(in) :: element_type
    type(operand), target, intent(in) :: array
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (refuses_arrays([array], stat, errmsg)) return
    call self%free()
    status = c_tensor_create(handle_of(device), int(element_type, c_int), &
                             dense(array%rank, array%extents), self%handle)
    call report(status, stat, errmsg)
    if (status == femto_ok) call transfer_array(c_tensor_upload, self, element_type, array, stat, errmsg)
  end subroutine

  subroutine upload_float32(self, array, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    real(c_float), contiguous, target, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_upload, self, femto_float32, operand_of(array), stat, errmsg)
  end subroutine

  subroutine upload_float64(self, array, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    real(c_double), contiguous, target, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_upload, self, femto_float64, operand_of(array), stat, errmsg)
  end subroutine

  subroutine upload_complex64(self, array, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    complex(c_float_complex), contiguous, target, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_upload, self, femto_complex64, operand_of(array), stat, errmsg)
  end subroutine

  subroutine upload_complex128(self, array, stat, errmsg)
    class(femto_tensor), intent(inout) :: self
    complex(c_double_complex), contiguous, target, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_upload, self, femto_complex128, operand_of(array), stat, errmsg)
  end subroutine

  subroutine download_float32(self, array, stat, errmsg)
    class(femto_tensor), intent(in) :: self
    real(c_float), contiguous, target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_download, self, femto_float32, operand_of(array), stat, errmsg)
  end subroutine

  subroutine download_float64(self, array, stat, errmsg)
    class(femto_tensor), intent(in) :: self
    real(c_double), contiguous, target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_download, self, femto_float64, operand_of(array), stat, errmsg)
  end subroutine

  subroutine download_complex64(self, array, stat, errmsg)
    class(femto_tensor), intent(in) :: self
    complex(c_float_complex), contiguous, target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_download, self, femto_complex64, operand_of(array), stat, errmsg)
  end subroutine

  subroutine download_complex128(self, array, stat, errmsg)
    class(femto_tensor), intent(in) :: self
    complex(c_double_complex), contiguous, target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call transfer_array(c_tensor_download, self, femto_complex128, operand_of(array), stat, errmsg)
  end subroutine

  subroutine transfer_array(move, tensor, element_type, array, stat, errmsg)
    procedure(c_tensor_upload) :: move
    class(femto_tensor), intent(in) :: tensor
    integer, intent(in) :: element_type
    type(operand), target, intent(in) :: array
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (refuses_arrays([array], stat, errmsg)) return
    call report(move(tensor%handle, int(element_type, c_int), dense(array%rank, array%extents), array%address), &
                stat, errmsg)
  end subroutine

  subroutine free_tensor(self)
    class(femto_tensor), intent(inout) :: self

    call c_tensor_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  ! ---- Contractors

  ! algorithm is "auto", "direct", "ttgt" or "loops".
  subroutine create_contractor(self, expression, device, algorithm, stat, errmsg)
    class(femto_contractor), intent(inout) :: self
    character(*), intent(in) :: expression
    type(femto_device), intent(in), optional :: device
    character(*), intent(in), optional :: algorithm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: name

    name = to_c("auto")
    if (present(algorithm)) name = to_c(algorithm)
    call self%free()
    call report(c_contractor_create(handle_of(device), to_c(expression), name, self%handle), stat, errmsg)
  end subroutine

  subroutine product_float32(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    real(c_float), contiguous, target, intent(in) :: a(..), b(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(3)

    call describe(a, operands(1))
    call describe(b, operands(2))
    call describe(c, operands(3))
    call run_on_arrays(self, femto_float32, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine product_float64(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    real(c_double), contiguous, target, intent(in) :: a(..), b(..)
    real(c_double), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(3)

    call describe(a, operands(1))
    call describe(b, operands(2))
    call describe(c, operands(3))
    call run_on_arrays(self, femto_float64, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine product_complex64(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    complex(c_float_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_float_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(3)

    call describe(a, operands(1))
    call describe(b, operands(2))
    call describe(c, operands(3))
    call run_on_arrays(self, femto_complex64, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine product_complex128(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    complex(c_double_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_double_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(3)

    call describe(a, operands(1))
    call describe(b, operands(2))
    call describe(c, operands(3))
    call run_on_arrays(self, femto_complex128, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine copy_float32(self, a, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    real(c_float), contiguous, target, intent(in) :: a(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(2)

    call describe(a, operands(1))
    call describe(c, operands(2))
    call run_on_arrays(self, femto_float32, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine copy_float64(self, a, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    real(c_double), contiguous, target, intent(in) :: a(..)
    real(c_double), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(2)

    call describe(a, operands(1))
    call describe(c, operands(2))
    call run_on_arrays(self, femto_float64, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine copy_complex64(self, a, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    complex(c_float_complex), contiguous, target, intent(in) :: a(..)
    complex(c_float_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(2)

    call describe(a, operands(1))
    call describe(c, operands(2))
    call run_on_arrays(self, femto_complex64, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine copy_complex128(self, a, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    complex(c_double_complex), contiguous, target, intent(in) :: a(..)
    complex(c_double_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(operand) :: operands(2)

    call describe(a, operands(1))
    call describe(c, operands(2))
    call run_on_arrays(self, femto_complex128, operands, alpha, beta, stat, errmsg)
  end subroutine

  subroutine run_on_arrays(self, element_type, operands, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    integer, intent(in) :: element_type
    type(operand), target, intent(in) :: operands(:)  ! the inputs, and then the output
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by
    type(layout) :: layouts(3)
    type(c_ptr) :: arrays(3)

    if (refuses_arrays(operands, stat, errmsg)) return
    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    call list_operands(operands, layouts, arrays)
    call report(c_contractor_run(self%handle, int(element_type, c_int), size(operands, kind=c_int) - 1_c_int, &
                                 layouts, arrays, arrays(size(operands)), by%alpha, by%beta), stat, errmsg)
  end subroutine

  subroutine product_tensors(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    type(femto_tensor), intent(in) :: a, b
    type(femto_tensor), intent(inout) :: c
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by

    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    call report(c_contractor_run_tensors(self%handle, 2_c_int, [a%handle, b%handle], c%handle, by%alpha, by%beta), &
                stat, errmsg)
  end subroutine

  subroutine copy_tensor(self, a, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    type(femto_tensor), intent(in) :: a
    type(femto_tensor), intent(inout) :: c
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by

    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    call report(c_contractor_run_tensors(self%handle, 1_c_int, [a%handle], c%handle, by%alpha, by%beta), &
                stat, errmsg)
  end subroutine

  ! c(i) from a(i) and b(i), as one batch.
  subroutine product_each(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_contractor), intent(in) :: self
    type(femto_tensor), intent(in) :: a(:), b(:)
    type(femto_tensor), intent(inout) :: c(:)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by

    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    if (size(a) /= size(c) .or. size(b) /= size(c)) then
      call fail(femto_bad_input, "the three lists of tensors must be equally long", stat, errmsg)
    else
      call report(c_contractor_run_each(self%handle, size(c, kind=c_int64_t), [a%handle], [b%handle], [c%handle], &
                                        by%alpha, by%beta), stat, errmsg)
    end if
  end subroutine

  subroutine free_contractor(self)
    class(femto_contractor), intent(inout) :: self

    call c_contractor_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  ! ---- Batches

  subroutine create_batch(self, expression, device, stat, errmsg)
    class(femto_batch), intent(inout) :: self
    character(*), intent(in) :: expression
    type(femto_device), intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call self%free()
    call report(c_batch_create(handle_of(device), to_c(expression), self%handle), stat, errmsg)
  end subroutine

  ! a, b and c are the member's extents. starts has the places of its first elements in the three arrays, counted
  ! from 1, in integers of 32 or 64 bits. By default each follows the last member's.
  subroutine add_member(self, a, b, c, starts, stat, errmsg)
    class(femto_batch), intent(inout) :: self
    integer, intent(in) :: a(:), b(:), c(:)
    class(*), intent(in), optional :: starts(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), target :: wide(size(a) + size(b) + size(c) + 1)
    integer(c_int64_t), allocatable :: offsets(:)

    if (present(starts)) then
      allocate (offsets(0))
      select type (starts)
      type is (integer(c_int32_t))
        offsets = starts - 1
      type is (integer(c_int64_t))
        offsets = starts - 1
      end select
      if (size(offsets) /= 3) then
        call fail(femto_bad_input, "starts must be three integers", stat, errmsg)
        return
      end if
    end if
    wide = [a, b, c, 0]
    call report(c_batch_add(self%handle, [dense(size(a), wide), dense(size(b), wide(size(a) + 1:)), &
                                          dense(size(c), wide(size(a) + size(b) + 1:))], offsets), stat, errmsg)
  end subroutine

  subroutine batch_float32(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    real(c_float), contiguous, target, intent(in) :: a(..), b(..)
    real(c_float), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call batch_arrays(self, femto_float32, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, stat, errmsg)
  end subroutine

  subroutine batch_float64(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    real(c_double), contiguous, target, intent(in) :: a(..), b(..)
    real(c_double), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call batch_arrays(self, femto_float64, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, stat, errmsg)
  end subroutine

  subroutine batch_complex64(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    complex(c_float_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_float_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call batch_arrays(self, femto_complex64, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, stat, errmsg)
  end subroutine

  subroutine batch_complex128(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    complex(c_double_complex), contiguous, target, intent(in) :: a(..), b(..)
    complex(c_double_complex), contiguous, target, intent(inout) :: c(..)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call batch_arrays(self, femto_complex128, [operand_of(a), operand_of(b), operand_of(c)], &
                      alpha, beta, stat, errmsg)
  end subroutine

  subroutine batch_arrays(self, element_type, operands, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    integer, intent(in) :: element_type
    type(operand), intent(in) :: operands(3)
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by
    integer(c_int64_t) :: sizes(3)
    integer :: i

    if (refuses_arrays(operands, stat, errmsg)) return
    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    sizes = [(product(operands(i)%extents(:operands(i)%rank)), i=1, 3)]
    call report(c_batch_run(self%handle, int(element_type, c_int), sizes, operands(1)%address, &
                            operands(2)%address, operands(3)%address, by%alpha, by%beta), stat, errmsg)
  end subroutine

  subroutine batch_tensors(self, a, b, c, alpha, beta, stat, errmsg)
    class(femto_batch), intent(in) :: self
    type(femto_tensor), intent(in) :: a, b
    type(femto_tensor), intent(inout) :: c
    class(*), intent(in), optional :: alpha, beta
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(factors), target :: by

    if (refuses_factors(alpha, beta, by, stat, errmsg)) return
    call report(c_batch_run_tensors(self%handle, a%handle, b%handle, c%handle, by%alpha, by%beta), stat, errmsg)
  end subroutine

  subroutine free_batch(self)
    class(femto_batch), intent(inout) :: self

    call c_batch_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  ! ---- Arguments, as C takes them. None of this allocates, since a small contraction would notice.

  subroutine describe(array, found)
    type(*), target :: array(..)
    type(operand), intent(out) :: found
    integer :: i

    found%rank = rank(array)
    found%has_gaps = .false.
    found%address = c_null_ptr
    do i = 1, rank(array)
      found%extents(i) = size(array, i, c_int64_t)
    end do
    if (any(found%extents(:rank(array)) <= 0)) return
    ! gfortran 12 takes any associate name for contiguous, and does not pack it.
    found%has_gaps = .not. is_contiguous(array)
    found%address = c_loc(array)
  end subroutine

  ! Copying this result costs some 20 ns, so a contractor calls describe itself.
  type(operand) function operand_of(array)
    type(*), target :: array(..)

    call describe(array, operand_of)
  end function

  type(layout) function dense(rank, extents)
    integer, intent(in) :: rank
    integer(c_int64_t), target, intent(in) :: extents(:)

    dense = layout(int(rank, c_int), c_loc(extents(1)), c_null_ptr, column_major)
  end function

  subroutine list_operands(operands, layouts, arrays)
    type(operand), target, intent(in) :: operands(:)
    type(layout), intent(out) :: layouts(3)
    type(c_ptr), intent(out) :: arrays(3)
    integer :: i

    do i = 1, size(operands)
      layouts(i) = dense(operands(i)%rank, operands(i)%extents)
      arrays(i) = operands(i)%address
    end do
  end subroutine

  logical function refuses_arrays(operands, stat, errmsg)
    type(operand), intent(in) :: operands(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: i

    refuses_arrays = .true.
    do i = 1, size(operands)
      if (operands(i)%has_gaps) then
        call fail(femto_bad_input, "an array is not contiguous, and the compiler has not copied it; pass the " // &
                  "section itself or a pointer to it, not an associate name", stat, errmsg)
        return
      else if (any(operands(i)%extents(:operands(i)%rank) < 0)) then
        call fail(femto_bad_input, "an array's last extent is unknown: it is of assumed size, or an empty " // &
                  "section with gaps, which gfortran 12 passes alike", stat, errmsg)
        return
      end if
    end do
    refuses_arrays = .false.
  end function

  logical function refuses_factors(alpha, beta, by, stat, errmsg)
    class(*), intent(in), optional :: alpha, beta
    type(factors), target, intent(out) :: by
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(alpha)) call widen(alpha, by%values(1), by%alpha)
    if (present(beta)) call widen(beta, by%values(2), by%beta)
    refuses_factors = (present(alpha) .neqv. associated(by%alpha)) .or. (present(beta) .neqv. associated(by%beta))
    if (refuses_factors) call fail(femto_bad_input, "alpha and beta must be numbers of the usual kinds", stat, errmsg)
  end function

  subroutine widen(number, wide, found)
    class(*), intent(in) :: number
    complex(c_double_complex), target, intent(out) :: wide
    complex(c_double_complex), pointer, intent(out) :: found

    found => wide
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
    class default
      found => null()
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
