import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Frees direct buffers by hand, before, while and after arrays use them. */
final class EarlyFrees extends Buffers {

    private static final List<UnaryOperator<ByteBuffer>> PARTS =
            List.of(
                    whole -> whole,
                    ByteBuffer::duplicate,
                    ByteBuffer::asReadOnlyBuffer,
                    whole -> whole.duplicate().position(64).slice(),
                    whole -> whole.slice().position(8).slice().duplicate().limit(16));
    private static final List<Function<ByteBuffer, Buffer>> KINDS =
            List.of(bytes -> bytes, bytes -> bytes.order(ByteOrder.nativeOrder()).asFloatBuffer());

    public static void main(String[] args) throws Exception {
        theLastArrayFreesTheMemory();
        aFreeAfterTheArrayIsNotDelayed();
        aFreedBufferIsRefused(Path.of(args[0]));
        aFreeRacesWithCreation();
        theCollectorStillFrees();
    }

    static void theLastArrayFreesTheMemory() throws Exception {
        for (UnaryOperator<ByteBuffer> part : PARTS) {
            ByteBuffer buffer = ones(BYTES);
            NDArray first = create(part.apply(buffer));
            NDArray second = create(buffer);
            NDArray view = first.get("1:");
            free(buffer);
            free(buffer);
            expectOnes(first);
            first.close();
            second.close();
            expectOnes(view);
            fill(buffer, 3);
            expect(view.toFloatArray()[0], 3f);
            expect(mebibytesInUse(), 1L);
            view.close();
            expectNoneInUse();
        }
    }

    static void aFreeAfterTheArrayIsNotDelayed() throws Exception {
        ByteBuffer buffer = MANAGER.allocateDirect(BYTES);
        create(buffer).close();
        expect(mebibytesInUse(), 1L);
        free(buffer);
        expectNoneInUse();
    }

    static void aFreedBufferIsRefused(Path file) throws Exception {
        ByteBuffer usedBefore = ones(BYTES);
        create(usedBefore).close();
        Files.write(file, new byte[BYTES]);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ);
                NDArray target = MANAGER.zeros(new Shape(2))) {
            ByteBuffer mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, BYTES);
            for (ByteBuffer buffer : List.of(ones(BYTES), usedBefore, mapped)) {
                free(buffer);
                for (UnaryOperator<ByteBuffer> part : PARTS) {
                    for (Function<ByteBuffer, Buffer> kind : KINDS) {
                        Buffer data = kind.apply(part.apply(buffer));
                        expect(isRefused(() -> create(data)), true);
                        expect(isRefused(() -> target.set(data)), true);
                    }
                }
            }
        }
    }

    static void aFreeRacesWithCreation() throws Exception {
        for (int round = 0; round < 200; round++) {
            ByteBuffer buffer = ones(BYTES);
            Buffer data = KINDS.get(round % 2).apply(buffer);
            CyclicBarrier start = new CyclicBarrier(2);
            FutureTask<?> freeing =
                    new FutureTask<>(
                            () -> {
                                start.await();
                                free(buffer);
                                return null;
                            });
            new Thread(freeing).start();
            start.await();
            isRefused(
                    () -> {
                        try (NDArray array = create(data)) {
                            expectOnes(array);
                        }
                    });
            freeing.get();
        }
        expectNoneInUse();
    }

    static void theCollectorStillFrees() throws Exception {
        create(ones(BYTES)).close();
        ByteBuffer freed = ones(BYTES);
        NDManager.newBaseManager("NDBridge").create(freed, new Shape(1), DataType.FLOAT32);
        free(freed);
        ByteBuffer exported = ones(BYTES);
        ByteBuffer export;
        try (NDArray array = create(exported)) {
            export = array.toByteBuffer(true);
        }
        free(exported);
        expect(export.getFloat(), 1f);
        export = null;
        while (mebibytesInUse() > 0) {
            System.gc();
            Thread.sleep(10);
        }
    }

    private static boolean isRefused(Runnable call) {
        try {
            call.run();
            return false;
        } catch (IllegalArgumentException e) {
            expect(e.getMessage(), "This direct buffer was freed, and has no memory");
            return true;
        }
    }
}
