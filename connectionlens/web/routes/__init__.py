"""The JSON API. Most routes make one call to `Lens`, and return its result with the same attributes."""
