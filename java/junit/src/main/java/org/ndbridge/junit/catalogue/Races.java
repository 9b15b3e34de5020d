package org.ndbridge.junit.catalogue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One thread frees what another is using. Either may get an exception. */
final class Races extends Steps {

    private Races() {}

    /** An array is closed while another thread reads it. */
    static void arrayClosedDuringRead() throws InterruptedException {
        try (NDManager manager = newManager()) {
            race(() -> manager.ones(new Shape(count)), array -> expectOnes(array), NDArray::close);
        }
    }

    /** An array is closed while another thread computes with it. */
    static void arrayClosedDuringOp() throws InterruptedException {
        try (NDManager manager = newManager()) {
            race(
                    () -> manager.ones(new Shape(count)),
                    array -> expectSquare(array),
                    NDArray::close);
        }
    }

    /** A manager is closed while another thread computes with one of its arrays. */
    static void managerClosedDuringOp() throws InterruptedException {
        race(
                () -> newManager().ones(new Shape(count)),
                array -> expectSquare(array),
                array -> array.getManager().close());
    }

    /** The owner of a buffer frees it while another thread computes with its array. */
    static void bufferFreedDuringOp() throws InterruptedException {
        try (NDManager manager = newManager()) {
            race(
                    () -> {
                        ByteBuffer buffer = directOnes();
                        return Map.entry(buffer, fromBuffer(manager, buffer));
                    },
                    pair -> expectSquare(pair.getValue()),
                    pair -> invokeCleaner(pair.getKey()));
        }
    }

    /** Two threads close the same arrays. */
    static void arraysClosedByTwoThreads() throws InterruptedException {
        try (NDManager manager = newManager()) {
            for (int round = 0; round < 20; round++) {
                List<NDArray> arrays = new ArrayList<>();
                while (arrays.size() < 200) {
                    arrays.add(manager.ones(new Shape(16)));
                }
                Runnable closeAll = () -> arrays.forEach(array -> mayThrow(array::close));
                together(closeAll, closeAll, 0);
            }
            expectOnes(manager.ones(new Shape(count)));
        }
    }

    private static void expectSquare(NDArray array) {
        try (NDArray square = array.mul(array)) {
            expectOnes(square);
        }
    }
}
