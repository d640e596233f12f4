"""A small sentence-embedding model that runs on this machine's processor."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from routing_lib.errors import SetupError, needs_extra

MODEL = "Xenova/all-MiniLM-L6-v2"
FOLDER_VARIABLE = "ROUTING_LIB_EMBEDDINGS"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_WINDOW = 126  # tokens; with its two markers, the length that the model was trained on


class LocalEmbeddings:
    """all-MiniLM-L6-v2 in 8-bit ONNX, with the two methods of LangChain's `Embeddings`.

    It is read from `folder` or from the folder in `ROUTING_LIB_EMBEDDINGS`, or else downloaded.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        self.folder = Path(folder).expanduser().resolve() if folder else None
        self.model = self.folder.name if self.folder else MODEL
        _load(self.folder)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # An 8-bit model scales its numbers over the whole batch, so in a batch a text's vector
        # would depend on its neighbours. Each text runs alone, and the threads share them out.
        if len(texts) < 8:
            return list(map(self.embed_query, texts))
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(threads.map(self.embed_query, texts))

    def embed_query(self, text: str) -> list[float]:
        """The mean of every token's vector. A long text is read in windows, so none is lost."""
        tokenizer, session = _load(self.folder)
        text = text.encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
        start, *tokens, end = tokenizer.encode(text, padding=None, truncation=None).ids
        total: Any = 0
        for window in np.array_split(tokens, 1 + len(tokens) // _WINDOW):
            ids = np.array([[start, *window, end]], np.int64)
            inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            total += session.run(None, inputs)[0][0].sum(axis=0)
        vector: list[float] = (total / np.linalg.norm(total)).tolist()
        return vector


def model_is_available() -> bool:
    """Fetch the local model if need be. False when offline or without the `embeddings` extra."""
    try:
        LocalEmbeddings()
    except (ImportError, SetupError):
        return False
    return True


@cache
def _load(folder: Path | None) -> tuple[Any, Any]:
    with needs_extra("embeddings"):
        import onnxruntime
        from tokenizers import Tokenizer

    vocabulary, weights = (folder / name if folder else _download(name) for name in _FILES)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return (
            Tokenizer.from_file(str(vocabulary)).compile(),
            onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"]),
        )
    except Exception as error:  # neither library has a base class for its errors
        raise SetupError(
            f"{vocabulary.parent} must hold {' and '.join(_FILES)} from "
            f"https://huggingface.co/{MODEL} ({error})."
        ) from error


def _download(name: str) -> Path:
    with needs_extra("embeddings"):
        import huggingface_hub as hub

    try:
        if not hub.try_to_load_from_cache(MODEL, name, revision=_REVISION):
            # Offline, this fails at once, where the download would try again for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(MODEL, name, revision=_REVISION))
        return Path(hub.hf_hub_download(MODEL, name, revision=_REVISION))
    except Exception as error:  # the hub passes on its HTTP client's errors
        raise SetupError(
            f"Could not download {MODEL} ({type(error).__name__}). Go online once, or set "
            f"{FOLDER_VARIABLE} to a folder that holds its {' and '.join(_FILES)}."
        ) from error
