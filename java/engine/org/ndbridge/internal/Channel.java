package org.ndbridge.internal;

import ai.djl.engine.EngineException;

import org.ndbridge.host.Host;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * The call path into Python: a direct buffer for arguments and results, and a slot for an object.
 *
 * <p>A call takes a channel from a pool, so calls may nest, and threads that come and go, virtual
 * ones too, leave nothing behind. {@code ndbridge/jvm/calls/channel.py} is the other end.
 */
final class Channel {

    static final int CAPACITY = 4096;

    private static final int REQUEST_AT = 0;
    private static final int STALE_AT = 8;
    private static final int BODY_AT = 16;

    // The form of a request, in its two low bits. 1 and 2 are that many arrays and nothing else.
    private static final int GENERAL = 0;
    private static final int SPILLED = 3;

    // The status of a reply. A positive one is a handle, whose shape and dtype are as expected.
    private static final long NOTHING = 0;
    private static final long IN_SLOT = -2;
    private static final long FAILED = -3;
    private static final long INTERRUPTED = -4;
    private static final long FORKED = -5;
    private static final long RAW = -6;

    private static final Deque<Channel> IDLE = new ArrayDeque<>();

    private final ByteBuffer buffer =
            ByteBuffer.allocateDirect(CAPACITY).order(ByteOrder.nativeOrder());
    private final Object[] slot = new Object[2];
    private final Encoder encoder = new Encoder(slot);
    private final long function = Host.door.apply(new Object[] {buffer, slot});

    private Channel() {}

    static Object call(int op, Object[] args) {
        Channel channel;
        synchronized (IDLE) {
            channel = IDLE.pollFirst();
        }
        if (channel == null) {
            channel = new Channel();
        }
        try {
            return channel.exchange(op, args);
        } finally {
            List<Handle> temporaries = channel.encoder.finish();
            synchronized (IDLE) {
                IDLE.addFirst(channel);
            }
            Handle.releaseAll(temporaries);
            // Until here a Cleaner must not release an argument.
            Reference.reachabilityFence(args);
        }
    }

    /** Leaves a release for the next call to carry, unless one is waiting already. */
    static boolean releaseLater(long handle) {
        synchronized (IDLE) {
            Channel next = IDLE.peekFirst();
            if (next == null || next.buffer.getLong(STALE_AT) != 0) {
                return false;
            }
            next.buffer.putLong(STALE_AT, handle);
            return true;
        }
    }

    private Object exchange(int op, Object[] args) {
        ByteBuffer body = encoder.encode(buffer.position(BODY_AT), args);
        int form = args.length <= 2 && encoder.arrays == args.length ? args.length : GENERAL;
        if (body != buffer) {
            form = SPILLED;
            slot[1] = body.array();
        }
        buffer.putLong(REQUEST_AT, (long) op << 32 | (long) args.length << 2 | form);
        long status = Host.call(function);
        if (status == INTERRUPTED) {
            Host.interruption.run();
            throw new EngineException("Python was interrupted");
        }
        if (status == FORKED) {
            throw new IllegalStateException("This process was forked, and has no working JVM");
        }
        buffer.putLong(STALE_AT, 0);
        if (status > 0) {
            return encoder.expected(status, args);
        }
        if (status == NOTHING) {
            return null;
        }
        if (status == RAW) {
            // The elements of the first argument, which Java asks for only if they fit.
            Handle array = (Handle) args[0];
            byte[] bytes = new byte[(int) Elements.byteCount(array.sizes, array.dataType)];
            buffer.position(BODY_AT).get(bytes);
            return bytes;
        }
        ByteBuffer reply =
                status == IN_SLOT
                        ? ByteBuffer.wrap((byte[]) slot[1]).order(ByteOrder.nativeOrder())
                        : buffer.position(BODY_AT);
        boolean failed = reply.getLong() == FAILED;
        Object result = Decoder.decode(reply, slot);
        if (failed) {
            throw Decoder.exception((List<?>) result);
        }
        return result;
    }
}
