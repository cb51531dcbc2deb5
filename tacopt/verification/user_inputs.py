"""Inputs that the user gives, checked against the model."""

import re
import zipfile
import zlib
from collections.abc import Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import TypeVar

import numpy as np

from tacopt.backends.protocol import Arrays
from tacopt.claims import claim_input
from tacopt.errors import TacoptError, unknown_name
from tacopt.files import PathLike, naming, visible_in
from tacopt.models.interface import Entry, Interface, Port, qualified
from tacopt.verification.fitting_inputs import fitted

#: One sample or several, as arrays by name; an `.npz` or `.npy` file; or a folder of such files.
Samples = PathLike | Arrays | list[Arrays]

_Model = TypeVar("_Model", bound=Hashable)
_SUFFIXES = (".npz", ".npy")
#: What `numpy.savez` calls an array that is given without a name.
_UNNAMED = re.compile(r"arr_[0-9]+")


def samples_by_model(names: Mapping[_Model, str], inputs: PathLike) -> dict[_Model, PathLike]:
    """Samples are named after their model, as they need not be if it is the only one."""
    with naming(inputs):
        listed = visible_in(Path(inputs)) if Path(inputs).is_dir() else []
        stems = {it: it.name if it.is_dir() else _is_sample(it) and it.stem for it in listed}
    found: dict[_Model, PathLike] = {}
    for model, name in names.items():
        for path in (path for path, stem in stems.items() if stem == name):
            if found.setdefault(model, path) is not path:
                raise TacoptError(f"{found[model]} and {path} are both for {name}; keep only one")
    if found or len(names) == 1:
        return found or dict.fromkeys(names, inputs)
    wanted = " or ".join(f"{name}.npz" for name in names.values())
    raise TacoptError(f"{inputs}: for several models, the inputs must be a folder with {wanted}")


def bind_samples(inputs: Samples, interface: Interface) -> dict[str, list[Arrays]]:
    """The samples for each entry that `inputs` serves, in order."""
    samples: dict[str, list[Arrays]] = {}
    inputs = [inputs] if isinstance(inputs, Mapping) else inputs
    for source in inputs if isinstance(inputs, list) else sample_files(inputs):
        for key, arrays in bind_inputs(source, interface).items():
            samples.setdefault(key, []).append(arrays)
    return samples


def sample_files(inputs: PathLike) -> list[PathLike]:
    """`inputs` itself, or the samples in that folder, by name. No output may replace them."""
    with naming(inputs):
        found = _listed(Path(inputs)) if Path(inputs).is_dir() else [inputs]
    if not found:
        raise TacoptError(f"{inputs}: the folder holds no .npz files, and no .npy files")
    for path in found:
        claim_input(path)
    return found


def _listed(folder: Path) -> list[PathLike]:
    def order(path: Path) -> tuple[list[int | str], str]:
        # A model with state must get frame 2 before frame 10.
        pieces = re.split(r"([0-9]+)", path.name)
        return [int(it) if at % 2 else it for at, it in enumerate(pieces)], path.name

    return [*sorted(filter(_is_sample, visible_in(folder)), key=order)]


def _is_sample(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def bind_inputs(inputs: PathLike | Arrays, interface: Interface) -> dict[str, Arrays]:
    """The arrays for each entry that `inputs` serves, from a mapping or a file."""
    place, arrays = (
        ("inputs", inputs) if isinstance(inputs, Mapping) else (str(inputs), _read(inputs))
    )
    try:
        return _bind(arrays, interface)
    except TacoptError as error:
        raise TacoptError(f"{place}: {error}") from None


def _read(path: PathLike) -> Arrays:
    with naming(path), Path(path).open("rb") as stream:
        try:
            if stream.peek().startswith(np.lib.format.MAGIC_PREFIX):
                return {"arr_0": np.load(stream, allow_pickle=False)}
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                arrays = dict(archive)
            if not all(isinstance(each, np.ndarray) for each in arrays.values()):
                raise zipfile.BadZipFile  # Another kind of zip, such as `torch.save` writes.
            return arrays
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
            message = "not an .npz or .npy file, as numpy.savez and numpy.save write"
            raise TacoptError(f"{path}: {message}") from None
        except TokenError:
            raise TacoptError(f"{path}: cannot be read: an array's header is damaged") from None
        except ValueError as error:
            cause = "an array holds Python objects" if "allow_pickle" in str(error) else error
            raise TacoptError(f"{path}: cannot be read: {cause}") from None


def _spellings(key: str, port: Port) -> list[str]:
    return [qualified(key, port.name), port.name, port.tensor_name]


def _bind(arrays: Arrays, interface: Interface) -> dict[str, Arrays]:
    entries = interface.entries
    valid = {it for key in entries for port in entries[key].inputs for it in _spellings(key, port)}
    if not arrays:
        raise TacoptError("there are no arrays")
    if valid.isdisjoint(arrays) and all(map(_UNNAMED.fullmatch, arrays)):
        arrays = _named(arrays, interface)
    for name in arrays:
        if name not in valid:
            raise TacoptError(unknown_name("input", name, valid))
    bound: dict[str, Arrays] = {}
    used: set[str] = set()
    lacking: dict[str, str] = {}
    for key, entry in entries.items():
        names = {
            port: name
            for port in entry.inputs
            for name in reversed(_spellings(key, port))  # The most specific one wins.
            if name in arrays
        }
        if missing := [qualified(key, port.name) for port in entry.inputs if port not in names]:
            lacking |= dict.fromkeys(names.values(), missing[0])
        else:
            bound[key] = {port.name: fitted(it, arrays[it], port) for port, it in names.items()}
            used.update(names.values())
    for name in arrays:
        if name not in used:
            raise TacoptError(
                f"there is no array for input {lacking[name]!r}"
                if name in lacking
                else f"{name!r} is an input that another array already gives"
            )
    return bound


def _named(arrays: Arrays, interface: Interface) -> Arrays:
    """Arrays that have no names, under those of the only inputs that they can be for.

    Their order says nothing: LiteRT has one order for a model's inputs, and one for a signature's.
    """
    entries = [entry for entry in interface.entries.values() if len(entry.inputs) == len(arrays)]
    if len(entries) == len(arrays) == 1:  # If it does not fit, the caller says why.
        return {qualified(entries[0].key, entries[0].inputs[0].name): next(iter(arrays.values()))}
    if len(ways := [way for entry in entries if (way := _matched(arrays, entry))]) == 1:
        return ways[0]
    has_keys = len(interface.entries) > 1
    wanted = " or ".join(
        str([qualified(key if has_keys else "", port.name) for port in entry.inputs])
        for key, entry in interface.entries.items()
    )
    raise TacoptError(
        f"types and shapes do not tell which input an array with no name is for; the model takes "
        f"{wanted}, so give those names, as in numpy.savez(file, NAME=array)"
    )


def _matched(arrays: Arrays, entry: Entry) -> Arrays:
    """Empty unless each array suits one input, and no two suit the same."""
    named = {}
    for name, array in arrays.items():
        suited = {}
        for port in entry.inputs:
            with suppress(TacoptError):
                suited[port] = fitted(name, array, port).dtype.kind == np.asarray(array).dtype.kind
        # Integers go to an integer input sooner than to a float one.
        ports = [port for port, is_alike in suited.items() if is_alike] or list(suited)
        if len(ports) == 1:
            named[qualified(entry.key, ports[0].name)] = array
    return named if len(named) == len(arrays) else {}
