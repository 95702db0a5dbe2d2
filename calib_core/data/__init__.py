"""From bytes or named columns to checked forecasts."""
