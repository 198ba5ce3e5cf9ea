"""Text algorithms made runnable by the engine."""
