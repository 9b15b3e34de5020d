"""All that differs between Linux, macOS and Windows. It needs only the standard library."""
