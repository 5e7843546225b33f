"""Speed and memory beside the peers. Run with nothing else on the machine."""
