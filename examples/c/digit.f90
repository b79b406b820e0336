! Runs the digit reader's network on a Fortran array: digit examples/digits/digits.pt
program digit
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function sconce_module_load(path, options, out) bind(c)
      import
      character(c_char) :: path(*)
      type(c_ptr), value :: options
      type(c_ptr) :: out
    end function
    type(c_ptr) function sconce_module_submodule(model, name, out) bind(c)
      import
      type(c_ptr), value :: model
      character(c_char) :: name(*)
      type(c_ptr) :: out
    end function
    type(c_ptr) function sconce_module_forward(model, arguments, count, out) bind(c)
      import
      type(c_ptr), value :: model
      type(c_ptr) :: arguments(*), out
      integer(c_size_t), value :: count
    end function
    type(c_ptr) function sconce_tensor_copy_of(from, dtype, rank, sizes, out) bind(c)
      import
      real(c_float) :: from(*)
      integer(c_int32_t), value :: dtype
      integer(c_size_t), value :: rank
      integer(c_int64_t) :: sizes(*)
      type(c_ptr) :: out
    end function
    type(c_ptr) function sconce_tensor_copy_to(tensor, dtype, to, count) bind(c)
      import
      type(c_ptr), value :: tensor
      integer(c_int32_t), value :: dtype
      real(c_float) :: to(*)
      integer(c_size_t), value :: count
    end function
    type(c_ptr) function sconce_status_message(status) bind(c)
      import
      type(c_ptr), value :: status
    end function
    integer(c_int) function puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer(c_int32_t), parameter :: float32 = 6
  character(4096) :: path
  real(c_float) :: ink(8, 8), scores(0:9)  ! ink(column, row) is ink[row][column] to the model.
  type(c_ptr) :: reader, network, image, logits
  integer :: row

  ink = 0
  ink(2:7, 1) = 1
  do row = 2, 8
    ink(max(8 - (2 * row) / 3, 4), row) = 1
  end do

  call get_command_argument(1, path)
  call check(sconce_module_load(trim(path) // c_null_char, c_null_ptr, reader))
  call check(sconce_module_submodule(reader, "net" // c_null_char, network))
  call check(sconce_tensor_copy_of(ink, float32, 4_c_size_t, int([1, 1, 8, 8], c_int64_t), image))
  call check(sconce_module_forward(network, [image], 1_c_size_t, logits))
  call check(sconce_tensor_copy_to(logits, float32, scores, 10_c_size_t))
  print "(a, i0, a)", "That is a ", maxloc(scores, 1) - 1, "."

contains

  subroutine check(status)
    type(c_ptr), intent(in) :: status
    if (.not. c_associated(status)) return
    if (puts(sconce_status_message(status)) >= 0) stop 1
    stop 2
  end subroutine
end program
