package org.ndbridge.programs;

import ai.djl.engine.Engine;

/** Prints the name of DJL's default engine, and starts none. */
public final class DefaultEngine {

    private DefaultEngine() {}

    /** Takes no arguments. */
    public static void main(String[] args) {
        System.out.print(Engine.getDefaultEngineName());
    }
}
