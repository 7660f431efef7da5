#include "femto/tensor/tensor_file.hpp"

namespace femto::tensor {

Type common_type(std::span<const io::NpyArray> arrays) {
  bool has_complex = false, has_double = false;
  for (const io::NpyArray& array : arrays) {
    has_complex = has_complex || array.is_complex;
    has_double = has_double || array.real_bytes == 8;
  }
  if (has_complex) return has_double ? Type::complex128 : Type::complex64;
  return has_double ? Type::float64 : Type::float32;
}

Tensor upload(Queue& queue, const io::NpyArray& array, Type type) {
  if (array.is_complex && !is_complex(type))
    throw InputError("a complex input cannot be taken as " + std::string(name_of(type)));
  Tensor tensor(queue, type, array.shape, array.column_major ? Order::column_major : Order::row_major);
  const Type stored = common_type({&array, 1});
  std::vector<std::byte> converted(stored == type ? 0 : tensor.bytes().size());
  for (std::size_t i = 0; i < converted.size() / element_bytes(type); ++i)
    write_element(type, converted.data(), i, read_element(stored, array.data.data(), i));
  queue.upload(stored == type ? std::as_bytes(std::span(array.data)) : converted, tensor.bytes());
  return tensor;
}

io::NpyArray download(Queue& queue, const Tensor& tensor) {
  const Layout& layout = tensor.layout();
  io::NpyArray array{is_complex(tensor.type()), real_bytes(tensor.type()),
                     layout.strides != Layout::row_major(layout.extents).strides, layout.extents,
                     std::string(tensor.bytes().size(), '\0')};
  queue.download(tensor.bytes(), std::as_writable_bytes(std::span(array.data)));
  return array;
}

}  // namespace femto::tensor
