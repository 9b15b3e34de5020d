.PHONY: test-spark

# The recipe of docs/spark.md on a standalone cluster. Needs Linux, root and iproute2.
test-spark: $(VENV)/test build/pyspark
	$(BIN)/pytest tests/examples/cluster.py

# For Spark's own scripts and jars, in the version that examples/spark is built for.
build/pyspark: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ pyspark==4.1.4
