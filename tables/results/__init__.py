"""What fits, forecasts and validations find, as the types that they are stored and read by."""
