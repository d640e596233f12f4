"""From an unlabelled inbox to a router, with few answers."""

from routing_lib.teaching.asking import teach
from routing_lib.teaching.labeller import Labeller
from routing_lib.teaching.result import Taught

__all__ = ["Labeller", "Taught", "teach"]
