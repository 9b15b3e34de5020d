import ai.djl.ndarray.NDArray;

import java.nio.ByteBuffer;

/** Runs on a JDK whose cleaners have other fields. */
final class OtherJdk extends Buffers {

    public static void main(String[] args) throws Exception {
        expect(isShared(ones(BYTES)), false);
        ByteBuffer buffer = ones(BYTES);
        NDArray array = create(buffer);
        free(buffer);
        expectOnes(array);
        expect(isShared(array.toByteBuffer(true)), true);
    }
}
