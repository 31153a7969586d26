"""The four kinds of agent, and the world that they sense."""
