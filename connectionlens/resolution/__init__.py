"""Entity resolution: mentions to local entities, clusters, similarity links and join keys."""
