package org.ndbridge.internal.call;

import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.SparseFormat;

import org.ndbridge.host.Releases;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One reference to a Python array, with the shape and dtype that came with it. Its number is never
 * reused. Releasing it drops the reference and frees nothing that a running op still holds.
 */
public final class Handle {

    /** An array of this engine. */
    public interface Owner {

        /** Returns the handle, which stays the owner's, or throws if the array is closed. */
        Handle handle();
    }

    /** Never given to users, who can change the array inside a Shape. */
    public final long[] sizes;

    public final DataType dataType;
    public final SparseFormat format;

    final long id;

    /** The buffer that shares this array's memory, once one was asked for. */
    volatile ByteBuffer export;

    /** Whether the memory is large, or someone else's, so that a release must not wait. */
    private final boolean urgent;

    private final Cleaner.Cleanable release;

    Handle(long id, long[] sizes, DataType dataType, SparseFormat format, boolean urgent) {
        this.id = id;
        this.sizes = sizes;
        this.dataType = dataType;
        this.format = format;
        this.urgent = urgent;
        release = Releases.register(this, id);
    }

    /** Releases several handles, in one crossing at most. */
    public static void releaseAll(List<Handle> handles) {
        boolean urgent = false;
        for (Handle handle : handles) {
            handle.enqueue();
            urgent |= handle.urgent;
        }
        if (urgent) {
            MemoryServices.flushReleases();
        }
    }

    /** Drops the reference: now if it is urgent, else with the next call or in a few ms. */
    public void release() {
        enqueue();
        if (urgent) {
            MemoryServices.flushReleases();
        }
    }

    private void enqueue() {
        if (export != null) {
            export = null;
        }
        release.clean();
    }
}
