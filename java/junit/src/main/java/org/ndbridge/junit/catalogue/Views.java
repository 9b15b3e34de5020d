package org.ndbridge.junit.catalogue;

import static org.ndbridge.junit.Garbage.collect;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

/** An array outlives the one that it was derived from. */
final class Views extends Steps {

    private Views() {}

    /** A slice is read after its array, which was made from a direct buffer, is closed. */
    static void sliceOutlivesArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes());
            NDArray slice = array.get("1:");
            array.close();
            collect();
            expectOnes(slice);
        }
    }

    /** A reshaped array is read after its source, which was made from a float[], is closed. */
    static void reshapeOutlivesArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = manager.create(floatOnes());
            NDArray reshaped = array.reshape(2, -1);
            array.close();
            collect();
            expectOnes(reshaped);
        }
    }

    /** A view moves to another manager, and the manager of its array is closed. */
    static void viewOutlivesManager() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray view;
            try (NDManager inner = manager.newSubManager()) {
                view = inner.create(floatOnes()).expandDims(0);
                view.attach(manager);
            }
            collect();
            expectOnes(view);
        }
    }

    /** A view is read after its array was set to a buffer with the same values. */
    static void viewOutlivesSet() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes());
            NDArray view = array.reshape(2, -1);
            array.set(directOnes());
            collect();
            expectOnes(view);
        }
    }

    /** A view is read after its array, whose memory is the engine's own, is closed. */
    static void viewOutlivesResult() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray result = manager.create(floatOnes()).mul(1f);
            NDArray view = result.reshape(2, -1);
            result.close();
            collect();
            expectOnes(view);
        }
    }

    /** A duplicate is read after its source is closed. */
    static void duplicateOutlivesArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes());
            NDArray duplicate = array.duplicate();
            array.close();
            collect();
            expectOnes(duplicate);
        }
    }
}
