"""CLUE clustering, in the manner of scikit-learn."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from femto import _core
from femto._arguments import Array, plain_array, real_array
from femto._columns import Columns, column_names, index_names
from femto.arrays import DeviceArray, GpuArray, _Call, _is_on_device, _refuse_stream
from femto.device import DeviceLike, _handle
from femto.errors import InputError
from femto.table import Table, TableLike, _Input, _open


@dataclass(eq=False)
class Clue:
    """Clusters weighted points in 1 to 10 dimensions by their density, and leaves sparse points as noise.

    A point's density is its weight plus the `kernel` ("flat:K", "gauss:SIGMA:A" or "exp:LAMBDA:A") times the
    weights within `density_radius`. A point of at least `min_density` with no denser one within
    `seeding_distance` is a seed. Any other follows its nearest denser point, which for a sparse point must
    lie within `outlier_distance`. Both distances default to the radius.

    `metric` is "euclid", "manhattan", "chebyshev", "mahalanobis", "weighted:A0:A1...",
    "weighted-chebyshev:A0:A1..." or "periodic:P0:P1...". `coords` and `weight` name a table's columns, and
    `by` those that divide it into sets, or "none".
    The arithmetic is in `dtype`: by default float32 if all coordinates are, and otherwise float64.

    After `fit`, `labels_` has each point's cluster or -1, `density_` its density and `nearest_higher_` the
    row that it follows. `clusters_` is a table of `cluster, seed, hits, energy` and the weighted centroids,
    which are also `cluster_centers_`.
    """

    density_radius: float
    min_density: float
    _: KW_ONLY
    outlier_distance: float | None = None
    seeding_distance: float | None = None
    kernel: str = "flat:0.5"
    metric: str = "euclid"
    coords: Sequence[str] | None = None
    weight: str | None = None
    by: Sequence[str] | None = None
    dtype: DTypeLike | None = None
    device: DeviceLike = "auto"

    def fit(
        self, X: TableLike | GpuArray, y: object = None, sample_weight: Any = None, *, stream: object = None
    ) -> Self:
        """Clusters an array with a row for each point, or a table. `y` is ignored.

        The weights are `sample_weight`, or a table's `weight` or `energy`, or else 1. A table's coordinates
        are by default its columns before the weight that number nothing, with a warning if more follow it.
        As for the command, `run`, `event` and `layer` split it into sets, `sigma` scales the minimum density,
        and `detid` or `tag` breaks ties.

        An array on a GPU is clustered there, on the `stream`. The results for each point are then of the type
        `DeviceArray`, `clusters_` has only `cluster, seed`, and there are no `cluster_centers_`.
        """
        distances = (self.density_radius, self.min_density, self.outlier_distance, self.seeding_distance)
        config = _core.ClueConfig(*distances, self.kernel, self.metric)
        if _is_on_device(X):
            return self._fit_on_device(_Call([X], self.device, stream), config, X, sample_weight)
        _refuse_stream(stream)
        return self._fit_on_host(config, cast(TableLike, X), sample_weight)

    def fit_predict(
        self, X: TableLike | GpuArray, y: object = None, sample_weight: Any = None, *, stream: object = None
    ) -> Any:
        """Each point's cluster, counted from 0 in the order of the seeds, or -1 for noise."""
        return self.fit(X, y, sample_weight, stream=stream).labels_

    def _fit_on_host(self, config: _core.ClueConfig, X: TableLike, sample_weight: ArrayLike | None) -> Self:
        points = _as_columns(X)
        chosen = _choose_columns(X, points, config, self.coords, self.weight, self.by)
        levels = dict(enumerate(reversed(index_names(X))))  # they are the last columns
        for at in chosen.coordinates if self.coords is None else []:
            if (level := levels.get(len(points.names) - 1 - at)) is not None:
                raise InputError(f"the index {level!r} may divide the points; name it in by= or coords=")
        coords = [points.names[column] for column in chosen.coordinates]
        dtype = self._arithmetic(points, coords)
        rows = len(points.get(coords[0], dtype))
        if sample_weight is not None:
            weight = real_array("sample_weight", sample_weight, dtype)
            if weight.shape != (rows,):
                raise InputError(f"sample_weight has the shape {weight.shape}, not ({rows},)")
            if self.coords is None and column_names(X) and len(coords) > 1 and np.any(weight != weight[:1]):
                for name in (name for name in coords if np.array_equal(points.get(name, dtype), weight)):
                    raise InputError(f"the column {name!r} is the weight; name the coordinates with coords=")
        elif chosen.weight is not None:
            weight = points.get(points.names[chosen.weight], dtype)
        else:
            weight = np.ones(rows, dtype)

        cluster = _core.clue_float32 if dtype == "float32" else _core.clue_float64
        labels, found = cluster(_handle(self.device), config, chosen, points, weight)

        self.labels_: Any = labels["cluster"]
        self.density_: Any = labels["rho"]
        self.nearest_higher_: Any = labels["nearest_higher"]
        self.cluster_centers_: Array = np.column_stack([found.pop(f"x{k}") for k in range(len(coords))])
        sets = {key: points.get(points.names[at], "int64")[found["seed"]] for key, at in chosen.keys.items()}
        self.clusters_ = Table(sets | {"cluster": np.arange(len(found["seed"]))} | found)
        for name, centres in zip(coords, self.cluster_centers_.T, strict=True):
            self.clusters_[f"mean_{name}" if name in self.clusters_ else name] = centres
        return self

    def _fit_on_device(self, call: _Call, config: _core.ClueConfig, X: object, sample_weight: Any) -> Self:
        if (self.coords, self.weight, self.by) != (None, None, None):
            raise InputError("coords, weight and by name a table's columns, but X is an array on a device")
        points = call.take("X", X)
        if points.ndim not in (1, 2):
            raise InputError(f"X must have the shape (points, coordinates), not {points.shape}")
        dtype = points.dtype if self.dtype is None else np.dtype(self.dtype)
        if dtype != points.dtype or dtype.name not in ("float32", "float64"):
            raise InputError(f"on a device, X must be float32 or float64 as dtype says, not {points.dtype}")
        rows = points.shape[:1]
        given = np.ones(rows, dtype) if sample_weight is None else sample_weight
        weight = call.take_or_upload("sample_weight", given, dtype)
        if weight.shape != rows:
            raise InputError(f"sample_weight has the shape {weight.shape}, not {rows}")

        cluster = _core.clue_on_device_float32 if dtype == np.float32 else _core.clue_on_device_float64
        *labels, found = cluster(
            call, config, (points._as_matrix("X", 1), weight._as_matrix("sample_weight", 1))
        )
        self.labels_, self.density_, self.nearest_higher_ = (
            DeviceArray(call.device, memory, memory.address, rows, kind)
            for memory, kind in zip(labels, ("int32", dtype.name, "int32"), strict=True)
        )
        self.clusters_ = Table({"cluster": np.arange(len(found["seed"]))} | found)
        vars(self).pop("cluster_centers_", None)
        return self

    def _arithmetic(self, points: Columns, coords: list[str]) -> str:
        if self.dtype is None:
            types = {str(getattr(points.given(name), "dtype", "")).lower() for name in coords}
            return "float32" if types == {"float32"} else "float64"
        if (name := np.dtype(self.dtype).name) not in ("float32", "float64"):
            raise InputError(f"dtype must be float32 or float64, not {name}")
        return name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"Clue has no setting {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="clusterer", target_tags=TargetTags(required=False))


def _as_columns(points: TableLike) -> Columns:
    if isinstance(points, str | os.PathLike) or column_names(points):
        return _open(points)
    array = plain_array("X", points)
    if array.ndim not in (1, 2):
        raise InputError(f"X must have the shape (points, coordinates), not {array.shape}")
    return Columns({f"x{k}": values for k, values in enumerate(np.atleast_2d(array.T))})


def _choose_columns(
    given: TableLike,
    points: Columns,
    config: _core.ClueConfig,
    coords: Sequence[str] | None,
    weight: str | None = None,
    by: Sequence[str] | None = None,
) -> _core.ChosenColumns:
    def listed(names: Sequence[str] | None) -> list[str]:
        return [] if names is None else names.split(",") if isinstance(names, str) else list(map(str, names))

    table = _Input(given if isinstance(given, str | os.PathLike) else points)
    sets = [] if by is None else listed(by) or ["none"]
    return _core.choose_columns(table, config, listed(coords), "" if weight is None else str(weight), sets)
