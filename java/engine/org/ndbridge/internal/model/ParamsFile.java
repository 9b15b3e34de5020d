package org.ndbridge.internal.model;

import ai.djl.MalformedModelException;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** Guards DJL's reader of .params files, which allocates whatever a header claims. */
final class ParamsFile {

    private static final int MAGIC = 0x444a4c40; // "DJL@"
    private static final int MAX_RANK = 64;

    private ParamsFile() {}

    /** DJL's reader. */
    interface Reader {
        /** Returns false for a file of another kind. */
        boolean read(InputStream stream) throws IOException, MalformedModelException;
    }

    /** Has {@code reader} read a .params file, and refuses one that is damaged or is none. */
    static void read(InputStream stream, Reader reader)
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
        if (in.readInt() != MAGIC) {
            return;
        }
        in.readInt(); // The version.
        in.readUTF(); // The model's name.
        in.readUTF(); // Its dtype.
        for (int left = in.readInt(); left > 0; left--) {
            in.readUTF();
            skipAxes(in, Long.BYTES); // The sizes.
            skipAxes(in, Character.BYTES); // The layout.
        }
    }

    private static void skipAxes(DataInputStream in, int bytesEach) throws IOException {
        int rank = in.readInt();
        if (rank < 0 || rank > MAX_RANK) {
            throw new IllegalArgumentException("A shape claims " + rank + " axes");
        }
        in.readFully(new byte[rank * bytesEach]);
    }
}
