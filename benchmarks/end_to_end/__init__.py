"""End-to-end timings of every feature through each interface."""
