package org.ndbridge.internal;

import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.SparseFormat;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One reference to a Python array, with the shape and dtype that came with it. Its number is never
 * reused. Releasing it drops the reference and frees nothing that a running op still holds.
 */
final class Handle {

    static final Cleaner CLEANER = Cleaner.create();

    /** Set in the number of a small array that shares nothing: its release can wait for a call. */
    private static final long SMALL = 2;

    private static final Op RELEASE = new Op("$release");

    final long id;

    /** Never given out, because a caller can change the array inside a Shape. */
    final long[] sizes;

    final DataType dataType;
    final SparseFormat format;

    /** The buffer that shares this array's memory, once one was asked for. */
    volatile ByteBuffer export;

    private final Forgotten forgotten;
    private final Cleaner.Cleanable registration;

    Handle(long id, long[] sizes, DataType dataType, SparseFormat format) {
        this.id = id;
        this.sizes = sizes;
        this.dataType = dataType;
        this.format = format;
        forgotten = new Forgotten(id);
        registration = CLEANER.register(this, forgotten);
    }

    /** Releases several handles in one crossing. */
    static void releaseAll(List<Handle> handles) {
        if (handles.size() == 1) {
            handles.get(0).release();
        } else if (!handles.isEmpty()) {
            long[] ids = new long[handles.size()];
            for (int i = 0; i < ids.length; i++) {
                ids[i] = handles.get(i).disown();
            }
            RELEASE.call(ids);
        }
    }

    void release() {
        disown();
        if ((id & SMALL) == 0 || !Channel.releaseLater(id)) {
            RELEASE.call(new long[] {id});
        }
    }

    private long disown() {
        export = null;
        forgotten.id = 0;
        registration.clean();
        return id;
    }

    /** Releases the array of a handle that was collected instead. */
    private static final class Forgotten implements Runnable {

        private long id;

        Forgotten(long id) {
            this.id = id;
        }

        @Override
        public void run() {
            if (id != 0) {
                RELEASE.call(new long[] {id});
            }
        }
    }
}
