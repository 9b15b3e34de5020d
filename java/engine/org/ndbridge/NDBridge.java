package org.ndbridge;

import org.ndbridge.internal.BridgeEngine;
import org.ndbridge.internal.call.MemoryServices;

import java.util.Collections;
import java.util.Map;

/** What ndbridge offers beyond DJL's API: a view of the engine's memory, and a limit to it. */
public final class NDBridge {

    private NDBridge() {}

    /**
     * Counts the engine's memory, in Java and Python together.
     *
     * @return {@code owned_bytes}, {@code borrowed_bytes}, {@code exported_bytes}, {@code
     *     live_arrays} and {@code peak_bytes}
     */
    public static Map<String, Long> memoryStats() {
        BridgeEngine.NDBRIDGE.connect();
        return Collections.unmodifiableMap(MemoryServices.memoryStats());
    }

    /**
     * Describes the memory that is alive, largest first.
     *
     * @return each block's size and holders and, in guard mode, where it was made
     */
    public static String leakReport() {
        BridgeEngine.NDBRIDGE.connect();
        return MemoryServices.leakReport();
    }

    /**
     * Makes an allocation throw {@code EngineException} if it takes {@code owned_bytes} too high.
     *
     * @param bytes the limit, or null for none
     */
    public static void setMemoryLimit(Long bytes) {
        BridgeEngine.NDBRIDGE.connect();
        MemoryServices.setMemoryLimit(bytes);
    }
}
