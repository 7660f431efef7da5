#include "femto/tensor/kernels/regroup.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::tensor {

template <class T>
FEMTO_DEVICE void GatherPatches<T>::operator()(compute::Group group) const {
  const Patch patch = patches[group.index()];
  const int reals = operands.is_complex ? 2 : 1;
  group.for_each(patch.rows * patch.columns, [&](std::uint32_t i) {
    const std::uint32_t row = i / patch.columns, column = i % patch.columns;
    const TupleShare down = row_shares[patch.first_row + row],
                     across = column_shares[patch.first_column + column];
    const TuplePlace place = row_places[down.row + across.row];
    const ChannelStart start = starts[place.channel];
    const T* const from =
        static_cast<const T*>(operands.a) + reals * (start.offset + place.position * start.row_stride +
                                                     column_places[down.column + across.column].position);
    operands.update<T>(reals * (patch.offset + row * patch.row_stride + column), {from[0], from[reals - 1]});
  });
}
FEMTO_KERNEL(GatherPatches<float>);
FEMTO_KERNEL(GatherPatches<double>);

}  // namespace femto::tensor
