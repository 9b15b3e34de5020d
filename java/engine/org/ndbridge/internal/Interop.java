package org.ndbridge.internal;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.array.BridgeArray;
import org.ndbridge.internal.call.ArrayServices;

import java.util.List;

/** What the Python package needs from this one. */
public final class Interop {

    private Interop() {}

    /** Returns a Java array of the Python array with this handle, which stays the caller's. */
    public static NDArray fromPython(long handle, NDManager manager) {
        BridgeEngine.NDBRIDGE.connect();
        return BridgeArray.wrap(manager, ArrayServices.claim(handle));
    }

    /** Returns new handles, which Python owns, of our arrays and of copies of other engines'. */
    public static long[] toPython(List<NDArray> arrays) {
        BridgeEngine.NDBRIDGE.connect();
        return ArrayServices.lend(arrays).stream().mapToLong(Long::longValue).toArray();
    }
}
