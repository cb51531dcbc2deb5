"""Bounds on input, all far above what real models need. `docs/limits.md` lists them."""

#: Regions within regions, and attributes or types within one another.
MAX_NESTING = 64
MAX_RANK = 64
#: As in MLIR, a count of elements fits a signed 64-bit integer.
MAX_ELEMENTS = 2**63 - 1
#: Results of one op.
MAX_RESULTS = 2**20
#: Attributes and types that one attribute may hold once its aliases are expanded.
MAX_ATTRIBUTE_PARTS = 2**22
#: Ops that inlining may add to a module.
MAX_INLINED_OPS = 2**20
#: Bytes of a constant that folding may create, beyond the bytes of the constants it replaces.
MAX_FOLD_GROWTH = 2**22
#: Bytes that a sparse constant may take once it is dense.
MAX_DENSIFY_GROWTH = 2**28
#: Elements of a splat that a rewrite may compute with, one by one.
MAX_REWRITTEN_SPLAT = 2**25
#: Ops that unrolling one loop may add.
MAX_UNROLLED_OPS = 2**13
#: Bytes that a splat constant may be expanded to.
MAX_EXPANDED_BYTES = 2**32
#: Bytes that the zip appended to a model, or the compressed members of a bundle, may unpack to.
MAX_ARCHIVE_BYTES = 2**30
#: Bytes of one input or output of a model that is run to be verified.
MAX_VERIFIED_BYTES = 2**30
