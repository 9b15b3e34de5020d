package org.ndbridge.junit.catalogue;

import static org.ndbridge.junit.Garbage.collect;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

import java.nio.ByteBuffer;

/** A buffer outlives the array that it came from. */
final class Exports extends Steps {

    private Exports() {}

    /** The buffer of toByteBuffer() is read after its array is closed. */
    static void bytesOutliveArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = manager.ones(new Shape(count));
            ByteBuffer bytes = array.toByteBuffer();
            array.close();
            collect();
            expectOnes(bytes);
        }
    }

    /** A buffer that may share an array's memory is read after the array is closed. */
    static void exportOutlivesArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = manager.ones(new Shape(count));
            ByteBuffer export = array.toByteBuffer(true);
            array.close();
            collect();
            expectOnes(export);
        }
    }

    /** Only a slice is left of the export of an array that was made from a direct buffer. */
    static void sliceOfExportOutlivesManager() throws InterruptedException {
        ByteBuffer slice;
        try (NDManager manager = newManager()) {
            slice = fromBuffer(manager, directOnes()).toByteBuffer(true).position(8).slice();
        }
        collect();
        expectOnes(slice);
    }

    /** The export of an open array that is not contiguous, for which an engine makes a copy. */
    static void exportOfTransposedArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            ByteBuffer export =
                    manager.ones(new Shape(2, count / 2)).transpose().toByteBuffer(true);
            collect();
            expectOnes(export);
        }
    }

    /** An array is made from the export of another, which is then closed. */
    static void arrayFromExportOutlivesSource() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray source = manager.ones(new Shape(count));
            NDArray array = fromBuffer(manager, source.toByteBuffer(true));
            source.close();
            collect();
            expectOnes(array);
        }
    }
}
