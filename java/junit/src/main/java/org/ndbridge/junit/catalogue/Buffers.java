package org.ndbridge.junit.catalogue;

import static org.ndbridge.junit.Garbage.collect;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.GradientCollector;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** The buffer that an array was made from goes away. */
final class Buffers extends Steps {

    private Buffers() {}

    /** Nothing but the array refers to its buffer. */
    static void bufferCollectedUnderArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes());
            collect();
            expectOnes(array);
        }
    }

    /** Nothing but the array refers to the FloatBuffer that it was made from. */
    static void typedBufferCollectedUnderArray() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = fromBuffer(manager, directOnes().asFloatBuffer());
            collect();
            expectOnes(array);
        }
    }

    /** Nothing but the array refers to the buffer that it was set to. */
    static void bufferCollectedAfterSet() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray array = manager.create(new float[count]);
            array.set(directOnes());
            collect();
            expectOnes(array);
        }
    }

    /** An array takes over the memory of another, which that closes. */
    static void bufferCollectedAfterIntern() throws InterruptedException {
        try (NDManager manager = newManager()) {
            NDArray heir = manager.create(new float[count]);
            heir.intern(fromBuffer(manager, directOnes()));
            collect();
            expectOnes(heir);
        }
    }

    /** An operand is closed, and only the recorded gradient still needs its memory. */
    static void bufferCollectedUnderGradient() throws InterruptedException {
        try (NDManager manager = newManager();
                GradientCollector collector = manager.getEngine().newGradientCollector()) {
            NDArray weight = manager.ones(new Shape(count));
            weight.setRequiresGradient(true);
            NDArray operand = fromBuffer(manager, directOnes());
            NDArray loss = weight.mul(operand).sum();
            operand.close();
            collect();
            collector.backward(loss);
            expectOnes(weight.getGradient());
        }
    }

    /** The owner of a buffer frees it while an array uses it. */
    static void bufferFreedByHand() {
        try (NDManager manager = newManager()) {
            ByteBuffer buffer = directOnes();
            NDArray array = fromBuffer(manager, buffer);
            invokeCleaner(buffer);
            expectOnes(array);
        }
    }

    /** The file whose mapping an array was made from is cut short. */
    static void mappedFileTruncated() throws IOException {
        if (System.getProperty("os.name").startsWith("Windows")) {
            throw new UnsupportedOperationException("Windows does not truncate a mapped file");
        }
        try (NDManager manager = newManager();
                FileChannel file =
                        FileChannel.open(
                                Files.createTempFile("mapped", null),
                                StandardOpenOption.READ,
                                StandardOpenOption.WRITE,
                                StandardOpenOption.DELETE_ON_CLOSE)) {
            ByteBuffer mapping = file.map(FileChannel.MapMode.READ_WRITE, 0, count * Float.BYTES);
            NDArray array = fromBuffer(manager, fillWithOnes(mapping));
            file.truncate(0);
            expectOnes(array);
        }
    }
}
