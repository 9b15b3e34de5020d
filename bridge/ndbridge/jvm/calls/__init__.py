"""Java calls us: the protocol, and the services that are not ops."""
