package org.ndbridge.internal.array;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.paddlepaddle.engine.PpNDArray;
import ai.djl.paddlepaddle.engine.PpNDManager;
import ai.djl.util.PairList;

import org.ndbridge.internal.call.ArrayServices;
import org.ndbridge.internal.call.Incoming;
import org.ndbridge.internal.call.Ops;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The methods of a manager that make arrays. */
public abstract class Factories extends PpNDManager {

    Factories(NDManager parent, Device device) {
        super(parent, device);
    }

    @Override
    public ByteBuffer allocateDirect(int capacity) {
        return Incoming.allocateDirect(capacity);
    }

    @Override
    public PpNDArray from(NDArray array) {
        if (array == null || array instanceof BridgeArray) {
            return (BridgeArray) array;
        }
        BridgeArray copy = BridgeArray.wrap(this, Incoming.copyOf(array));
        copy.setName(array.getName());
        return copy;
    }

    @Override
    public PpNDArray create(Buffer data, Shape shape, DataType dataType) {
        return BridgeArray.wrap(this, Incoming.of(data, shape, dataType));
    }

    @Override
    public NDArray create(String[] data, Charset charset, Shape shape) {
        return BridgeArray.wrap(this, Incoming.of(data, shape));
    }

    @Override
    public NDArray create(Shape shape, DataType dataType) {
        return make(Ops.empty(shape, dataType));
    }

    @Override
    public NDArray createCSR(Buffer data, long[] indptr, long[] indices, Shape shape) {
        try (NDArray entries = create(data, new Shape(indices.length));
                NDArray starts = create(indptr);
                NDArray columns = create(indices)) {
            return make(ArrayServices.createCsr(entries, starts, columns, shape));
        }
    }

    @Override
    public NDArray createRowSparse(Buffer data, Shape dataShape, long[] indices, Shape shape) {
        try (NDArray entries = create(data, dataShape);
                NDArray rows = create(indices)) {
            return make(ArrayServices.createRowSparse(entries, rows, shape));
        }
    }

    @Override
    public NDArray createCoo(Buffer data, long[][] indices, Shape shape) {
        try (NDArray entries = create(data, new Shape(indices[0].length));
                NDArray coordinates = create(indices)) {
            return make(ArrayServices.createCoo(entries, coordinates, shape));
        }
    }

    @Override
    public NDArray zeros(Shape shape, DataType dataType) {
        return make(Ops.full(shape, 0, dataType));
    }

    @Override
    public NDArray ones(Shape shape, DataType dataType) {
        return make(Ops.full(shape, 1, dataType));
    }

    @Override
    public NDArray full(Shape shape, int value) {
        return make(Ops.full(shape, value, DataType.INT32));
    }

    @Override
    public NDArray full(Shape shape, float value, DataType dataType) {
        return make(Ops.full(shape, value, dataType));
    }

    @Override
    public NDArray arange(int start, int stop, int step, DataType dataType) {
        return make(Ops.arange(start, stop, step, dataType));
    }

    @Override
    public NDArray arange(float start, float stop, float step, DataType dataType) {
        return make(Ops.arange(start, stop, step, dataType));
    }

    @Override
    public NDArray eye(int rows, int cols, int k, DataType dataType) {
        return make(Ops.eye(rows, cols, k, dataType));
    }

    @Override
    public NDArray linspace(float start, float stop, int num, boolean endpoint) {
        return make(Ops.linspace(start, stop, num, endpoint));
    }

    @Override
    public NDArray hanningWindow(long numPoints) {
        return make(Ops.hanningWindow(numPoints));
    }

    @Override
    public NDArray randomInteger(long low, long high, Shape shape, DataType dataType) {
        return make(Ops.randomInteger(low, high, shape, dataType));
    }

    @Override
    public NDArray randomPermutation(long n) {
        return make(Ops.randomPermutation(n));
    }

    @Override
    public NDArray randomUniform(float low, float high, Shape shape, DataType dataType) {
        return make(Ops.randomUniform(low, high, shape, dataType));
    }

    @Override
    public NDArray randomNormal(float loc, float scale, Shape shape, DataType dataType) {
        return make(Ops.randomNormal(loc, scale, shape, dataType));
    }

    @Override
    public NDArray truncatedNormal(float loc, float scale, Shape shape, DataType dataType) {
        return make(Ops.truncatedNormal(loc, scale, shape, dataType));
    }

    @Override
    public NDArray randomMultinomial(int n, NDArray probabilities) {
        return make(Ops.randomMultinomial(n, probabilities));
    }

    @Override
    public NDArray randomMultinomial(int n, NDArray probabilities, Shape shape) {
        return make(Ops.randomMultinomial(n, probabilities, shape));
    }

    @Override
    public NDArray sampleNormal(NDArray mu, NDArray sigma) {
        return make(Ops.sampleNormal(mu, sigma));
    }

    @Override
    public NDArray sampleNormal(NDArray mu, NDArray sigma, Shape shape) {
        return make(Ops.sampleNormal(mu, sigma, shape));
    }

    @Override
    public NDArray samplePoisson(NDArray lam) {
        return make(Ops.samplePoisson(lam));
    }

    @Override
    public NDArray samplePoisson(NDArray lam, Shape shape) {
        return make(Ops.samplePoisson(lam, shape));
    }

    @Override
    public NDArray sampleGamma(NDArray alpha, NDArray beta) {
        return make(Ops.sampleGamma(alpha, beta));
    }

    @Override
    public NDArray sampleGamma(NDArray alpha, NDArray beta, Shape shape) {
        return make(Ops.sampleGamma(alpha, beta, shape));
    }

    @Override
    public NDArray decode(InputStream stream) throws IOException {
        return Decoding.decode(this, stream);
    }

    /** NumPy reads its own files, of which DJL misreads the big-endian ones. */
    @Override
    public NDList load(Path path) {
        try (InputStream in = new BufferedInputStream(Files.newInputStream(path))) {
            List<ArrayServices.Named> found =
                    ArrayServices.readNumpy(path.toAbsolutePath().toString());
            if (found == null) {
                return NDList.decode(this, in);
            }
            NDList arrays =
                    BridgeArray.wrapAll(
                            this,
                            found.stream().map(named -> named.array).collect(Collectors.toList()));
            for (int i = 0; i < arrays.size(); i++) {
                arrays.get(i).setName(found.get(i).name);
            }
            return arrays;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + path, e);
        }
    }

    @Override
    public NDList invoke(String operation, NDList src, PairList<String, ?> params) {
        Map<String, ?> named = params == null ? Map.of() : params.toMap();
        return BridgeArray.wrapAll(
                this, ArrayServices.invoke(operation, src == null ? List.of() : src, named));
    }

    @Override
    public void invoke(
            String operation, NDArray[] src, NDArray[] dest, PairList<String, ?> params) {
        try (NDList results = invoke(operation, new NDList(src), params)) {
            boolean fits = results.size() == dest.length;
            for (int i = 0; fits && i < dest.length; i++) {
                fits = results.get(i).shapeEquals(dest[i]);
            }
            if (!fits) {
                throw new IllegalArgumentException(
                        "The destinations do not have the shapes of the results: " + results);
            }
            for (int i = 0; i < dest.length; i++) {
                try (NDArray converted = results.get(i).toType(dest[i].getDataType(), false)) {
                    converted.copyTo(dest[i]);
                }
            }
        }
    }

    private NDArray make(Object handle) {
        return BridgeArray.wrap(this, handle);
    }
}
