package org.ndbridge.internal;

import ai.djl.ndarray.NDManager;

import java.util.Arrays;

/** The program with which {@code ndbridge doctor} checks that Java can start Python. */
public final class RoundTrip {

    private RoundTrip() {}

    /** Prints twice [1, 2]. */
    public static void main(String[] args) {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            float[] result = manager.create(new float[] {1, 2}).mul(2).toFloatArray();
            System.out.println(Arrays.toString(result));
        }
    }
}
