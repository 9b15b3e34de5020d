package org.ndbridge.internal.call;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;

/** A Python object other than an array, such as a model. Services take and return these. */
public final class Remote implements AutoCloseable {

    private static final Cleaner CLEANER = Cleaner.create();

    final long id;

    private final AtomicBoolean isHeld = new AtomicBoolean(true);
    private final Cleaner.Cleanable cleanable;

    /** Takes over the object whose number Python returned. */
    Remote(long id) {
        this.id = id;
        AtomicBoolean held = isHeld;
        cleanable =
                CLEANER.register(
                        this,
                        () -> {
                            if (held.get()) {
                                RemoteServices.drop(id);
                            }
                        });
    }

    /** Takes the place of {@link #close} where Python has dropped the object already. */
    public void forget() {
        isHeld.set(false);
        cleanable.clean();
    }

    /** Drops Java's reference. A call that is under way keeps its own. */
    @Override
    public void close() {
        cleanable.clean();
    }
}
