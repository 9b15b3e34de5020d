package org.ndbridge.internal.call;

import java.lang.ref.Cleaner;

/** A Python object other than an array, such as a model. Services take and return these. */
public final class Remote implements AutoCloseable {

    private static final Cleaner CLEANER = Cleaner.create();

    final long id;

    private final Cleaner.Cleanable cleanable;

    /** Takes over the object whose number Python returned. */
    Remote(long id) {
        this.id = id;
        cleanable = CLEANER.register(this, () -> RemoteServices.drop(id));
    }

    /** Drops Java's reference. A call that is under way keeps its own. */
    @Override
    public void close() {
        cleanable.clean();
    }
}
