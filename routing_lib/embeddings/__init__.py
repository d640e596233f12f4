"""Routing by meaning, with a pretrained embedding model."""

from routing_lib.embeddings.local import LocalEmbeddings, model_is_available
from routing_lib.embeddings.router import EmbeddingRouter

__all__ = ["EmbeddingRouter", "LocalEmbeddings", "model_is_available"]
