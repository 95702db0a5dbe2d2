"""From a table and its roles to checked forecasts."""
