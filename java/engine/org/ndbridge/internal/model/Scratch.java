package org.ndbridge.internal.model;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.array.BridgeArray;

/** A manager for the arrays that a conversion needs for a moment. Most calls never make it. */
final class Scratch implements AutoCloseable {

    private final NDManager sibling;
    private NDManager manager;

    /** Takes any manager of the engine. It may be closed by the time this one is needed. */
    Scratch(NDManager sibling) {
        this.sibling = sibling;
    }

    NDManager manager() {
        if (manager == null) {
            manager = newBaseManager();
        }
        return manager;
    }

    /** Returns the array, or a copy that this owns of another engine's, which may be freed soon. */
    NDArray ours(NDArray array) {
        return array instanceof BridgeArray ? array : manager().from(array);
    }

    /** Returns a manager that nothing holds, whose arrays go when they become unreachable. */
    NDManager newBaseManager() {
        return sibling.getEngine().newBaseManager(sibling.getDevice());
    }

    @Override
    public void close() {
        if (manager != null) {
            manager.close();
        }
    }
}
