"""Models on torch, which transformers or sentence-transformers loads and runs."""
