package org.ndbridge.programs;

import org.ndbridge.NDBridge;
import org.ndbridge.host.Releases;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The memory that this process holds. */
public final class Footprint {

    private Footprint() {}

    /** Returns the process's proportional set size, in which ZGC's heap counts once. */
    public static long residentBytes() throws IOException {
        String rollup = Files.readString(Path.of("/proc/self/smaps_rollup"));
        return 1024 * Long.parseLong(rollup.replaceAll("(?s).*\nPss: +(\\d+).*", "$1"));
    }

    /** Collects, even where System.gc() is off, until nothing is alive, and returns the counts. */
    public static Map<String, Long> settle() throws Exception {
        for (int i = 0; i < 100 && !NDBridge.leakReport().startsWith("No memory"); i++) {
            Releases.collect();
            Thread.sleep(100);
        }
        return NDBridge.memoryStats();
    }
}
