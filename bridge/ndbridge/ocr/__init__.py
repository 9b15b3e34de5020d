"""From a scan, a photo or a PDF to its text. The networks come as functions of arrays."""
