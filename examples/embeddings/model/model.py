"""Sentence embeddings by all-MiniLM-L6-v2 on onnxruntime: strings in, unit vectors out."""

from collections.abc import Callable

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation


def load(model_dir: str, options: dict[str, str]) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    repository = options.get("repository", "Xenova/all-MiniLM-L6-v2")
    settings = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    settings.truncation, settings.padding = Truncation(max_length=256), Padding()
    tokenizer = settings.compile()
    limits = onnxruntime.SessionOptions()
    limits.intra_op_num_threads = int(options.get("cores_per_call", 0))  # 0 is all of them.
    session = onnxruntime.InferenceSession(
        hf_hub_download(repository, "onnx/model.onnx"), limits, ["CPUExecutionProvider"]
    )

    def embed(sentences: np.ndarray) -> dict[str, np.ndarray]:
        batch = tokenizer.encode_batch(sentences.tolist())
        ids = np.array([encoding.ids for encoding in batch])
        mask = np.array([encoding.attention_mask for encoding in batch])
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, feeds)[0]
        sums = np.einsum("bt,btd->bd", mask.astype(np.float32), tokens)
        return {"embeddings": sums / np.linalg.norm(sums, axis=1, keepdims=True)}

    return embed
