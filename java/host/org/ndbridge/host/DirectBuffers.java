package org.ndbridge.host;

import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;

/** Whose memory a direct buffer has. Only the JDK's private fields tell. */
public final class DirectBuffers {

    private static final Class<?> DIRECT = ByteBuffer.allocateDirect(0).getClass();

    static final Field CLEANER = Host.field(DIRECT, "cleaner");

    private static final Field ATTACHMENT = Host.field(DIRECT, "att");
    private static final Field FILE = Host.field(MappedByteBuffer.class, "fd");
    private static final Field SEGMENT = Host.field(Buffer.class, "segment");

    /** Each class of typed view has a field of its own for the buffer that it views. */
    private static final ClassValue<Field> VIEWED =
            new ClassValue<>() {
                @Override
                protected Field computeValue(Class<?> type) {
                    Field field = Host.field(type, "att");
                    return field == null ? Host.field(type.getSuperclass(), "att") : field;
                }
            };

    // Netty's adaptive pool has chunks from 128 KiB. The other has 16 MiB, 4 MiB, or in gRPC 2 MiB,
    // with a little more if it aligns them, and may give a whole chunk to one buffer.
    private static final int LEAST_CHUNK_BYTES = 128 << 10;
    private static final int LEAST_FILLED_CHUNK_BYTES = 2 << 20;
    private static final int MOST_CHUNK_BYTES = (16 << 20) + 4096;

    private DirectBuffers() {}

    /**
     * Returns the buffer that a direct buffer is a slice, duplicate or typed view of, which may be
     * itself. Returns null if this JDK does not tell.
     */
    public static ByteBuffer root(Buffer buffer) {
        if (ATTACHMENT == null || CLEANER == null || FILE == null) {
            return null;
        }
        Buffer root = buffer;
        for (Object link = buffer; link instanceof Buffer; link = parent(root)) {
            root = (Buffer) link;
        }
        return DIRECT.isInstance(root) ? (ByteBuffer) root : null;
    }

    /** Tells whether a root's memory is neither an Arena's nor a mapped file's. */
    public static boolean isPlain(ByteBuffer root) {
        return Host.read(ATTACHMENT, root) == null
                && Host.read(FILE, root) == null
                && (SEGMENT == null || Host.read(SEGMENT, root) == null);
    }

    /** Returns what frees a root after its collection, or null if someone else frees it. */
    public static Object cleaner(ByteBuffer root) {
        return Host.read(CLEANER, root);
    }

    /**
     * Tells whether a buffer looks like one from a pool of Netty's, which gives its memory to the
     * next user without a sign. That is a view of a chunk, and a chunk keeps the position, limit
     * and byte order that it was made with. Our own buffers are made with the other order.
     */
    public static boolean isPooled(ByteBuffer buffer, ByteBuffer root) {
        int chunk = root.capacity();
        boolean mayFillChunk = chunk >= LEAST_FILLED_CHUNK_BYTES && Integer.bitCount(chunk) == 1;
        return buffer != root
                && chunk >= LEAST_CHUNK_BYTES
                && chunk <= MOST_CHUNK_BYTES
                && (buffer.remaining() < chunk || mayFillChunk)
                && root.order() == ByteOrder.BIG_ENDIAN
                && root.remaining() == chunk
                && Host.hasNettyPool();
    }

    private static Object parent(Buffer buffer) {
        Field field = DIRECT.isInstance(buffer) ? ATTACHMENT : VIEWED.get(buffer.getClass());
        return field == null ? null : Host.read(field, buffer);
    }
}
