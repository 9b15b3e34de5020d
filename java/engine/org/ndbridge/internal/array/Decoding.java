package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.call.DecodingServices;
import org.ndbridge.internal.call.Remote;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** Feeds a stream to Python's reader of DJL's encoding, which says how much it needs next. */
final class Decoding {

    private Decoding() {}

    /** Reads one array, which {@code manager} owns, and no byte beyond it. */
    static NDArray decode(NDManager manager, InputStream stream) throws IOException {
        DecodingServices.Start start = DecodingServices.begin();
        try (Remote reader = start.reader) {
            byte[] data = new byte[(int) start.wanted];
            while (stream.readNBytes(data, 0, data.length) == data.length) {
                DecodingServices.Step step = DecodingServices.feed(reader, data);
                if (step.array != null) {
                    reader.forget();
                    NDArray array = BridgeArray.wrap(manager, step.array);
                    array.setName(step.name);
                    return array;
                }
                data = step.wanted == data.length ? data : new byte[(int) step.wanted];
            }
            throw new EOFException("The encoded array is truncated");
        }
    }
}
