package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.ndarray.BaseNDManager;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.util.PairList;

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

/** The methods of a manager that make arrays. */
public abstract class Factories extends BaseNDManager {

    private static final Op EMPTY = new Op("empty");
    private static final Op FULL = new Op("full");
    private static final Op ARANGE = new Op("arange");
    private static final Op EYE = new Op("eye");
    private static final Op LINSPACE = new Op("linspace");
    private static final Op HANNING = new Op("hanning_window");
    private static final Op INTEGER = new Op("random_integer");
    private static final Op PERMUTATION = new Op("random_permutation");
    private static final Op UNIFORM = new Op("random_uniform");
    private static final Op NORMAL = new Op("random_normal");
    private static final Op TRUNCATED = new Op("truncated_normal");
    private static final Op MULTINOMIAL = new Op("random_multinomial");
    private static final Op SAMPLE_NORMAL = new Op("sample_normal");
    private static final Op SAMPLE_POISSON = new Op("sample_poisson");
    private static final Op SAMPLE_GAMMA = new Op("sample_gamma");
    private static final Op COO = new Op("$create_coo");
    private static final Op CSR = new Op("$create_csr");
    private static final Op ROW_SPARSE = new Op("$create_row_sparse");
    private static final Op INVOKE = new Op("$invoke");
    private static final Op READ_NUMPY = new Op("$read_numpy");

    Factories(NDManager parent, Device device) {
        super(parent, device);
    }

    @Override
    public ByteBuffer allocateDirect(int capacity) {
        return Incoming.allocateDirect(capacity);
    }

    @Override
    public NDArray from(NDArray array) {
        if (array == null || array instanceof BridgeArray) {
            return array;
        }
        NDArray copy = BridgeArray.wrap(this, Incoming.copyOf(array));
        copy.setName(array.getName());
        return copy;
    }

    @Override
    public NDArray create(Buffer data, Shape shape, DataType dataType) {
        return BridgeArray.wrap(this, Incoming.of(data, shape, dataType));
    }

    @Override
    public NDArray create(String[] data, Charset charset, Shape shape) {
        return BridgeArray.wrap(this, Incoming.of(data, shape));
    }

    @Override
    public NDArray create(Shape shape, DataType dataType) {
        return make(EMPTY, shape, dataType);
    }

    @Override
    public NDArray createCSR(Buffer data, long[] indptr, long[] indices, Shape shape) {
        try (NDArray entries = create(data, new Shape(indices.length));
                NDArray starts = create(indptr);
                NDArray columns = create(indices)) {
            return make(CSR, entries, starts, columns, shape);
        }
    }

    @Override
    public NDArray createRowSparse(Buffer data, Shape dataShape, long[] indices, Shape shape) {
        try (NDArray entries = create(data, dataShape);
                NDArray rows = create(indices)) {
            return make(ROW_SPARSE, entries, rows, shape);
        }
    }

    @Override
    public NDArray createCoo(Buffer data, long[][] indices, Shape shape) {
        try (NDArray entries = create(data, new Shape(indices[0].length));
                NDArray coordinates = create(indices)) {
            return make(COO, entries, coordinates, shape);
        }
    }

    @Override
    public NDArray zeros(Shape shape, DataType dataType) {
        return make(FULL, shape, 0, dataType);
    }

    @Override
    public NDArray ones(Shape shape, DataType dataType) {
        return make(FULL, shape, 1, dataType);
    }

    @Override
    public NDArray full(Shape shape, int value) {
        return make(FULL, shape, value, DataType.INT32);
    }

    @Override
    public NDArray full(Shape shape, float value, DataType dataType) {
        return make(FULL, shape, value, dataType);
    }

    @Override
    public NDArray arange(int start, int stop, int step, DataType dataType) {
        return make(ARANGE, start, stop, step, dataType);
    }

    @Override
    public NDArray arange(float start, float stop, float step, DataType dataType) {
        return make(ARANGE, start, stop, step, dataType);
    }

    @Override
    public NDArray eye(int rows, int cols, int k, DataType dataType) {
        return make(EYE, rows, cols, k, dataType);
    }

    @Override
    public NDArray linspace(float start, float stop, int num, boolean endpoint) {
        return make(LINSPACE, start, stop, num, endpoint);
    }

    @Override
    public NDArray hanningWindow(long numPoints) {
        return make(HANNING, numPoints);
    }

    @Override
    public NDArray randomInteger(long low, long high, Shape shape, DataType dataType) {
        return make(INTEGER, low, high, shape, dataType);
    }

    @Override
    public NDArray randomPermutation(long n) {
        return make(PERMUTATION, n);
    }

    @Override
    public NDArray randomUniform(float low, float high, Shape shape, DataType dataType) {
        return make(UNIFORM, low, high, shape, dataType);
    }

    @Override
    public NDArray randomNormal(float loc, float scale, Shape shape, DataType dataType) {
        return make(NORMAL, loc, scale, shape, dataType);
    }

    @Override
    public NDArray truncatedNormal(float loc, float scale, Shape shape, DataType dataType) {
        return make(TRUNCATED, loc, scale, shape, dataType);
    }

    @Override
    public NDArray randomMultinomial(int n, NDArray probabilities) {
        return make(MULTINOMIAL, n, probabilities);
    }

    @Override
    public NDArray randomMultinomial(int n, NDArray probabilities, Shape shape) {
        return make(MULTINOMIAL, n, probabilities, shape);
    }

    @Override
    public NDArray sampleNormal(NDArray mu, NDArray sigma) {
        return make(SAMPLE_NORMAL, mu, sigma);
    }

    @Override
    public NDArray sampleNormal(NDArray mu, NDArray sigma, Shape shape) {
        return make(SAMPLE_NORMAL, mu, sigma, shape);
    }

    @Override
    public NDArray samplePoisson(NDArray lam) {
        return make(SAMPLE_POISSON, lam);
    }

    @Override
    public NDArray samplePoisson(NDArray lam, Shape shape) {
        return make(SAMPLE_POISSON, lam, shape);
    }

    @Override
    public NDArray sampleGamma(NDArray alpha, NDArray beta) {
        return make(SAMPLE_GAMMA, alpha, beta);
    }

    @Override
    public NDArray sampleGamma(NDArray alpha, NDArray beta, Shape shape) {
        return make(SAMPLE_GAMMA, alpha, beta, shape);
    }

    /** NumPy reads its own files, of which DJL misreads the big-endian ones. */
    @Override
    public NDList load(Path path) {
        try (InputStream in = new BufferedInputStream(Files.newInputStream(path))) {
            List<?> reply = (List<?>) READ_NUMPY.call(path.toAbsolutePath().toString());
            if (reply == null) {
                return NDList.decode(this, in);
            }
            NDList arrays = BridgeArray.wrapAll(this, reply.get(0));
            for (int i = 0; i < arrays.size(); i++) {
                arrays.get(i).setName((String) ((List<?>) reply.get(1)).get(i));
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
                this, INVOKE.call(operation, src == null ? List.of() : src, named));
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

    private NDArray make(Op op, Object... args) {
        return BridgeArray.wrap(this, op.call(args));
    }
}
