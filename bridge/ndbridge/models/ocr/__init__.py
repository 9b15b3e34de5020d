"""The runtime that reads pages with the models det, rec and cls of PaddleOCR."""
