"""What all transforms share, and those that hold others."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Self

from ._arguments import probability
from ._draws import Stream
from ._sample import Sample

#: An array of bool that says which images a transform applies to, or None for all.
Where = Any


class Transform:
    #: Whether _run() can leave some images of a batch as they are.
    _takes_where = True
    #: The random numbers that _run() takes for each image, if that does not depend on them or on the sample.
    _draws: int | None = None
    _stream: Stream | None = None

    def __call__(self, *inputs: Any) -> Any:
        """Transforms a sample, with random parameters of its own for each image of a batch.

        Parameters
        ----------
        *inputs
            An image, a batch or a list of images, perhaps with masks, boxes, keypoints and anything else, in any nest
            of tuples, lists and dicts.

        Returns
        -------
        object
            The sample in the same form. What is no image, mask, box or keypoint passes through.

        Examples
        --------
        >>> T.RandomHorizontalFlip(p=1)(np.uint8([[1, 2, 3]]), "cat")
        (array([[3, 2, 1]], dtype=uint8), 'cat')
        """
        if not inputs:
            raise TypeError(f"{type(self).__name__} takes a sample, but was called with none")
        sample = Sample(inputs, self._stream)
        self._run(sample, None)
        return sample.result()

    def seed(self, seed: int) -> Self:
        """Makes this transform repeatable, by giving it and those in it random numbers of their own.

        Without this call it draws from PyTorch's generator, or from the system's entropy if PyTorch has not been
        imported.

        Parameters
        ----------
        seed : int
            Any seed that is not negative. Each worker of a DataLoader derives another from it.

        Returns
        -------
        transform
            The transform itself.

        Examples
        --------
        >>> noise, image = T.GaussianNoise(), np.full((8, 8), 128, np.uint8)
        >>> np.array_equal(noise.seed(1)(image), noise.seed(1)(image))
        True
        """
        self._stream = Stream(seed)
        return self

    def _run(self, sample: Sample, where: Where) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = (bool, int, float, str, tuple, list, Enum)
        fields = [
            f"{name}={value}" for name, value in vars(self).items() if name[0] != "_" and isinstance(value, shown)
        ]
        return f"{type(self).__name__}({', '.join(fields)})"


def run(transforms: Sequence[Callable[..., Any]], sample: Sample, where: Where) -> None:
    # A subclass with a __call__ of its own is the user's code, like any other function.
    known = [
        own if isinstance(own, Transform) and type(own).__call__ is Transform.__call__ else None for own in transforms
    ]
    if where is not None and not all(own and own._takes_where for own in known):
        return sample.apply_where(where, lambda whole: run(transforms, whole, None))
    outer, drawn_until = sample.stream, 0
    for index, own in enumerate(known):
        if own is None:
            sample.stream = outer
            sample.call(transforms[index])
            continue
        sample.stream = own._stream or outer
        if index >= drawn_until and own._draws and own._stream is None:
            drawn_until = _draw_ahead(known, index, sample)
        own._run(sample, where)
    sample.stream = outer


def _draw_ahead(transforms: list[Transform | None], first: int, sample: Sample) -> int:
    """Neighbours get the numbers that they would draw one by one, from one call. Returns the index after the last."""
    rows, end = 0, first
    for own in transforms[first:]:
        if own is None or own._draws is None or own._stream is not None:
            break
        rows, end = rows + own._draws, end + 1
    sample.draw_ahead(rows)
    return end


class Chance(Transform):
    """A transform that applies to each image with the probability `p`."""

    _draws: int | None = 1

    def __init__(self, p: float = 0.5) -> None:
        self.p = probability(p)

    def _run(self, sample: Sample, where: Where) -> None:
        chosen = sample.uniform(1)[0] < self.p
        if where is not None:
            chosen &= where
        if count := chosen.tobytes().count(1):
            self._apply(sample, None if count == sample.count else chosen)

    def _apply(self, sample: Sample, where: Where) -> None:
        raise NotImplementedError


def _checked_transforms(transforms: Any) -> Any:
    # PyTorch's ModuleList is no Sequence.
    if not (hasattr(transforms, "__len__") and hasattr(transforms, "__getitem__") and all(map(callable, transforms))):
        raise TypeError(f"transforms is {transforms!r}, but must be a sequence of callables")
    if len(transforms) == 0:
        raise ValueError("transforms is empty, but must have at least one")
    return transforms


class Compose(Transform):
    """Chains transforms into one. Neighbours share a pass over the pixels where they can.

    Parameters
    ----------
    transforms : sequence of callables
        What to apply, in turn. A callable that is not from this module gets the sample as it stands, with the whole
        batch in it.

    Examples
    --------
    Two photos of different sizes become one batch:

    >>> prepare = T.Compose([T.Resize(256), T.CenterCrop(224), T.ToDtype(np.float32, scale=True)])
    >>> prepare([np.zeros((3, 375, 500), np.uint8), np.zeros((3, 640, 427), np.uint8)]).shape
    (2, 3, 224, 224)
    """

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        self.transforms = _checked_transforms(transforms)

    def _run(self, sample: Sample, where: Where) -> None:
        run(self.transforms, sample, where)


class RandomApply(Chance):
    """Applies a group of transforms to a random part of the images. Each image gets all of them or none.

    Parameters
    ----------
    transforms : sequence of callables
        What to apply, in turn.
    {p}

    Examples
    --------
    >>> sometimes = T.RandomApply([T.RandomSolarize(0, p=1)], p=0.3).seed(0)
    >>> round(float((sometimes(np.zeros((4000, 1, 8, 8), np.uint8)) == 255).mean()), 1)
    0.3
    """

    _draws = None

    def __init__(self, transforms: Sequence[Callable[..., Any]], p: float = 0.5) -> None:
        self.transforms = _checked_transforms(transforms)
        super().__init__(p)

    def _apply(self, sample: Sample, where: Where) -> None:
        run(self.transforms, sample, where)
