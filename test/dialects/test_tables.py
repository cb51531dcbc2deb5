"""Mistakes in the tables of ops and lowerings that would otherwise pass in silence."""

import pkgutil
from collections import Counter
from importlib import import_module

from tacopt.dialects import OPS, tfl
from tacopt.rewrites import lowerings
from tacopt.rewrites.lowering import Lowering
from tacopt.tflite.schema import layout

#: The attributes that the file holds elsewhere than in an options table.
WRITTEN_OTHERWISE = {
    *tfl.INTERMEDIATES,
    *("qtype", "is_stateless", "session_init_function", "custom_code", "custom_option"),
    *OPS["tfl.NumericVerify"].attributes,
}


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def built_in_lowerings():
    families = pkgutil.iter_modules(lowerings.__path__, f"{lowerings.__name__}.")
    items = (item for each in families for item in vars(import_module(each.name)).values())
    return {item for item in items if isinstance(item, Lowering)}


def test_the_writer_has_a_place_for_every_attribute():
    lost = []
    for spec in (spec for spec in tfl.OPS if not spec.constant):
        fields = layout(spec.options).fields if spec.options else ()
        lost += [(spec.name, n) for n in spec.attributes if n not in {*fields, *WRITTEN_OTHERWISE}]
    assert lost == []


def test_no_row_or_lowering_hides_another():
    assert repeated(spec.name for spec in tfl.OPS) == []
    assert repeated(each.name for each in built_in_lowerings()) == []


def test_every_tfl_root_is_an_op():
    roots = {root for each in built_in_lowerings() for root in each.roots}
    assert {root for root in roots if root.startswith("tfl.")} <= OPS.keys()
