"""Two example applications: Lumora's support desk, and a clinic's booking flow."""

from desk.agents import make_agents
from desk.clinic import booking_flow
from desk.shop import Shop
from desk.stand_ins import or_no_merge, with_stand_ins

__all__ = ["Shop", "booking_flow", "make_agents", "or_no_merge", "with_stand_ins"]
