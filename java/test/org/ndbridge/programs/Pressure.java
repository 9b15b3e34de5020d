package org.ndbridge.programs;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.NDBridge;

import java.util.ArrayList;
import java.util.List;

/** Native memory that only a Java collection can free. */
public final class Pressure {

    private static final Shape FOUR_MEGABYTES = new Shape(1 << 20);

    private Pressure() {}

    /** Takes the name of what to do, and prints the memory counts afterwards. */
    public static void main(String[] args) throws Exception {
        if (args[0].equals("exports")) {
            exportAfterRunningOutOfHeap();
            Footprint.settle();
        } else {
            NDBridge.setMemoryLimit(args[0].equals("limit") ? Long.valueOf(40 << 20) : null);
            for (int i = 0; i < 400; i++) {
                NDManager.newBaseManager("NDBridge").ones(FOUR_MEGABYTES);
            }
        }
        System.out.println(NDBridge.memoryStats());
    }

    private static void exportAfterRunningOutOfHeap() {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            for (int i = 0; i < 20; i++) {
                try (NDArray array = manager.ones(FOUR_MEGABYTES)) {
                    array.toByteBuffer(true);
                }
                if (i < 5) {
                    fillHeap();
                }
            }
        }
    }

    private static void fillHeap() {
        List<long[]> hoard = new ArrayList<>();
        for (int size = 1 << 16; size > 0; ) {
            try {
                hoard.add(new long[size]);
            } catch (OutOfMemoryError e) {
                size /= 16;
            }
        }
    }
}
