package org.ndbridge;

import org.ndbridge.internal.Interop;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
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
        Map<String, Long> stats = new LinkedHashMap<>();
        for (Object entry : (List<?>) Interop.service("memory_stats")) {
            List<?> pair = (List<?>) entry;
            stats.put((String) pair.get(0), (Long) pair.get(1));
        }
        return Collections.unmodifiableMap(stats);
    }

    /**
     * Describes the memory that is alive, largest first.
     *
     * @return each block's size and holders and, in guard mode, where it was made
     */
    public static String leakReport() {
        return (String) Interop.service("leak_report");
    }

    /**
     * Makes an allocation throw {@code EngineException} if it takes {@code owned_bytes} too high.
     *
     * @param bytes the limit, or null for none
     */
    public static void setMemoryLimit(Long bytes) {
        Interop.service("set_memory_limit", bytes);
    }
}
