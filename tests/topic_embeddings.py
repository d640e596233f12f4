"""A scripted embedding model, for tests of behaviour that need no download."""

import re
from functools import cache
from zlib import crc32

import numpy as np

TOPICS = {
    "billing": ["refund", "invoice", "charge", "reimburse", "receipt", "overpaid"],
    "tech": ["crash", "error", "freeze", "glitch", "bug", "broken"],
    "orders": ["parcel", "delivery", "courier", "package", "shipment", "tracking"],
}
_TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}


class TopicEmbeddings:
    """Each word has a random vector, but the words of one topic share theirs, and it is long.

    `offset` is added to every vector, as in models that put all texts close together.
    """

    calls = 0

    def __init__(self, seed=0, offset=0.0):
        self.seed, self.offset, self.model, self.seen = seed, offset, f"topics-{seed}", []

    def embed_documents(self, texts):
        self.seen += texts
        self.calls += 1
        return [self._vector(text).tolist() for text in texts]

    def _vector(self, text):
        total = 0
        for word in re.findall(r"\w+", text.lower()) or [""]:
            total += _random(self.seed, _TOPIC_OF.get(word, word)) * (4 if word in _TOPIC_OF else 1)
        return total / np.linalg.norm(total) + self.offset / 16


@cache
def _random(seed, word):
    return np.random.default_rng([seed, crc32(word.encode(errors="replace"))]).normal(size=256)


def messages(words=slice(None)):
    """Each message's topic, for messages made with these of each topic's words."""
    openings = ["help with my", "a question on the", "about that", "what of this", "see the"]
    endings = ["today", "again", "from monday", "at work"]
    return {
        f"{opening} {word} {ending}": topic
        for topic, all_words in TOPICS.items()
        for word in all_words[words]
        for opening in openings
        for ending in endings
    }
