"""The agents, as the simulator from which a fit of free settings learns."""
