"""The pipeline that builds and updates a graph. `runner` owns the stage order."""
