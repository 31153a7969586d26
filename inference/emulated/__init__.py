"""The fit of any setting, with a likelihood that is learned from runs of the agents."""
