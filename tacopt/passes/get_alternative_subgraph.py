from tacopt.dialects import func, is_compute, is_state, tac
from tacopt.ir import Operation, Value, op_error
from tacopt.passes.base import Context, Pass, option
from tacopt.rewrites.dequantization import can_compute_in_float, compute_in_float
from tacopt.rewrites.driver import rewrite
from tacopt.targets import Device

_SPARSE_CONSTANTS = ("tfl.pseudo_sparse_const", "tfl.pseudo_sparse_qconst")


class GetAlternativeSubgraph(Pass):
    """Add a copy of each raised function for each device and type that could run it."""

    device_specs: tuple[str, ...] = option((), "the devices to make copies for; CPU is implied")
    keep_inference_type: bool = option(False, "make no float copies of quantized functions")

    def check(self, context: Context) -> None:
        context.target.select(self.device_specs)

    def run(self, module: Operation, context: Context) -> None:
        devices = context.target.select(self.device_specs)
        symbols, callers = func.symbol_table(module), func.callers(module)
        for function in func.functions(module):
            own_device = tac.annotated_device(function)
            if own_device is None:
                continue
            interface, own_kind = (
                _required(function, n) for n in (tac.INTERFACE_NAME, tac.INFERENCE_TYPE)
            )
            calls = callers.get(func.name_of(function), ())
            is_rigid = any(_is_rigid(value) for call in calls for value in call.operands)
            kinds = self._kinds(function, own_kind, is_rigid)
            for device, kind in ((device, kind) for device in devices for kind in kinds):
                name = f"{interface}_{device.name}_{kind}"
                if (device.name, kind) == (own_device, own_kind) or name in symbols:
                    continue
                if copy := _copy_for(function, device, kind, is_rigid):
                    copy.set("sym_name", name)
                    symbols[name] = module.body.append(copy)
            known = context.target.devices.get(own_device)
            rewrite(function, known.lowerings if known and not is_rigid else ())

    def _kinds(self, function: Operation, own: str, is_rigid: bool) -> list[str]:
        kinds = [own] if own in (tac.FLOAT, tac.INT8, tac.UINT8) else []
        may_change = own != tac.FLOAT and not self.keep_inference_type and not is_rigid
        return [*kinds, tac.FLOAT] if may_change and can_compute_in_float(function) else kinds


def _required(function: Operation, name: str) -> str:
    value = tac.text_attribute(function, name)
    if value is None:
        raise op_error(function, f"has a {tac.DEVICE}, and so needs a {name}")
    return value


def _is_rigid(argument: Value) -> bool:
    """Whether this must reach its op as it is, which the function's types do not show."""
    return argument.defined_by(*_SPARSE_CONSTANTS) is not None or is_state(argument)


def _copy_for(function: Operation, device: Device, kind: str, is_rigid: bool) -> Operation | None:
    copy = function.clone()
    if kind != function.get(tac.INFERENCE_TYPE):
        compute_in_float(copy)
    rewrite(copy, () if is_rigid else device.lowerings)
    ops = list(filter(is_compute, copy.walk()))
    if device.name != tac.CPU and not all(map(device.accepts, ops)):
        copy.erase()
        return None
    for op in (copy, *ops):
        tac.annotate(op, device.name, kind)
        op.attributes.pop(tac.COST, None)  # It was the cost on the original's device.
    copy.set("sym_visibility", "private")
    return copy
