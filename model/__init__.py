"""The shared core: rules, kernels, scenarios, the table and storage."""
