"""The op table, the dtype rules and the kernel registry."""
