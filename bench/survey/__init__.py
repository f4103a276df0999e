"""Times every public call on cases that are drawn afresh. See docs/benchmark.md."""
