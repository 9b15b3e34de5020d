package org.ndbridge.internal;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import java.util.List;

/** What the Python package and {@code org.ndbridge} need from this one. */
public final class Interop {

    private static final Op CLAIM = new Op("$claim");
    private static final Op LEND = new Op("$lend");

    private Interop() {}

    /** Calls a service of {@code ndbridge/jvm/calls/services.py} that returns no array. */
    public static Object service(String name, Object... args) {
        BridgeEngine.NDBRIDGE.connect();
        return new Op("$" + name).call(args);
    }

    /** Returns a Java array of the Python array with this handle, which stays the caller's. */
    public static NDArray fromPython(long handle, NDManager manager) {
        BridgeEngine.NDBRIDGE.connect();
        return BridgeArray.wrap(manager, CLAIM.call(handle));
    }

    /** Returns new handles, which Python owns, of our arrays and of copies of other engines'. */
    public static long[] toPython(List<NDArray> arrays) {
        BridgeEngine.NDBRIDGE.connect();
        return Decoder.longs(LEND.call(arrays));
    }
}
