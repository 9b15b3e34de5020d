package org.ndbridge.internal.array;

import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads DJL's own encoding of arrays, which NDList and .params files hold. DJL's reader allocates
 * whatever a header claims. This one takes memory only for bytes that are there.
 */
public final class ArrayFiles {

    private static final int NEWEST_VERSION = 3;
    private static final int MAX_RANK = 64;
    private static final int BLOCK_BYTES = 1 << 16;
    private static final int PARAMS_MAGIC = 0x444a4c40; // "DJL@"

    private ArrayFiles() {}

    /** DJL's reader of a .params file. */
    public interface ParametersReader {
        /** Returns false for a file of another kind. */
        boolean read(InputStream stream) throws IOException, MalformedModelException;
    }

    /** Reads one array, which {@code manager} owns, and no byte beyond it. */
    public static NDArray decode(NDManager manager, InputStream stream) throws IOException {
        DataInputStream in = new DataInputStream(stream);
        if (!"NDAR".equals(in.readUTF())) {
            throw new IllegalArgumentException("This is not an array in DJL's encoding");
        }
        int version = in.readInt();
        if (version < 1 || version > NEWEST_VERSION) {
            throw new IllegalArgumentException("An array has the unknown version " + version);
        }
        String name = version > 1 && in.readBoolean() ? in.readUTF() : null;
        in.readUTF(); // The sparse format. The elements are dense in any case.
        DataType type = DataType.valueOf(in.readUTF());
        Shape shape = readShape(in);
        NDArray array;
        if (type == DataType.STRING) {
            array = manager.create(readStrings(in), StandardCharsets.UTF_8, shape);
        } else {
            boolean bigEndian = version > 2 && in.readByte() == '>';
            ByteBuffer data = readBytes(manager, in, shape, type);
            if (bigEndian) {
                reverseEach(data, type == DataType.COMPLEX64 ? Float.BYTES : type.getNumOfBytes());
            }
            array = manager.create(data.order(ByteOrder.nativeOrder()), shape, type);
        }
        array.setName(name);
        return array;
    }

    /** Has {@code reader} read a .params file, and refuses one that is damaged or is none. */
    public static void readParameters(InputStream stream, ParametersReader reader)
            throws IOException, MalformedModelException {
        try (InputStream buffered = new BufferedInputStream(stream)) {
            buffered.mark(Integer.MAX_VALUE);
            checkInputShapes(new DataInputStream(buffered));
            buffered.reset();
            buffered.mark(0);
            // DJL would pass over a file of another kind, and leave the block without weights.
            if (!reader.read(buffered)) {
                throw new MalformedModelException("This is not a DJL .params file");
            }
        } catch (EOFException e) {
            throw new MalformedModelException("The .params file is empty or truncated", e);
        } catch (IllegalArgumentException | NegativeArraySizeException e) {
            throw new MalformedModelException("The .params file is damaged: " + e.getMessage(), e);
        } catch (OutOfMemoryError e) {
            // DJL allocates the input shapes that each block claims, in a layout of its own.
            throw new MalformedModelException(
                    "The .params file is damaged, or too large for the JVM: " + e.getMessage(), e);
        }
    }

    private static void checkInputShapes(DataInputStream in) throws IOException {
        if (in.readInt() != PARAMS_MAGIC) {
            return;
        }
        in.readInt(); // The version.
        in.readUTF(); // The model's name.
        in.readUTF(); // Its dtype.
        for (int left = in.readInt(); left > 0; left--) {
            in.readUTF();
            readShape(in);
        }
    }

    private static Shape readShape(DataInputStream in) throws IOException {
        long[] sizes = new long[readRank(in)];
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = in.readLong();
        }
        byte[] layout = new byte[readRank(in) * Character.BYTES];
        in.readFully(layout);
        return new Shape(sizes, new String(layout, StandardCharsets.UTF_16BE));
    }

    private static int readRank(DataInputStream in) throws IOException {
        int rank = in.readInt();
        if (rank < 0 || rank > MAX_RANK) {
            throw new IllegalArgumentException("A shape claims " + rank + " axes");
        }
        return rank;
    }

    private static String[] readStrings(DataInputStream in) throws IOException {
        List<String> strings = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            strings.add(in.readUTF());
        }
        return strings.toArray(new String[0]);
    }

    private static ByteBuffer readBytes(
            NDManager manager, DataInputStream in, Shape shape, DataType type) throws IOException {
        int length = in.readInt();
        double needed = type == DataType.COMPLEX64 ? 2 * Float.BYTES : type.getNumOfBytes();
        for (long size : shape.getShape()) {
            needed *= size;
        }
        if (length < 0 || length != needed) {
            throw new IllegalArgumentException(
                    "An array of " + type + " and shape " + shape + " claims " + length + " bytes");
        }
        ByteBuffer data;
        if (length <= in.available()) {
            data = manager.allocateDirect(length);
            // A channel could fill the buffer, but closes the stream if the thread is interrupted.
            byte[] block = new byte[Math.min(length, BLOCK_BYTES)];
            for (int count = 1; count > 0; data.put(block, 0, count)) {
                count = in.readNBytes(block, 0, Math.min(block.length, data.remaining()));
            }
            data.flip();
        } else { // A stream that cannot tell its length. This grows with what arrives.
            data = ByteBuffer.wrap(in.readNBytes(length));
        }
        if (data.remaining() < length) {
            throw new EOFException(
                    "An array claims " + length + " bytes, and " + data.remaining() + " follow");
        }
        return data;
    }

    private static void reverseEach(ByteBuffer data, int width) {
        for (int start = 0; start < data.limit(); start += width) {
            for (int low = start, high = start + width - 1; low < high; low++, high--) {
                byte first = data.get(low);
                data.put(low, data.get(high)).put(high, first);
            }
        }
    }
}
