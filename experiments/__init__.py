"""Jobs that join simulation, fitting and reporting, or need many runs."""
