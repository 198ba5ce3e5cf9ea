"""The click commands, loaded lazily."""
