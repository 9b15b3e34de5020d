package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;

import org.junit.jupiter.api.Test;

import java.nio.FloatBuffer;

/** The examples of docs/arrays.md. */
class ArraysManualTest extends EngineTest {

    @Test
    void averagesEachRow() {
        float[] means;
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            NDArray scores = manager.create(new float[][] {{1, 2, 3}, {4, 5, 6}});
            means = scores.mul(10).mean(new int[] {1}).toFloatArray(); // 20, 50
        }
        assertArrayEquals(new float[] {20, 50}, means);
    }

    @Test
    void writesThroughAView() {
        NDArray table = manager.zeros(new Shape(2, 2));
        NDArray row = table.get(0);
        row.set(new NDIndex(":"), 7); // The table is now [[7, 7], [0, 0]].
        assertValues(table, new Shape(2, 2), 7, 7, 0, 0);
    }

    @Test
    void readsAHugeSparseArray() {
        long[][] positions = {{0, 999_999}, {5, 7}}; // The rows, and then the columns.
        FloatBuffer values = FloatBuffer.wrap(new float[] {1, 2});
        NDArray links = manager.createCoo(values, positions, new Shape(1_000_000, 1_000_000));
        float total = links.sum().getFloat(); // 3
        assertEquals(3, total);
        assertEquals(2, links.getFloat(999_999, 7));
        assertEquals(SparseFormat.COO, links.duplicate().getSparseFormat());
        assertEquals(links, links.toSparse(SparseFormat.CSR));
        assertEquals(DataType.FLOAT64, links.toType(DataType.FLOAT64, false).getDataType());
    }
}
