"""Where sentences start and end, in any script."""
