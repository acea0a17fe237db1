"""How each array library allocates, copies and orders its GPU work. No library is imported until its array arrives."""

import functools
import sys
from typing import Any

import numpy as np

from . import _core
from ._arguments import leaves

# DLPack's numbers for devices, and for CUDA's legacy default stream and for "do not synchronize".
_HOST_DEVICES = (1, 3)
_CUDA_DEVICES = (2, 13)
_DEFAULT_STREAM = 1
_NO_STREAM = -1

_DLPACK_VERSION = (1, 0)
# The address of the arrays of a dry run. A batch refuses a null one, even if nothing is ever read.
_NO_MEMORY = 256

#: Stands in for the first image of an empty list.
NO_IMAGE = np.zeros((0, 0), np.uint8)

TORCH_FUNC_REFUSAL = (
    "OPP does not work under torch.vmap or the other transforms of torch.func; pass the whole batch, with opp.each() "
    "for a value that differs between images, and take gradients with torch.autograd.grad"
)

_MUTABLE = ("numpy", "torch", "cupy")
# What JAX makes of these dtypes unless jax_enable_x64 is set.
_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}


_library_of_type: dict[type, str] = {}


def _library(array: object) -> str:
    if known := _library_of_type.get(type(array)):
        return known
    for name, type_name in (("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], type_name, ())):
            _library_of_type[type(array)] = name
            return name
    return ""


def _is_cuda_array(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy.cuda.texture"), "CUDAarray", ()))


def _current_stream(library: str, device: int) -> int | None:
    if library == "torch":
        return int(sys.modules["torch"].cuda.current_stream(device).cuda_stream)
    if library == "cupy":
        return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)
    return None


def refuse_loss(value: Any, name: str) -> None:
    """Raises if reading only the values of an argument would lose a mask or a gradient."""
    if isinstance(value, tuple | list):
        for item in value:
            if not isinstance(item, int | float):
                refuse_loss(item, name)
    elif isinstance(value, np.ndarray):
        if np.count_nonzero(getattr(value, "mask", False)):
            raise TypeError(
                f"{name} is a masked array, and OPP would ignore its mask; pass its .filled(value), or its .data with "
                "a mask= where the function has one"
            )
    elif _library(value) == "torch":
        _refuse_loss_of_tensor(value, name)


def _refuse_loss_of_tensor(tensor: Any, name: str) -> None:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            f"{name} requires a gradient, which OPP does not compute here; pass "
            f"{name if name.isidentifier() else 'its '}.detach(), or call OPP under torch.no_grad()"
        )
    forward = torch.autograd.forward_ad
    # Looking at the level first saves a microsecond in every call.
    if getattr(forward, "_current_level", 0) >= 0 and forward.unpack_dual(tensor).tangent is not None:
        raise ValueError(f"{name} has a tangent for forward-mode gradients, which OPP does not compute")
    if type(tensor) is not torch.Tensor and torch.masked.is_masked_tensor(tensor):
        raise TypeError(f"{name} is a masked tensor, and OPP would ignore its mask; pass its .to_tensor(value)")


def _capsule(array: Any, **keywords: int) -> object:
    """Only a capsule of version 1 can be of a read-only array. An older producer raises TypeError when asked for it."""
    try:
        return array.__dlpack__(max_version=_DLPACK_VERSION, **keywords)
    except TypeError:
        return array.__dlpack__(**keywords)


def _export_interface(array: Any, name: str, stream: int | None) -> tuple[object, int | None, bool, bool]:
    """The work joins the stream that the interface names, if it is the call's first, and is always waited for."""
    interface = array.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask in its __cuda_array_interface__, which OPP would ignore")
    if not dtype.isnative:
        raise TypeError(f"{name} has typestr '{dtype.str}', but an array on a GPU must have the machine's byte order")
    data, is_read_only = interface["data"]
    own = interface.get("stream")
    fields = {"shape": interface["shape"], "strides": interface.get("strides"), "stream": own}
    return fields | {"dtype": dtype.name, "data": data}, own or 0 if stream is None else stream, not is_read_only, True


def export(array: Any, name: str, stream: int | None) -> tuple[object, int | None, bool, bool]:
    """Returns a DLPack capsule, the stream to work on (None on the CPU), whether the array may be written, and whether
    the work must be waited for. `stream` is that of an earlier argument, which this one then joins. For a CUDA array,
    its handle and its device stand in place of the capsule, and for a __cuda_array_interface__ or a tensor of a dry
    run, its fields."""
    if _is_cuda_array(array):
        device = sys.modules["cupy"].cuda.runtime.getDevice()
        own = _current_stream("cupy", device)
        if stream not in (None, own):
            sys.modules["cupy"].cuda.get_current_stream().synchronize()
        return (array.ptr, device), own if stream is None else stream, True, stream not in (None, own)
    if not hasattr(array, "__dlpack__"):
        if hasattr(array, "__cuda_array_interface__"):
            return _export_interface(array, name, stream)
        is_single = isinstance(array, int | float | str | None)
        raise TypeError(
            f"{name} is {repr(array) if is_single else 'a ' + type(array).__name__:.60}, but must be a NumPy, PyTorch, "
            f"CuPy or JAX array{'' if is_single else '; numpy.asarray() makes one'}"
        )
    library = _library(array)
    if library == "torch" and array.is_meta and _core.is_dry_run():
        strides = [stride * array.itemsize for stride in array.stride()]
        fields = {"shape": array.shape, "strides": strides, "dtype": dtype_name(array.dtype), "data": _NO_MEMORY}
        return fields, 0, True, False
    if library == "torch":
        if sys.modules["torch"]._C._functorch.is_functorch_wrapped_tensor(array):
            raise NotImplementedError(f"{name}: {TORCH_FUNC_REFUSAL}")
        _refuse_loss_of_tensor(array, name)
        if array.requires_grad:
            array = array.detach()
        if array.is_conj() or array.is_neg():
            raise ValueError(f"{name} is a lazy conjugate or negation; pass {name}.resolve_conj().resolve_neg()")
    try:
        kind, device = array.__dlpack_device__()
    except (ValueError, BufferError) as error:
        raise ValueError(f"{name} is not in the memory of the CPU or of one CUDA GPU: {error}") from error
    if kind in _HOST_DEVICES:
        return _capsule(array), None, library != "jax", False
    if kind not in _CUDA_DEVICES:
        raise ValueError(f"{name} is on a device that OPP does not run on; move it to the CPU or to a CUDA GPU")

    own = _current_stream(library, device)
    if stream is None:
        stream = own or 0
    # Asked for another stream than its own, a library makes that one wait for the array.
    wait_on = _NO_STREAM if stream == own else stream or _DEFAULT_STREAM
    if library == "torch":
        with sys.modules["torch"].cuda.device(device):
            return _capsule(array, stream=wait_on), stream, True, stream != own
    return _capsule(array, stream=wait_on), stream, library != "jax", stream != own


@functools.cache
def _name_in_numpy(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to put one together."""
    return str(dtype.name)


def dtype_name(dtype: Any) -> str:
    """ "float32" for any library's float32."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return _name_in_numpy(np.dtype(dtype))
    except TypeError:
        return repr(dtype)


def dtype_beside_bools(*operands: Any) -> str:
    """That of arithmetic on masks and constants. It has the kind that NumPy's has, with floats of 32 bits."""
    names = " ".join({dtype_name(getattr(leaf, "dtype", type(leaf))) for leaf in leaves(operands)})
    kinds = {"complex": "complex64", "float": "float32", "int": "int64"}
    return next((dtype for kind, dtype in kinds.items() if kind in names), "bool")


def is_list_of_arrays(value: object) -> bool:
    """Whether it is a list of images, which may be empty, and not one of numbers."""
    return isinstance(value, list) and (not value or (bool(_library(value[0])) and value[0].ndim > 0))


def is_mutable(array: object) -> bool:
    """Whether empty() can make one like it."""
    return _library(array) in _MUTABLE or _is_cuda_array(array)


def empty(like: Any, shape: tuple[int, ...], dtype: str, axes: tuple[int, ...]) -> Any:
    """A new array of like's kind and device, transposed by `axes`."""
    if _is_cuda_array(like):
        like = sys.modules["cupy"].empty(0)
    library = _library(like)
    if library == "torch":
        torch = sys.modules["torch"]
        array = torch.empty(shape, dtype=getattr(torch, dtype), device=like.device)
    elif dtype == "bfloat16":
        raise TypeError("dtype is bfloat16, which only PyTorch and JAX arrays have; use float16 or float32")
    elif library == "cupy":
        with like.device:
            array = sys.modules["cupy"].empty(shape, dtype)
    else:
        array = np.empty(shape, dtype)
    if axes == tuple(range(len(axes))):
        return array
    return array.permute(axes) if library == "torch" else array.transpose(axes)


def _narrowed_for_jax(array: object, dtype: str) -> Any:
    """Floats are rounded, as JAX's own are. JAX would also let a value that is too large wrap around."""
    jax = sys.modules["jax"]
    with (jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64)(True):
        wide = jax.numpy.from_dlpack(array)
        narrow = wide.astype(_NARROWED[dtype])
        kept = narrow == wide if "int" in dtype else jax.numpy.isfinite(narrow) == jax.numpy.isfinite(wide)
        if not kept.all():
            raise ValueError(
                f"the result is {dtype}, and too large for the {_NARROWED[dtype]} that JAX makes of that; "
                "call jax.config.update('jax_enable_x64', True)"
                + (", or give dtype='float32' where the function has it" if "int" in dtype else "")
            )
    return narrow


class GpuArray:
    """The result for an array that has only a __cuda_array_interface__. It has that too, and DLPack's methods."""

    def __init__(self, owner: Any, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...], address: int) -> None:
        self.shape, self.ndim, self.dtype = shape, len(shape), np.dtype(dtype)
        self.__dlpack__, self.__dlpack_device__ = owner.__dlpack__, owner.__dlpack_device__
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": shape,
            "strides": strides,
            "typestr": self.dtype.str,
            "data": (address, False),
        }


def adopt(like: Any, array: object, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...], address: int) -> Any:
    """A filled array in OPP's own memory, as one of like's kind."""
    if not hasattr(like, "__array_namespace__"):
        return GpuArray(array, dtype, shape, strides, address) if hasattr(like, "__cuda_array_interface__") else array
    if dtype in _NARROWED and _library(like) == "jax" and not sys.modules["jax"].config.jax_enable_x64:
        return _narrowed_for_jax(array, dtype)
    return like.__array_namespace__().from_dlpack(array)


def gpu_of(array: Any) -> int | None:
    """None also for JAX, whose calls wait in any case."""
    library = _library(array)
    if library == "torch":
        return array.device.index if array.is_cuda else 0 if array.is_meta and _core.is_dry_run() else None
    return array.device.id if library == "cupy" else None


def shares_gpu(image: object, array: object) -> bool:
    """Whether both are arrays on one GPU. Reading `array` on the host would then make the call wait."""
    gpu = gpu_of(array)
    return gpu is not None and gpu == gpu_of(image)


def cast(array: Any, dtype: str) -> Any:
    """A dense array of this dtype, on the same device. The work is queued, and not waited for."""
    if _library(array) == "torch":
        return array.detach().to(getattr(sys.modules["torch"], dtype)).contiguous()
    return array.astype(dtype, order="C", copy=False)


def row_on_gpu_of(image: Any, numbers: Any) -> Any:
    """A dense row of the numbers if they lie on the image's GPU, in one array or in one each. Otherwise None."""
    if isinstance(numbers, _core.Recorded):
        return numbers
    parts = numbers if isinstance(numbers, tuple | list) else [numbers]
    if not parts or not all(shares_gpu(image, part) and part.ndim <= (len(parts) == 1) for part in parts):
        return None
    library = _library(parts[0])
    # The levels of complex values are prepared on the host.
    if any(_library(part) != library for part in parts) or "complex" in dtype_name(image.dtype):
        return None
    row = parts[0] if len(parts) == 1 else sys.modules[library].stack(parts)
    return cast(row.reshape(-1), dtype_name(row.dtype))


def on_host(value: Any) -> Any:
    """An array of any library as NumPy's. It keeps its dtype, which says what a table's levels span."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(value, "tolist") or not hasattr(value, "dtype"):
        return value
    dtype = dtype_name(value.dtype)
    return np.array(value.tolist(), "float32" if dtype == "bfloat16" else dtype).reshape(value.shape)


def values_for_each(image: Any, values: Any, name: str) -> Any:
    """A dense array with a value along its first axis, on the image's GPU if they lie there, and else on the host."""
    if isinstance(values, _core.Recorded):
        return values
    if (
        type(values) is np.ndarray
        and values.dtype.kind in "iuf"
        and values.dtype.isnative
        and values.flags.c_contiguous
    ):
        return values
    is_sequence = isinstance(values, tuple | list)
    if is_sequence and values and all(shares_gpu(image, part) for part in values):
        values = sys.modules[_library(values[0])].stack(values)
    elif not shares_gpu(image, values):
        try:
            values = np.asarray([on_host(part) for part in values] if is_sequence else on_host(values))
        except ValueError as error:
            raise ValueError(f"{name} is opp.each() of values that differ in shape") from error
        if values.dtype.kind not in "biufc":
            raise TypeError(f"{name} is opp.each() of values that are not numbers")
    return cast(values, dtype_name(values.dtype))


def contiguous(array: Any) -> Any:
    library = _library(array)
    if library == "numpy":
        return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    if library == "torch":
        return array.contiguous()
    if library == "cupy":
        return array.copy(order="C")
    raise ValueError(f"this {type(array).__name__} has gaps within its rows; make it contiguous first")


def broadcast(array: Any, shape: tuple[int, ...]) -> Any:
    library = _library(array)
    if not library:
        raise ValueError(f"this {type(array).__name__} cannot be broadcast; give it the shape {shape}")
    return sys.modules["jax.numpy" if library == "jax" else library].broadcast_to(array, shape)


def assign(out: Any, values: Any) -> None:
    if _library(out) not in _MUTABLE:
        raise ValueError("out has another order in memory than the source; make both contiguous")
    if _library(out) == "torch" and out.is_inference():
        with sys.modules["torch"].inference_mode():
            out[...] = values
    else:
        out[...] = values


def mark_written(out: Any) -> None:
    """Tells autograd, so that it refuses a gradient that needs the old values. Inference tensors are in no graph."""
    if _library(out) == "torch" and not out.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(out)
