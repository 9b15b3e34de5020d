"""What Java calls that is not an op. `registry.py` tells how to declare one."""
