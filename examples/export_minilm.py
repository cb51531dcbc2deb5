"""Export MiniLM, a sentence encoder, from PyTorch, and quantize its weights to int8.

Writes minilm.tflite, and minilm.npz with the tokens of one sentence as a sample input.
"""

import litert_torch
import numpy as np
import torch
from ai_edge_quantizer import quantizer, recipe
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class SentenceEncoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME)

    def forward(self, ids, mask):
        words = self.bert(ids, attention_mask=mask).last_hidden_state
        # Scaling to length 1 makes the sum over the words equal to their mean.
        total = (words * mask[..., None]).sum(dim=1)
        return {"embedding": torch.nn.functional.normalize(total)}


tokenize = AutoTokenizer.from_pretrained(NAME)
tokens = tokenize(["Is it going to rain in Lisbon tomorrow?"], padding="max_length", max_length=32)
# The GPU has no int64, which is PyTorch's default for integers.
sample = {"ids": np.int32(tokens.input_ids), "mask": np.int32(tokens.attention_mask)}
np.savez("minilm.npz", **sample)

tensors = {name: torch.from_numpy(array) for name, array in sample.items()}
litert_torch.convert(SentenceEncoder().eval(), sample_kwargs=tensors).export("minilm-float.tflite")
job = quantizer.Quantizer("minilm-float.tflite", recipe.weight_only_wi8_afp32())
job.quantize().export_model("minilm.tflite", overwrite=True)
