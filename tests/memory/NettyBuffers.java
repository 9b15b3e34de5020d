import ai.djl.ndarray.NDArray;

import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Releases Netty's buffers under arrays, and has Netty use their memory again. */
final class NettyBuffers {

    public static void main(String[] args) throws InterruptedException {
        ByteBufAllocator allocator =
                args[0].equals("pooled")
                        ? new PooledByteBufAllocator(true)
                        : args[0].equals("adaptive")
                                ? new AdaptiveByteBufAllocator(true)
                                : new UnpooledByteBufAllocator(true);
        if (args[1].equals("before")) {
            allocator.directBuffer(64).release(); // So before the engine starts.
        }
        Buffers.MANAGER.eye(1);
        for (int bytes : new int[] {64, 20_000, 1 << 20, 4 << 20, 20 << 20}) {
            ByteBuf request = allocator.directBuffer(bytes).writerIndex(bytes);
            try (NDArray array = Buffers.create(Buffers.fill(request.nioBuffer(), 1))) {
                request.release();
                for (int later = 0; later < 4; later++) {
                    ByteBuf next = allocator.directBuffer(bytes).writerIndex(bytes);
                    Buffers.fill(next.nioBuffer(), 7);
                    next.release();
                }
                Buffers.expectOnes(array);
            }
        }
        if (args[0].equals("unpooled")) {
            Buffers.expectNoneInUse();
        }

        ByteBuffer ordered = Buffers.ones(Buffers.BYTES).order(ByteOrder.nativeOrder());
        ByteBuffer[] ours = {
            Buffers.ones(Buffers.BYTES).duplicate(),
            Buffers.ones(1024).position(8).slice(),
            Buffers.ones(Buffers.BYTES).position(8).slice(),
            ordered.duplicate().position(8).slice(),
            Buffers.MANAGER.allocateDirect(Buffers.BYTES).duplicate().position(8).slice()
        };
        for (ByteBuffer buffer : ours) {
            Buffers.expect(Buffers.isShared(buffer), true);
        }
    }
}
