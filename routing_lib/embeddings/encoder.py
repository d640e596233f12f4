"""From texts to unit vectors, with any embedding model."""

from contextlib import nullcontext
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from routing_lib.embeddings.local import LocalEmbeddings
from routing_lib.embeddings.prototypes import Vectors, unit
from routing_lib.errors import InputError, InputTypeError, SetupError
from routing_lib.progress import progress_bar

Memory = dict[str, Vectors]

_TEXTS_AT_ONCE = 256
_DRIFT = 0.12  # one model's origin moves less than this between processors and precisions
# Many models put all texts close together. These have nothing in common, so their mean is what
# a model adds to any text. It also tells one model from another.
_UNRELATED = """A heron stood in the shallows.|Whisk the eggs until pale.|Who won the regatta?
Saturn has dozens of moons.|the senate adjourned at dusk|She tuned her cello.|Is basalt igneous?
Seven is a prime number.|Our shed needs painting|He limped off at half time.|Sonnets rhyme.
The Romans built aqueducts.|prune roses in winter|Why do onions sting?|I dreamt about a circus.
Knit two, purl one.|Glaciers carve valleys.|The jury was divided.|my uncle collects stamps
Bees dance to communicate.|What a dull film!|Copper conducts heat.|Castle on the queen's side.
Toddlers love puddles.""".replace("\n", "|").split("|")
_NOISE = ["xqzv", "jkwp fhgd", "mnbv cxzl kjhg", "qwrt ypsd", "zzkx vvqj plmw", "hgfdsk"]
_NOISE += ["wxyq bnrt dfgk lpzz", "uioq aeiy", "58203", "7 4419 06", "asdf", "sdfg dfsd"]
_NOISE += ["jkl hjkl", "qwerty", "aaaa"]


class Embeddings(Protocol):
    """The part of LangChain's `Embeddings` that is used."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]: ...


class Encoder:
    """Embeds texts so that unrelated ones have a cosine near 0. `None` is the local model."""

    def __init__(self, embeddings: Embeddings | None) -> None:
        if embeddings is not None and not hasattr(embeddings, "embed_documents"):
            raise InputTypeError(
                "embeddings must be a LangChain Embeddings or a LocalEmbeddings, "
                f"not {type(embeddings).__name__}."
            )
        self.embeddings = LocalEmbeddings() if embeddings is None else embeddings
        self.memory: Memory | None = None
        """While this is a dict, no text is embedded twice."""

    @property
    def model(self) -> str:
        names = (getattr(self.embeddings, field, None) for field in ("model", "model_name"))
        return next((n for n in names if isinstance(n, str)), type(self.embeddings).__name__)

    @cached_property
    def origin(self) -> Vectors:
        mean: Vectors = self._embed(_UNRELATED).mean(axis=0)
        return mean

    @cached_property
    def noise(self) -> Vectors:
        """Where the model puts gibberish."""
        samples = self(_NOISE)
        return unit([*samples, samples.mean(axis=0)])

    def check_is(self, model: str, origin: Vectors) -> None:
        """Go by what the model returns, since a name may be missing, or stand for a new version."""
        if origin.shape != self.origin.shape or np.linalg.norm(origin - self.origin) > _DRIFT:
            raise InputError(
                f"This router was fitted with the embedding model {model}, and {self.model} gives "
                "other vectors. Pass the same model as embeddings=, or fit the router again."
            )
        self.origin = origin

    def __call__(self, texts: list[str]) -> Vectors:
        memory = {} if self.memory is None else self.memory
        new = [text for text in dict.fromkeys(texts) if text not in memory]
        blocks = [new[at : at + _TEXTS_AT_ONCE] for at in range(0, len(new), _TEXTS_AT_ONCE)]
        with progress_bar("Embedding", len(new)) if len(blocks) > 1 else nullcontext() as bar:
            for block in blocks:
                memory.update(zip(block, unit(self._embed(block) - self.origin), strict=True))
                if bar:
                    bar.update(len(block))
        return np.array([memory[text] for text in texts]).reshape(-1, len(self.origin))

    def __deepcopy__(self, _: object) -> Self:
        return self  # the folds of a fit share the model and the memory

    def _embed(self, texts: list[str]) -> Vectors:
        # Training rows and queries must be embedded alike, so `embed_query` is never used.
        # Some providers refuse a blank text.
        texts = [text if text.strip() else "." for text in texts]
        vectors = np.asarray(self.embeddings.embed_documents(texts), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise SetupError(f"{self.model} did not return a vector of numbers for each text.")
        return unit(vectors)
