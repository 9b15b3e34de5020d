package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDManager;
import ai.djl.paddlepaddle.engine.PpEngine;

import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.Ops;

/** What arrays do otherwise under the name PaddlePaddle, as with MXNet behind the old engine. */
final class PaddleHabits {

    private PaddleHabits() {}

    static boolean applyTo(NDManager manager) {
        return manager instanceof BridgeManager
                && PpEngine.ENGINE_NAME.equals(manager.getEngine().getEngineName());
    }

    /** Takes over a view, and returns it or, where these habits apply, a copy. */
    static Object viewOrCopy(NDManager manager, Object view) {
        if (!applyTo(manager)) {
            return view;
        }
        try {
            return Ops.duplicate(view);
        } finally {
            ((Handle) view).release();
        }
    }

    /** Takes over an array rounded to even, and returns it with halves away from zero instead. */
    static NDArray round(NDArray array, NDArray toEven) {
        if (!applyTo(array.getManager()) || !array.getDataType().isFloating()) {
            return toEven;
        }
        try (toEven;
                NDArray magnitude = array.abs();
                NDArray fraction = magnitude.mod(1);
                NDArray isHalf = fraction.eq(0.5f);
                NDArray sign = array.sign();
                NDArray whole = array.trunc();
                NDArray away = whole.add(sign)) {
            return NDArrays.where(isHalf, away, toEven);
        }
    }
}
