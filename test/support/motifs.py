"""Pieces of real networks whose layout a GPU does not take. Each maps a batch of 8x8x12 images."""

import numpy as np

from support.formulas import Ops, draw
from support.sketches import Sketch

MOTIFS = {}


def motif(function):
    MOTIFS[function.__name__] = function
    return function


def motif_module(name, batch, element):
    """The motif between two ops that any device takes. A batch of -1 is dynamic."""
    sketch, rng = Sketch(), np.random.default_rng(0)
    tfl = Ops(sketch)
    images = tfl.relu_n1_to_1(sketch.input((batch, 8, 8, 12), element))
    result = MOTIFS[name](tfl, images, batch, lambda *shape: draw(rng, element, shape))
    return sketch.text(tfl.relu_n1_to_1(result))


@motif
def detection_head(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 8, 8, 2, 6]), [0, 3, 1, 2, 4])
    masks = {"ellipsis_mask": 1}
    centres, sizes, scores = (
        tfl.strided_slice(x, [0, i], [0, i + 2], [1, 1], **masks) for i in (0, 2, 4)
    )
    centres = tfl.add(centres, weights(1, 1, 8, 8, 2))
    sizes = tfl.mul(sizes, weights(1, 2, 1, 1, 2))
    return tfl.reshape(tfl.concatenation(centres, sizes, scores, axis=-1), [batch, 128, 6])


@motif
def channel_shuffle(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 8, 8, 3, 4]), [0, 1, 2, 4, 3])
    return tfl.reshape(x, [batch, 8, 8, 12])


@motif
def pixel_shuffle(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 8, 8, 3, 2, 2]), [0, 1, 4, 2, 5, 3])
    return tfl.reshape(x, [batch, 16, 16, 3])


@motif
def patches(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 4, 2, 4, 2, 12]), [0, 5, 3, 1, 4, 2])
    return tfl.reshape(x, [batch, 192, 4])


@motif
def window_attention(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 2, 4, 2, 4, 12]), [0, 1, 3, 2, 4, 5])
    x = tfl.transpose(tfl.reshape(x, [batch, 4, 16, 3, 4]), [0, 1, 3, 2, 4])
    scores = tfl.add(tfl.batch_matmul(x, x, adj_y=True), weights(1, 4, 1, 16, 16))
    scores = tfl.softmax(scores, beta=1.0) if x.type.is_float else scores
    return tfl.reshape(tfl.transpose(tfl.batch_matmul(scores, x), [0, 1, 3, 2, 4]), [batch, 64, 12])


@motif
def stacked_query_key_value(tfl, x, batch, weights):
    x = tfl.transpose(tfl.reshape(x, [batch, 64, 3, 2, 2]), [2, 0, 3, 1, 4])
    q, k, v = (tfl.strided_slice(x, [i], [i + 1], [1], shrink_axis_mask=1) for i in range(3))
    return tfl.add(tfl.mul(q, k), v)


@motif
def repeated_heads(tfl, x, batch, weights):
    x = tfl.expand_dims(x, 2)
    x = tfl.tile(x, [1, 1, 3, 1, 1]) if batch < 0 else tfl.broadcast_to(x, [batch, 8, 3, 8, 12])
    return tfl.reshape(x, [batch, 24, 8, 12])


@motif
def rotary_embedding(tfl, x, batch, weights):
    even, odd = (
        tfl.strided_slice(x, [0, i], [0, 0], [1, 2], ellipsis_mask=1, end_mask=2) for i in (0, 1)
    )
    turned = tfl.sub(tfl.mul(even, weights(8, 6)), tfl.mul(odd, weights(8, 6)))
    return tfl.reshape(tfl.pack(turned, odd, axis=-1, values_count=2), [batch, 8, 8, 12])


@motif
def group_normalization(tfl, x, batch, weights):
    x = tfl.reshape(x, [batch, 8, 8, 3, 4])
    x = tfl.sub(x, tfl.mean(x, [1, 2, 4], keep_dims=True))
    return tfl.reshape(tfl.mul(x, weights(3, 4)), [batch, 8, 8, 12])


@motif
def upsampling(tfl, x, batch, weights):
    x = tfl.tile(tfl.reshape(x, [batch, 8, 1, 8, 1, 12]), [1, 1, 2, 1, 2, 1])
    return tfl.reshape(x, [batch, 16, 16, 12])


@motif
def pairwise_distances(tfl, x, batch, weights):
    differences = tfl.sub(tfl.expand_dims(x, 2), tfl.expand_dims(x, 3))
    return tfl.reduce_max(differences, [-1], keep_dims=False)


@motif
def temporal_shift(tfl, x, batch, weights):
    x = tfl.pad(tfl.reshape(x, [batch, 4, 2, 8, 12]), [[0, 0], [1, 0], [0, 1], [1, 1], [0, 0]])
    return tfl.reshape(tfl.slice(x, [0, 0, 1, 0, 0], [-1, 4, 2, 8, 12]), [batch, 8, 8, 12])


@motif
def padded_audio(tfl, x, batch, weights):
    x = tfl.mirror_pad(tfl.reshape(x, [batch, 768]), [[0, 0], [5, 3]], mode="REFLECT")
    x = tfl.pad(tfl.expand_dims(x, -1), [[0, 0], [2, 2], [0, 0]])
    return tfl.mirror_pad(tfl.squeeze(x, squeeze_dims=[2]), [[0, 0], [4, 4]], mode="SYMMETRIC")


@motif
def flipped_last_row(tfl, x, batch, weights):
    masks = {"begin_mask": 9, "end_mask": 9, "shrink_axis_mask": 2, "new_axis_mask": 4}
    return tfl.strided_slice(x, [0, -1, 0, 0], [0, 0, 0, 0], [1, 1, 1, -1], **masks)


@motif
def scaled_by_a_scalar(tfl, x, batch, weights):
    return tfl.mul(x, tfl.reduce_max(x, [0, 1, 2, 3], keep_dims=False))


@motif
def blocks_in_the_batch(tfl, x, batch, weights):
    x = tfl.space_to_batch_nd(x, [2, 3], [[0, 0], [1, 0]])
    x = tfl.max_pool_2d(x, filter_height=2, filter_width=2)
    return tfl.batch_to_space_nd(x, [2, 3], [[0, 1], [0, 0]])
