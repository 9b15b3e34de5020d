package org.ndbridge.junit.catalogue;

import static org.ndbridge.junit.Garbage.collect;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

/** Something is used after it was closed. An exception is the right answer. */
final class Closes extends Steps {

    private Closes() {}

    /** A closed array is read. */
    static void arrayReadAfterClose() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes());
            expectOnes(array);
            array.close();
            collect();
            mayThrow(() -> expectOnes(array));
        }
    }

    /** An array is read after its manager is closed. */
    static void arrayReadAfterManagerCloses() throws InterruptedException {
        NDArray array;
        try (NDManager manager = newManager()) {
            array = manager.ones(new Shape(count));
        }
        collect();
        mayThrow(() -> expectOnes(array));
    }

    /** A closed array is the operand of an open one. */
    static void closedArrayAsOperand() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray open = manager.ones(new Shape(count));
            NDArray closed = fromBuffer(manager, directOnes());
            closed.close();
            collect();
            mayThrow(() -> expectOnes(open.mul(closed)));
        }
    }

    /** An array is closed again, after a new one may have been given its memory. */
    static void arrayClosedTwice() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray first = manager.ones(new Shape(count));
            first.close();
            NDArray second = manager.ones(new Shape(count));
            mayThrow(first::close);
            collect();
            expectOnes(second);
        }
    }
}
