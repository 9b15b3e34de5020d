package org.ndbridge.internal.call;

import ai.djl.engine.EngineException;

import org.ndbridge.host.EngineThread;
import org.ndbridge.host.Host;
import org.ndbridge.host.Protocol;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The call path into Python: a native buffer that holds a request and then its reply, and a slot
 * for a Java object. {@link Protocol} describes both messages.
 *
 * <p>A call takes a channel from a pool, so calls may nest, and threads that come and go, virtual
 * ones too, leave nothing behind.
 */
final class Channel {

    /** A buffer that one call grew past this is given back afterwards. */
    private static final int KEPT_BYTES = 1 << 20;

    /** The channel that was idle last, which is all that a program with one thread needs. */
    private static final AtomicReference<Channel> LATEST = new AtomicReference<>();

    private static final Deque<Channel> IDLE = new ConcurrentLinkedDeque<>();

    final Object[] slot = new Object[1];

    private final long address = Host.openChannel(slot);
    private final Encoder encoder = new Encoder(this);

    /** Null whenever the native buffer may have moved, so that a stale one is never touched. */
    private ByteBuffer buffer;

    /** Stays set if this thread threw while another had the channel, which is then left to it. */
    private boolean handedOver;

    private Channel() {}

    static Object call(int function, boolean deep, Object[] args) {
        Channel channel = LATEST.getAndSet(null);
        channel = channel == null ? IDLE.pollFirst() : channel;
        channel = channel == null ? new Channel() : channel;
        try {
            return channel.exchange(function, deep, args);
        } finally {
            if (!channel.handedOver) {
                channel.giveBack();
            }
            // Until here a Cleaner must not release an argument.
            Reference.reachabilityFence(args);
        }
    }

    /** Returns the buffer with a new capacity. What it held stays, as far as it fits. */
    ByteBuffer resize(int capacity) {
        buffer = null;
        buffer = Host.resize(address, capacity).order(ByteOrder.nativeOrder());
        return buffer;
    }

    private Object exchange(int function, boolean deep, Object[] args) {
        encoder.encode(buffer == null ? resize(Protocol.CAPACITY) : buffer, function, args);
        ByteBuffer request = buffer;
        buffer = null;
        Thread thread = Thread.currentThread();
        long caller = thread instanceof Deputy ? ((Deputy) thread).principal() : thread.getId();
        int status = Host.call(address, caller, deep ? Protocol.DEEP : Protocol.SHALLOW);
        if (status == Protocol.STACK_TOO_SMALL) {
            handedOver = true;
            status = EngineThread.call(address, caller);
            handedOver = false;
        }
        if (status == Protocol.INTERRUPTED) {
            Host.interruption.run();
            throw new EngineException("Python was interrupted");
        }
        if (status == Protocol.FORKED) {
            throw new IllegalStateException("This process was forked, and has no working JVM");
        }
        buffer = status == request.capacity() ? request : resize(status);
        return Decoder.decodeReply(buffer.clear());
    }

    private void giveBack() {
        slot[0] = null;
        encoder.finish();
        if (buffer == null || buffer.capacity() > KEPT_BYTES) {
            resize(Protocol.CAPACITY);
        }
        if (!LATEST.compareAndSet(null, this)) {
            IDLE.addFirst(this);
        }
    }
}
