package org.ndbridge.host;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;

/**
 * Keeps a direct buffer's memory valid while it has borrowers, even if its owner frees it.
 *
 * <p>A loan takes the place of the action in the buffer's cleaner, which {@code
 * Unsafe.invokeCleaner} and the collector both run. It passes that on at once if there is no
 * borrower, and else when the last one is done. So a program that frees its buffers by hand still
 * needs no collection. A borrower must also hold the buffer.
 */
public final class Loan implements AutoCloseable {

    private static final Class<?> CLEANER_CLASS =
            DirectBuffers.CLEANER == null ? Object.class : DirectBuffers.CLEANER.getType();
    private static final Field ACTION = Host.field(CLEANER_CLASS, "thunk");

    /** A cleaner that has run is its own next. The lock of its class guards that field. */
    private static final Field NEXT = Host.field(CLEANER_CLASS, "next");

    private static final boolean IS_POSSIBLE =
            "jdk.internal.ref.Cleaner".equals(CLEANER_CLASS.getName())
                    && ACTION != null
                    && ACTION.getType() == Runnable.class
                    && NEXT != null
                    && NEXT.getType() == CLEANER_CLASS;

    /** Weak, because the JDK holds each cleaner, and so this loan, until it has run. */
    private final WeakReference<ByteBuffer> root;

    private final Runnable free;
    private Cleaner.Cleanable postponed;
    private int borrowers;
    private boolean isFreed;

    private Loan(ByteBuffer root, Runnable free) {
        this.root = new WeakReference<>(root);
        this.free = free;
    }

    /**
     * Makes the caller a borrower until it closes the result. Returns null if no cleaner frees this
     * buffer, or if this JDK's cleaners are not as expected.
     *
     * @throws IllegalArgumentException if the buffer was freed already
     */
    public static Loan begin(Buffer buffer) {
        ByteBuffer root = IS_POSSIBLE && buffer.isDirect() ? DirectBuffers.root(buffer) : null;
        Object cleaner = root == null ? null : DirectBuffers.cleaner(root);
        if (cleaner == null) {
            return null;
        }
        Loan loan;
        synchronized (CLEANER_CLASS) {
            Runnable action = (Runnable) Host.read(ACTION, cleaner);
            if (!(action instanceof Request)) {
                if (Host.read(NEXT, cleaner) == cleaner) {
                    throw freedError();
                }
                action = new Loan(root, action).new Request();
                Host.write(ACTION, cleaner, action);
            }
            loan = ((Request) action).loan();
        }
        loan.addBorrower();
        return loan;
    }

    /** Closes the loan of a buffer for one borrower. Python knows only the buffer. */
    public static void end(Buffer buffer) {
        Object cleaner = DirectBuffers.cleaner(DirectBuffers.root(buffer));
        ((Request) Host.read(ACTION, cleaner)).loan().close();
    }

    /** Counts one more borrower, who must close this loan once. */
    public synchronized void addBorrower() {
        if (isFreed) {
            throw freedError();
        }
        borrowers++;
    }

    /** Ends the loan for one borrower. The last one frees the memory, if its owner asked. */
    @Override
    public synchronized void close() {
        if (--borrowers == 0 && postponed != null) {
            isFreed = true;
            postponed.clean();
        }
    }

    private synchronized void freeWhenUnused() {
        ByteBuffer reachable = root.get();
        if (borrowers > 0 && reachable != null) {
            // A borrower that a failed call has lost is then no leak.
            postponed = Releases.CLEANER.register(reachable, free);
        } else {
            isFreed = true;
            free.run();
        }
    }

    private static IllegalArgumentException freedError() {
        return new IllegalArgumentException("This direct buffer was freed, and has no memory");
    }

    /** What the buffer's cleaner runs. */
    private final class Request implements Runnable {

        Loan loan() {
            return Loan.this;
        }

        @Override
        public void run() {
            freeWhenUnused();
        }
    }
}
