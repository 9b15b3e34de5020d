package org.ndbridge.internal;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;

/** A Python object other than an array: a model, one predictor's session, or a collector. */
final class Remote implements AutoCloseable {

    private static final Op CLOSE = new Op("$close_object");

    private final long id;
    private final Cleaner.Cleanable cleanable;

    /** Takes over the object whose number Python returned. */
    Remote(Object number) {
        long own = (Long) number;
        id = own;
        cleanable = Handle.CLEANER.register(this, () -> CLOSE.call(own));
    }

    /** Calls a service with this object as its first argument. */
    Object call(Op service, Object... args) {
        Object[] all = new Object[args.length + 1];
        all[0] = id;
        System.arraycopy(args, 0, all, 1, args.length);
        try {
            return service.call(all);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Drops Java's reference. A call that is under way keeps its own. */
    @Override
    public void close() {
        cleanable.clean();
    }
}
